"""How a prompt becomes two messages: instructions for the system, a case's texts for the user.

The instructions come first and are alike in every request, so that providers can cache them.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from relevance_assets.rubrics.placeholders import INPUTS
from relevance_assets.rubrics.replies import Json

LONGEST_HEADING = 8  # words before an input; more are instructions
LONGEST_REMINDER = 20  # words after the last input, such as "Reply with JSON alone."
_TAG = re.compile(r"</?[\w -]+>")
_JSON_FIELD = re.compile(r'"(\w+)"\s*:')


class Layout(NamedTuple):
    system: str
    user: str  # with placeholders for the case's texts


def as_written(prompt: str, inputs: re.Pattern[str]) -> Layout:
    """Split at the paragraph that holds the first input."""
    first = inputs.search(prompt)
    split = max(0, prompt.rfind("\n\n", 0, first.start() if first else 0))
    return Layout(prompt[:split], prompt[split:].strip())


def works_as_written(prompt: str, inputs: re.Pattern[str]) -> bool:
    """Whether the inputs come last, but for a short reminder, each under a heading of its own."""
    *headings, rest = inputs.split(as_written(prompt, inputs).user)[::2]
    return all(0 < len(re.findall(r"\w+", text)) <= LONGEST_HEADING for text in headings) and (
        len(re.findall(r"\w+", _TAG.sub("", rest))) <= LONGEST_REMINDER
    )


def rearranged(prompt: str, inputs: re.Pattern[str]) -> Layout:
    """Every instruction goes to the system, wherever the inputs stand; they get our headings."""
    used = set(inputs.findall(prompt))
    lines = []
    for name, (heading, _) in INPUTS.items():
        if name in used:
            prompt = re.sub(rf"(?m)^(?i:{heading}):\s*\[{name}\][ \t]*$\n?", "", prompt)
            prompt = prompt.replace(f"[{name}]", f"({heading}: see the user's message)")
            lines.append(f"{heading}:\n[{name}]" if name == "CONTEXT" else f"{heading}: [{name}]")
    return Layout(re.sub(r"\n{3,}", "\n\n", prompt).strip(), "\n".join(lines))


def sample_fields(prompt: str, telling: str) -> set[str]:
    """The fields of the prompt's own sample reply, if it has one: JSON with the field `telling`."""
    fields = set(_JSON_FIELD.findall(prompt))
    return fields if telling in fields else set()


def schema_fields(schema: object) -> Iterator[str]:
    if isinstance(schema, dict):
        yield from schema.get("properties", ())
        schema = list(schema.values())
    if isinstance(schema, list):
        for part in schema:
            yield from schema_fields(part)


def opened(schema: Json, prompt: str) -> Json:
    """The schema for a prompt with its own sample reply: it forbids nothing that the prompt asks
    for, and demands only what the prompt names, and a rationale."""
    if "items" in schema:
        return schema | {"items": opened(schema["items"], prompt)}
    if "properties" not in schema:
        return schema
    named = {
        name: opened(part, prompt)
        for name, part in schema["properties"].items()
        if name == "rationale" or re.search(rf"\b{name}\b", prompt)
    }
    return schema | {"properties": named, "required": list(named), "additionalProperties": True}
