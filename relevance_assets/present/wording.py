"""Results as sentences: the finding first, in a user's words, with its doubt."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from relevance_assets.domain.changes import MetricChange, Part
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.domain.metrics import Metric
from relevance_assets.domain.verdicts import MIN_COVERAGE
from relevance_assets.text.plain import count as count
from relevance_assets.text.plain import listed as listed
from relevance_assets.text.plain import share as share

BY_DEPTH = "the number of passages, or how they are cut"
IN_FULL = "The full report has the details."


@dataclass(frozen=True)
class Statement:
    """Whole sentences, in parts that a page may set apart."""

    lead: str
    rest: str = ""
    statistics: str = ""

    def __str__(self) -> str:
        return " ".join(filter(None, [self.lead, self.rest, self.statistics]))


def some(ids: Sequence[str]) -> str:
    more = [f"{len(ids) - 3:,} more"] if len(ids) > 3 else []
    return listed([*ids[:3], *more])


def percent(share: float) -> str:
    """Rounded down, so that 97.96% never reads as 98%."""
    return f"{math.floor(round(share * 1000, 6)) / 10:g}%"


def signed(value: float) -> str:
    return f"{value:+.2f}" if round(value, 2) else "0.00"


def size(value: float) -> str:
    return f"{abs(value):.2f}" if round(value, 2) else "under 0.01"


def moved(change: float) -> str:
    if not round(change, 2):
        return "held steady"
    return f"{'rose' if change > 0 else 'fell'} by {size(change)}"


def mid_sentence(title: str) -> str:
    return title[0].lower() + title[1:]


def sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."


def scale(about: Metric) -> str:
    """A metric's range and which way is good, such as "1 to 5, higher is better"."""
    low, high = about.bounds
    direction = "higher is better" if about.higher_is_better else "lower is better"
    return f"{low:g} to {high:g}, {direction}" if math.isfinite(high) else direction


def mover(row: MetricChange, part: Part) -> str:
    """Who or what is behind one part of a change."""
    if part != "system":
        return {"judge": "the judge", "mix": "the mix of cases"}[part]
    if row.judge_in_doubt:
        return "the judge or your system"
    if row.like_for_like is not None:
        return BY_DEPTH
    return "your system" if row.paired else "your system or the new questions"


def change(row: MetricChange) -> str:
    title, before, after = row.about.title, row.baseline_mean, row.current_mean
    if f"{before:.2f}" == f"{after:.2f}":
        return f"{title} stayed at {after:.2f}."
    # "Rose" would mislead where other cases or a kinder judge hide the system's fall.
    is_mixed = len({value > 0 for value in row.parts.values()}) > 1
    verb = "went" if is_mixed else "rose" if after > before else "fell"
    return f"{title} {verb} from {before:.2f} to {after:.2f}."


def explained(row: MetricChange) -> Statement:
    if not row.parts:
        return Statement(change(row))
    return Statement(change(row), _cause(row), f"({_basis(row)})")


def _cause(row: MetricChange) -> str:
    """What moved the metric, each with its own part of the change."""
    if row.like_for_like is not None and set(row.parts) == {"system"}:
        return like_for_like(row.like_for_like)
    is_unsure = "system" in row.parts and not row.is_explained
    if is_unsure and not row.is_likely and len(row.parts) == 1:
        return "Chance could explain that."
    moves = []
    for part, value in row.parts.items():
        who, did = mover(row, part), f"{'raised' if value > 0 else 'lowered'} it by {size(value)}"
        if part != "system" or not is_unsure:
            moves.append(f"{who} {did}")
        elif row.is_likely:
            moves.append(f"{who} probably {did} (not sure enough for an alert)")
        else:
            moves.append(f"{who} {did} (which could be chance)")
    return sentence(listed(moves))


def like_for_like(change: float) -> str:
    return f"That comes from {BY_DEPTH}. Like for like, it {moved(change)}."


def _basis(row: MetricChange) -> str:
    most = count(max(row.current_cases, row.baseline_cases), "case")
    text = f"{row.shared_cases:,} of {most} compared"
    if not row.paired:
        text = (
            f"other questions: {row.current_cases:,} against "
            f"{count(row.baseline_cases, 'case')}, {row.shared_cases:,} in common"
        )
    if "system" in row.parts and (interval := row.interval("system")):
        whose = " of the first part" if len(row.parts) > 1 else ""
        text += f"; 95% interval{whose} {signed(interval[0])} to {signed(interval[1])}"
    return text


def scored(evaluation: Evaluation) -> str:
    text = f"{evaluation.scored:,} of {count(evaluation.items, 'item')} were scored"
    if evaluation.missing_cases:
        text += f", and {evaluation.missing_cases:,} of {evaluation.cases:,} cases lacked outputs"
    return f"{text}."


def coverage(evaluation: Evaluation) -> str:
    short = f", under the {MIN_COVERAGE:.0%} needed" if evaluation.coverage < MIN_COVERAGE else ""
    return f"Coverage is {percent(evaluation.coverage)}{short}: {scored(evaluation)}"


def doubted(model: str, found_by: str) -> str:
    return (
        f"The judge may have caused this: a later run ({found_by}) found that the model behind "
        f"the name {model} had changed, perhaps before these outputs were graded. "
        "To settle it, evaluate the same outputs again."
    )


def cost(requests: int, tokens: int, dollars: float | None) -> str:
    if not requests:
        return "no request, no cost"
    return f"{count(requests, 'request')}, {count(tokens, 'token')}, {price(dollars)}"


def price(dollars: float | None) -> str:
    return "cost unknown" if dollars is None else f"${dollars:,.{2 if dollars >= 0.1 else 4}f}"
