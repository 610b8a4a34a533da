"""Whether the grades that the gate rests on are enough, and can be believed."""

from collections.abc import Iterator, Sequence

from relevance_assets.domain.cases import RubricName
from relevance_assets.domain.findings import Finding
from relevance_assets.domain.verdicts import MIN_COVERAGE
from relevance_assets.drift.accounting import too_few
from relevance_assets.drift.comparison import Comparison
from relevance_assets.drift.facts import Facts


def of_the_judge(
    facts: Facts, comparison: Comparison | None, demands: Sequence[Finding]
) -> Iterator[Finding]:
    """`demands`: the findings of the thresholds, and of the cases that must pass."""
    rubrics = _gated_rubrics(facts, comparison, demands)
    evaluation, current = facts.evaluation, facts.current
    enough = evaluation.coverage >= MIN_COVERAGE
    yield Finding(
        "coverage",
        "",
        "pass" if enough else "inconclusive",
        alert=not enough,
        after=evaluation.coverage,
        counted=evaluation.scored,
        out_of=evaluation.items,
    )
    # Answers are few beside passages, so their failures can hide in the whole.
    for name, rows in current.by_metric.items():
        about = current.about[name]
        if enough and about.mean_grade and about.rubric and about.rubric in rubrics:
            scored, total = int(rows["scored"].sum()), int(rows["total"].sum())
            if too_few(scored, total):
                yield Finding(
                    "coverage", about.rubric, "inconclusive", counted=scored, out_of=total
                )
    for model in facts.unchecked_models:
        yield Finding("canary", model, "inconclusive", alert=True)
    if facts.settings.gate.require_calibration:
        graded = set(current.grades["rubric"].unique())
        for name in evaluation.version:
            if name in rubrics & graded:
                is_calibrated = name in facts.calibrated
                yield Finding("calibration", name, "pass" if is_calibrated else "inconclusive")


def _gated_rubrics(
    facts: Facts, comparison: Comparison | None, demands: Sequence[Finding]
) -> set[RubricName | None]:
    """Those whose grades the gate's outcome rests on."""
    gate, current = facts.settings.gate, facts.current
    known = {name: current.about[name] for name in current.by_metric}
    tested = comparison.tested if comparison else ()
    if comparison is None and gate.require_baseline:  # those that a baseline would bring in
        by_default = tuple(name for name, about in known.items() if about.gated)
        tested = by_default if gate.metrics is None else gate.metrics
    rubrics = {current.about[name].rubric for name in (*tested, *gate.min, *gate.max)}
    if any(one.kind == "must_pass" for one in demands):
        rubrics |= {
            about.rubric
            for about in known.values()
            if about.pass_mark is not None and not about.guard
        }
    return rubrics
