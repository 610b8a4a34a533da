"""Rewrites the generated part of the reference pages. Run it with: python docs/generate.py"""

import inspect
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from relevance_assets.cli import main
from relevance_assets.config import Config
from relevance_assets.warehouse.schema import column_types
from relevance_assets.warehouse.tables import tables

REFERENCE = Path(__file__).parent / "reference"
MARK = "<!-- The rest of this page is written by docs/generate.py. -->"
SHARED_FLAGS = ("project", "as_json")  # the opening of commands.md describes them
KINDS = {"string": "text", "boolean": "true or false"}
BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤"}

Schema = dict[str, Any]


def configuration() -> Iterator[str]:
    schema = Config.model_json_schema()
    return _sections("", schema, schema["$defs"])


def _sections(name: str, section: Schema, models: dict[str, Schema]) -> Iterator[str]:
    rows, inner = [], []
    for key, field in section["properties"].items():
        field, path = _without_null(field), f"{name}.{key}".lstrip(".")
        named = field.get("patternProperties", {"": field.get("additionalProperties", {})})
        (each,) = named.values()
        model = models.get((field | each).get("$ref", "").rpartition("/")[2], {})
        if "properties" in model:
            description = (model | field)["description"]
            inner.append((f"{path}.NAME" if each else path, model | {"description": description}))
        else:
            default = "required" if key in section.get("required", ()) else _toml(field["default"])
            rows.append([f"`{key}`", _kind(field), default, field["description"]])
    if name:
        yield f"## `[{name}]`"
        yield " ".join(section["description"].split())
        yield _table(["key", "type", "default", "meaning"], rows)
    for path, model in inner:
        yield from _sections(path, model, models)


def _without_null(field: Schema) -> Schema:
    """TOML has no null: an optional key is left out."""
    choices = [choice for choice in field.get("anyOf", ()) if choice != {"type": "null"}]
    return choices[0] | field if len(choices) == 1 else field


def _kind(field: Schema) -> str:
    if "enum" in field:
        return ", ".join(map(_toml, field["enum"]))
    if "prefixItems" in field:
        return f"list of {len(field['prefixItems'])} ({_kind(field['prefixItems'][0])})"
    if "items" in field:
        return f"list ({_kind(field['items'])})"
    if values := field.get("additionalProperties"):
        return f"table ({_kind(values)})" if "type" in values else "table"
    if field.get("format") == "path":
        return "path"
    bounds = ", ".join(f"{sign} {field[bound]}" for bound, sign in BOUNDS.items() if bound in field)
    return f"{KINDS.get(field['type'], field['type'])} {bounds}".strip()


def _toml(value: object) -> str:
    return "" if value is None else f"`{json.dumps(value)}`"


def views() -> Iterator[str]:
    yield "## The tables"
    yield ", ".join(f"[`{name}`](#{name})" for name in tables())
    for name, table in tables().items():
        types = column_types()[name]
        yield f"### `{name}`"
        yield table.description
        yield _table(
            ["column", "type", "meaning"],
            ([f"`{one.name}`", f"`{types[one.name]}`", one.description] for one in table.columns),
        )


def commands(parent: click.Context | None = None) -> Iterator[str]:
    parent = parent or click.Context(main, info_name="relevance")
    group = parent.command
    assert isinstance(group, click.Group)
    for name in group.list_commands(parent):
        command = group.get_command(parent, name)
        assert command and command.help
        context = click.Context(command, parent, info_name=name)
        path = context.command_path
        yield f"{'#' * len(path.split())} `{path.removeprefix('relevance ')}`"
        yield f"```\n{path} {' '.join(command.collect_usage_pieces(context))}\n```"
        yield inspect.cleandoc(command.help)
        flags = [
            _flag(option, context)
            for option in command.params
            if isinstance(option, click.Option) and option.name not in SHARED_FLAGS
        ]
        if flags:
            yield _table(["flag", "meaning"], flags)
        if isinstance(command, click.Group):
            yield from commands(context)


def _flag(option: click.Option, context: click.Context) -> list[str]:
    value, notes = option.make_metavar(context), [option.help or ""]
    if isinstance(option.type, click.Choice):
        value = option.opts[0].lstrip("-").upper()
        notes.append(f"One of {', '.join(f'`{choice}`' for choice in option.type.choices)}.")
    elif isinstance(option.type, click.IntRange):
        value = "N"
    if option.multiple:
        notes.append("May be repeated.")
    if isinstance(option.default, int | str) and option.default:
        notes.append(f"By default, {_toml(option.default)}.")
    return [f"`{option.opts[0]}{'' if option.is_flag else f' {value}'}`", " ".join(notes)]


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        plain = (" ".join(cell.split()).replace("|", r"\|") for cell in cells)
        return f"| {' | '.join(plain)} |"

    return "\n".join([line(head), "|---" * len(head) + "|", *map(line, rows)])


PAGES = {"configuration.md": configuration, "tables.md": views, "commands.md": commands}


def page(name: str) -> str:
    """The page as it should be: its own opening, then what the code says today."""
    opening, _ = (REFERENCE / name).read_text(encoding="utf-8").split(MARK)
    return "\n\n".join([opening + MARK, *PAGES[name]()]) + "\n"


if __name__ == "__main__":
    for name in PAGES:
        (REFERENCE / name).write_text(page(name), encoding="utf-8")
