"""A sweep in words and as a table, alike for the terminal and the app."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.domain.findings import Finding, worst
from relevance_assets.domain.metrics import KNOWN_RECALL, LATENCY, MISLEADING
from relevance_assets.domain.sweeps import Sweep, Trial, name_of, written
from relevance_assets.domain.verdicts import MIN_COVERAGE
from relevance_assets.drift.quality import FOUND, RANKING
from relevance_assets.present import wording
from relevance_assets.present.context import Context
from relevance_assets.present.findings import doubt, statement
from relevance_assets.present.wording import Statement, count, listed, signed
from relevance_assets.rubrics.metrics import Metrics

_HEADINGS = {
    KNOWN_RECALL: "known recall",
    FOUND: "relevant found",
    RANKING: "ranking",
    "passage_score": "passage",
    MISLEADING: "misleading",
    "citations_found": "citations",
}
_VERDICTS = {"pass": "passes", "fail": "fails", "inconclusive": "can't tell", None: "no output"}


class Table(NamedTuple):
    head: list[str]
    rows: list[tuple[Trial, list[str]]]  # the least context first
    legend: str


def reason(findings: Sequence[Finding], trial: Evaluation, quality_metrics: Sequence[str]) -> str:
    """The gate's first sentence, of the outcomes if it has one. The rest is about releases."""
    outcome, context = worst(one.outcome for one in findings), Context(trial)
    if outcome == "pass":
        return doubt(findings, context)
    deciding = [one for one in findings if one.outcome == outcome]
    first = min(
        deciding, key=lambda one: (one.kind != "coverage", one.subject not in quality_metrics)
    )
    return statement(first, context).lead


def verdict(trial: Trial) -> str:
    marks = [name for name in ("best", "recommended") if getattr(trial, name)]
    if trial.best and trial.outcome != "pass":
        marks.append(_VERDICTS[trial.outcome])
    return ", ".join(marks) or _VERDICTS[trial.outcome]


def table(sweep: Sweep) -> Table:
    about, trials = Metrics(), sorted(sweep.trials, key=_by_context)
    parts = next(one.quality_metrics for one in trials if one.evaluation_id)
    measured = {name for one in trials for name, mean in one.means.items() if mean is not None}
    own_rubrics = sorted(name for name in measured if name not in about)
    headings = {
        name: _HEADINGS.get(name) or about[name].rubric or name
        for name in dict.fromkeys([*parts, *_HEADINGS, *own_rubrics])
        if name in measured
    }
    columns: dict[str, list[str]] = {
        "quality": [_figure(one.quality, ".3f") for one in trials],
        "context": [_figure(one.context_size, ",.0f") for one in trials],
        "gate": list(map(verdict, trials)),
    }
    names = list(sweep.trials[0].settings)
    head = [*names, *columns, *headings.values(), "failing", "latency"]
    rows = [
        [
            *(written(one.settings[name]) for name in names),
            *(cells[at] for cells in columns.values()),
            *(_figure(one.means.get(name), ".2f") for name in headings),
            _figure(one.failing_cases, ","),
            _figure(one.means.get(LATENCY), ".2f"),
        ]
        for at, one in enumerate(trials)
    ]
    made_of = listed([f'"{headings[name]}"' for name in parts if name in headings])
    legend = (
        "Context is in characters a case, latency in seconds, and failing in cases. The gate tests "
        "each setting against the best."
    )
    if parts:
        what = f"the mean of {made_of}, each" if parts[1:] else made_of
        legend = f"Quality is {what} on a scale from 0 to 1. {legend}"
    if FOUND in headings:
        legend += " Relevant found and ranking are the judge's, as shares of the highest."
    return Table(head, list(zip(trials, rows, strict=True)), legend)


def _by_context(trial: Trial) -> tuple[bool, float]:
    return trial.evaluation_id is None, trial.context_size or 0


def _figure(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)


