"""`--system` and `--set`: a function to ask, and its settings."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NoReturn

import click

from relevance_assets.cli.shell import printable

_PYTHON_WORDS = {"True": "true", "False": "false", "None": "null"}
_END = re.compile(r"\s*(,|\Z)")


def _not_json(word: str) -> NoReturn:
    raise ValueError(word)


_DECODER = json.JSONDecoder(parse_constant=_not_json)


def values(text: str) -> Iterator[Any]:
    """Those between commas, each as JSON, or else as text. JSON may hold commas of its own."""
    comma = ","
    while comma:
        text = text.lstrip()
        try:
            value, end = _DECODER.raw_decode(text)
            after = _END.match(text, end)
        except (ValueError, RecursionError):
            after = None
        if after:
            comma, text = after[1], text[after.end() :]
        else:
            word, comma, text = text.partition(",")
            value = word.rstrip()
            if not value:
                raise click.BadParameter("a value is empty. For an empty text, write '\"\"'.")
            if value in _PYTHON_WORDS:
                said = (
                    f'{value} is read as the text "{value}". In JSON it is {_PYTHON_WORDS[value]}.'
                )
                click.echo(said, err=True)
        yield value


def grid(_: click.Context, __: click.Parameter, given: Iterable[str]) -> dict[str, list[Any]]:
    """Each setting's values, once each."""
    found: dict[str, dict[str, Any]] = {}
    for pair in given:
        name, equals, text = pair.partition("=")
        if not (equals and name.strip()):
            raise click.BadParameter(f"write {printable(pair)} as NAME=VALUE, such as k=5.")
        own = found.setdefault(name.strip(), {})
        own |= {json.dumps(value, sort_keys=True): value for value in values(text)}
    return {name: list(own.values()) for name, own in found.items()}


def _settings(context: click.Context, option: click.Parameter, given: Iterable[str]) -> Any:
    found = grid(context, option, given)
    if several := next((name for name, own in found.items() if len(own) > 1), None):
        raise click.BadParameter(
            f"{printable(several)} has several values. To try each, use relevance sweep. A text "
            "with commas needs JSON's quotes, as in --set 'style=\"short, plain\"'."
        )
    return {name: value for name, (value,) in found.items()}


def _function(_: click.Context, __: click.Parameter, given: str | None) -> str | None:
    if given is None:
        return None
    from relevance_assets.config.datasets import function_name

    try:
        return function_name(given)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


system_option = click.option(
    "--system",
    metavar="MODULE:FUNCTION",
    callback=_function,
    help="The Python function to ask, such as rag:ask for ask in rag.py.",
)
set_option = click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_settings,
    help="A setting of your system, such as k=5. The value is read as JSON, or else as text.",
)
