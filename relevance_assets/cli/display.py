"""Lines, headings and tables in the terminal."""

from collections.abc import Iterable, Mapping, Sequence

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from relevance_assets.cli.shell import printable
from relevance_assets.domain.calls import Estimate, Usage
from relevance_assets.present import requests, wording


def say(text: str = "", style: str = "", indent: int = 0) -> None:
    console = Console()
    if indent and console.is_terminal:
        console.print(Padding.indent(Text(printable(text), style), indent))
    else:  # in a log, a sentence stays on one line, where grep can find it
        console.print(Text(" " * indent + printable(text), style), soft_wrap=True)


def heading(text: str, style: str = "") -> None:
    say(f"\n{text}", f"bold {style}")


def table(head: Sequence[str], rows: Iterable[Sequence[object]], *, cut: int | None = None) -> None:
    """The column numbered `cut` gives way where the terminal is narrow."""
    cells = [[" ".join(printable(str(cell)).split()) for cell in row] for row in rows]
    console = Console()
    if cut is None and not console.is_terminal:
        console = Console(width=10_000)
    shown = Table(box=None, header_style="dim", pad_edge=False, show_header=any(head))
    widths = [max(map(len, column)) for column in zip(head, *cells, strict=True)]
    for place, title in enumerate(head):
        room = max(console.width - sum(widths) + widths[place] - 2 * len(head), 20)
        if place == cut:
            shown.add_column(Text(title), no_wrap=True, max_width=room)
        else:
            shown.add_column(Text(printable(title)), overflow="fold")
    for row in cells:
        shown.add_row(*map(Text, row))
    console.print(Padding.indent(shown, 2))


def wide_table(head: Sequence[str], rows: Sequence[Sequence[str]], *, repeated: int) -> None:
    """In parts, each with the first `repeated` columns, if the terminal is too narrow for it."""
    console = Console()
    widths = [max(map(len, column)) + 2 for column in zip(head, *rows, strict=True)]
    room = console.width if console.is_terminal else sum(widths)
    parts = [list(range(repeated + 1))]
    for place in range(repeated + 1, len(head)):
        if sum(widths[at] for at in (*parts[-1], place)) > room:
            parts.append(list(range(repeated)))
        parts[-1].append(place)
    for part in parts:
        table([head[at] for at in part], ([row[at] for at in part] for row in rows))
        say()


def estimate(
    rubrics: Mapping[str, Estimate],
    rests_on: Mapping[str, str],
    if_all_new: Estimate,
    may_look_again: bool,
) -> None:
    """A dry run's result. `rests_on` has what stood in for each dataset's system."""

    def to_pay(one: Estimate) -> str:
        purposes = {name: own.requests for name, own in one.purposes.items()}
        return requests.cost(purposes, one.total.input_tokens + one.total.output_tokens, one.cost)

    def cells(one: Usage) -> list[str]:
        cost = wording.price(one.cost) if one.requests else "none"
        return [f"{one.requests:,}", f"{one.input_tokens + one.output_tokens:,}", cost]

    for dataset, stand_in in rests_on.items():
        say(f"The system of {dataset} was not asked. This estimate rests on {stand_in}.")
    whole = sum(rubrics.values(), Estimate())
    items = wording.count(whole.items, "item")
    if whole.requests:
        say(f"Still to pay: {to_pay(whole)}. Of {items}, {whole.cached:,} already have a verdict.")
    else:
        say(f"A run would grade {items} with no request, at no cost.")
    if if_all_new.requests > whole.requests:
        say(f"If all of your system's outputs are new: {to_pay(if_all_new)}.")
    if whole.requests:
        rows = ([n, f"{e.items:,}", f"{e.cached:,}", *cells(e.total)] for n, e in rubrics.items())
        table(("rubric", "items", "already judged", "requests", "tokens", "cost"), rows)
        if len(whole.purposes) > 1:
            say()
            rows = ([requests.PURPOSES[name], *cells(own)] for name, own in whole.purposes.items())
            table(("purpose", "requests", "tokens", "cost"), rows)
        say("Tokens are estimated. Retries and reasoning come on top.")
    if "planted" in whole.purposes:
        say("A release that fails is spared the planted faults.")
    if may_look_again:
        say("A second look at close calls may add requests, and so may a model that has changed.")


def number(value: float | None, digits: int = 2) -> str:
    return "-" if value is None else f"{value:.{digits}f}"