def headline(sweep: Sweep) -> Statement:
    best, chosen = sweep.best, sweep.recommended
    if not any(one.quality for one in sweep.trials):
        return Statement(
            "No setting can be recommended, since each has a quality of 0.",
            "None found any evidence, or gave an answer above the lowest grade.",
        )
    if best is None or chosen is None:
        first = best or max(sweep.trials, key=lambda one: one.quality or -1)
        return Statement(
            "No setting can be recommended, since the gate would pass none.",
            f"For {first.name}, which has the highest quality: {first.reason}",
        )
    lead, settings = f"Use {chosen.name}.", count(len(sweep.trials), "setting")
    if chosen is best:
        if any(one.quality == best.quality for one in sweep.trials if one is not best):
            return Statement(lead, f"None of {settings} does better.")
        return Statement(lead, f"It is the best of {settings}.")
    saved = 1 - (chosen.context_size or 0) / (best.context_size or 1)
    less = f", with {saved:.0%} less context" if saved >= 0.005 else ""
    return Statement(
        lead, f"The gate would pass it against the best of {settings}, {best.name}{less}."
    )


def how_sure(sweep: Sweep) -> Iterator[str]:
    best, chosen = sweep.best, sweep.recommended
    if best is None or chosen is None:
        return
    others = [one for one in sweep.trials if one is not best and one.coverage >= MIN_COVERAGE]
    if chosen is not best:
        yield f"Its quality is {_gap(chosen, best)}. {chosen.reason}".rstrip()
    elif others:
        second = max(others, key=lambda one: one.quality or 0)
        yield f"The quality of the next best, {second.name}, is {_gap(second, best)}."
    smaller = [one for one in sweep.trials if _by_context(one) < _by_context(chosen)]
    if undecided := [one.name for one in smaller if one.outcome == "inconclusive"]:
        yield (
            f"Less context may do: the gate can't tell whether {wording.some(undecided)} "
            f"{'are' if undecided[1:] else 'is'} worse than the best."
        )
    elif smaller and all(one.outcome == "fail" for one in smaller):
        yield "Every setting with less context fails the gate."
    rest = [one for one in sweep.trials if one.evaluation_id and one is not chosen]
    if chosen is best and smaller and smaller == rest:
        yield "It has the most context of those tried, so more may help."


def _gap(trial: Trial, best: Trial) -> str:
    gap, cases = (trial.quality or 0) - (best.quality or 0), count(trial.cases, "case")
    size = f"{abs(gap):.3f} {'above' if gap > 0 else 'below'}" if round(gap, 3) else "the same as"
    if trial.gap_low is None or trial.gap_high is None or trial.gap_low == trial.gap_high:
        return f"{size} the best's, on {cases}"
    interval = f"95% interval {signed(trial.gap_low)} to {signed(trial.gap_high)}"
    chance = ", which could be chance" if round(gap, 3) and trial.gap_high >= 0 else ""
    return f"{size} the best's{chance} ({cases}; {interval})"


def not_chosen(sweep: Sweep) -> list[Trial]:
    """Those whose reasons a reader wants: they have less context, or could not be compared."""
    chosen = sweep.recommended
    return [
        one
        for one in sorted(sweep.trials, key=_by_context)
        if one.outcome != "pass"
        and one.reason
        and (not chosen or one.coverage < MIN_COVERAGE or _by_context(one) < _by_context(chosen))
    ]


def notes(sweep: Sweep) -> list[str]:
    judged = [one for one in sweep.trials if one.evaluation_id]
    idle = [
        f"The setting {name} changed no answer and no passage. Check that your system uses it."
        for name in sweep.trials[0].settings
        if _changes_nothing(name, judged)
    ]
    return [*idle, *(sweep.recommended or sweep.best or judged[0]).warnings]


def _changes_nothing(name: str, trials: Sequence[Trial]) -> bool:
    outputs = defaultdict(list)  # by the other settings
    for one in trials:
        outputs[name_of({**one.settings, name: None})].append(one.outputs_key)
    varied = [keys for keys in outputs.values() if keys[1:]]
    return bool(varied) and all(len(set(keys)) == 1 for keys in varied)


def as_json(sweep: Sweep) -> dict[str, Any]:
    best, chosen = sweep.best, sweep.recommended
    return {
        "sweep_id": sweep.sweep_id,
        "dataset": sweep.dataset,
        "evaluation_id": chosen and chosen.evaluation_id,
        "trials": [asdict(one) for one in sweep.trials],
        "best": best and best.settings,
        "recommended": chosen and chosen.settings,
        "finding": " ".join([str(headline(sweep)), *how_sure(sweep)]),
        "notes": notes(sweep),
    }
