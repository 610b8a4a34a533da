"""The placeholders in a prompt: what each stands for, and how a misspelt one is caught."""

import difflib
import re
from collections.abc import Sequence

from relevance_assets.domain.errors import RelevanceError

# A case's texts, in the order in which they are sent: each one's heading, and the case's field.
INPUTS = {
    "QUERY": ("Query", "query"),
    "GOLD_ANSWER": ("Gold answer", "gold_answer"),
    "CONTEXT": ("Context", "passages"),
    "ANSWER": ("Answer", "answer"),
    "PASSAGES": ("Passages", "passages"),
    "SENTENCES": ("Sentences", None),
}
# In a whole prompt, such as one under [judge], every other word in brackets is text.
OF_WHOLE_PROMPTS = (
    "QUERY",
    "CONTEXT",
    "ANSWER",
    "GOLD_ANSWER",
    "PASSAGES",
    "EXAMPLES",
    "RISK_LEVEL",
)
OF_RUBRIC_FILES = (*INPUTS, "SCALE", "RISK_LEVEL")

# Capitals, an underscore or a two-word name mark one; other words in brackets are prose.
_MEANT_AS_PLACEHOLDER = re.compile(
    r"\[(?!NO )(?:[A-Z][A-Z _-]+|[A-Za-z]+_\w+)\]"
    r"|[\[{] ?(?i:gold[ _-]?answer|risk[ _-]?level) ?[\]}]"
)


def pattern(names: Sequence[str]) -> re.Pattern[str]:
    return re.compile(rf"\[({'|'.join(names)})\]")


def listed(names: Sequence[str]) -> str:
    return ", ".join(f"[{name}]" for name in names)


def check(
    prompt: str, allowed: Sequence[str], known: Sequence[str], path: object, what: str
) -> None:
    """Refuses a placeholder that is misspelt, or is among the `known` but not `allowed` here."""
    for found in _MEANT_AS_PLACEHOLDER.finditer(prompt):
        name = found[0][1:-1] if found[0][0] == "[" else found[0]
        close = difflib.get_close_matches(name.upper(), known, n=1, cutoff=0.7)
        if name in allowed or not close:
            continue
        line = prompt.count("\n", 0, found.start()) + 1
        if name in known:
            advice = f"has no place in {what}, which takes {listed(allowed)}."
        else:
            advice = f"is not a placeholder. Did you mean [{close[0]}]?"
        raise RelevanceError(f"{path}, line {line}: {found[0]} {advice}")
