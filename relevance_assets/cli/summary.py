"""An evaluation in the terminal, to take in at a glance."""

import os
from collections.abc import Sequence

from relevance_assets.cli import changed_cases
from relevance_assets.cli.display import heading, number, say, table
from relevance_assets.domain.findings import worst
from relevance_assets.domain.suggested import SUGGESTED_MODEL
from relevance_assets.present import wording
from relevance_assets.present.case_changes import clipped
from relevance_assets.present.caveats import caveats, open_alerts
from relevance_assets.present.drift import Drift
from relevance_assets.present.fixes import Fix
from relevance_assets.present.gate import OUTCOMES, Gate, is_told
from relevance_assets.present.headline import Headline, headline
from relevance_assets.present.summary import Summary
from relevance_assets.project.folder import Project
from relevance_assets.warehouse.findings import Condition

_COLOURS = {"pass": "green", "fail": "red", "inconclusive": "yellow"}
_TONES = {"good": "green", "bad": "red", "doubt": "yellow", "plain": ""}
_REASONS = 6  # of a gate, so that its cases stay on the screen
_KEY_HINT = """${variable} is set. For a stronger judge, put this in relevance.toml:
[judge]
model = "{model}\""""


def show(project: Project, found: Sequence[Summary], *, details: bool = False) -> None:
    for summary in found:
        _summary(summary, details)
        if details:
            changed_cases.show_all(project, summary)
            _details(summary)
    embedded = any(one.embedded for each in found for one in each.evaluation.version.values())
    variable = project.config.judge.api_key_env
    if embedded and os.environ.get(variable):
        say("\n" + _KEY_HINT.format(variable=variable, model=SUGGESTED_MODEL))
    path = os.path.relpath(project.warehouse.published)
    more = f"Query the tables in {path}: relevance sql" if details else "For more, add --details"
    say()
    gates = {one.evaluation.dataset: one.explicit_gate for one in found if one.explicit_gate}
    if len(gates) > 1:  # a CI log is read from its end
        outcome = worst(gate.outcome for gate in gates.values())
        names = [name for name, gate in gates.items() if gate.outcome == outcome]
        say(f"The gate {OUTCOMES[outcome]} for {wording.listed(names)}.", _COLOURS[outcome])
    say(f"Next, see the cases: relevance report. {more}")


def _summary(summary: Summary, details: bool) -> None:
    """One screen: the verdict, the numbers, what to fix, and the caveats."""
    evaluation, drift, gate = summary.evaluation, summary.drift, summary.explicit_gate
    cases = wording.count(evaluation.cases, "case")
    day = f", {evaluation.day}" if evaluation.day else ""
    heading(f"{evaluation.dataset}{day}: {cases}, judged by {summary.judge}")
    told = _gate(gate, details) if gate else []
    if gate and not details:
        changed_cases.show_first(summary, 1 if gate.outcome == "pass" else 3)
    # A gate that fails has said how the system changed, by a stricter test than an alert's.
    if not (gate and gate.outcome == "fail" and evaluation.cause in ("system", "none")):
        show_headline(headline(summary), drift, told, details=details)
    if drift and drift.changes and not details:
        say(f"Changed since {drift.baseline.title}: {wording.listed(drift.changes)}.")
    _alerts(summary, gated=gate is not None, details=details)
    say()
    _means(summary, details)
    fixes = summary.fixes.all if details else summary.fixes.top
    if gate and not details and (gate.outcome == "pass" or summary.newly_failing):
        fixes = []  # a gate is about what this release changed
    if fixes:
        heading(f"What to fix. {summary.failing}")
    for place, fix in enumerate(fixes, 1):
        _fix(place, fix, details)
    say()
    for text in (*caveats(summary, told, details=details), *evaluation.warnings):
        say(text, "yellow")
    asked, passed = summary.regenerated
    if asked:
        say(f"Of {wording.count(asked, 'answer')} asked for again, {passed:,} then passed.")
    if standing := summary.standing():
        say(standing)
    named = f" {evaluation.title}" if evaluation.name else ""
    say(f"Evaluation {evaluation.evaluation_id}{named}: {summary.cost}.", "dim")


def _gate(gate: Gate, details: bool) -> Sequence[Condition]:
    """Returns the conditions whose reasons it gave."""
    say(f"The gate {OUTCOMES[gate.outcome]}.", f"bold {_COLOURS[gate.outcome]}")
    if details:
        for one in gate.conditions:
            say(f"{one.outcome}: {one.reason}", _COLOURS[one.outcome], indent=2)
    else:
        for reason in gate.reasons[:_REASONS]:
            say(f"- {reason}", _COLOURS[gate.outcome], indent=2)
        if more := len(gate.reasons[_REASONS:]):
            say(f"- And {more:,} more, which --details shows.", _COLOURS[gate.outcome], indent=2)
        outcomes = [one.outcome for one in gate.conditions]
        rest = f"Of its {len(outcomes)} checks, {outcomes.count('pass')} passed"
        if gate.outcome == "fail" and "inconclusive" in outcomes:
            rest += f" and {outcomes.count('inconclusive')} could not tell"
        say(f"{rest}.", "dim", indent=2)
    if gate.outcome == "pass" and gate.assurance:
        say(gate.assurance, indent=2)
    say()
    return gate.conditions if details else gate.deciding


def _alerts(summary: Summary, *, gated: bool, details: bool) -> None:
    shown = summary.other_alerts
    if gated:  # it neither raises nor resolves one
        shown = summary.alerts if details else []
        if summary.alerts and not details:
            say(open_alerts(summary), "yellow")
    elif told := len(summary.alerts) - len(shown):
        say(
            f"There {'is' if told == 1 else 'are'} {wording.count(told, 'alert')} about this.",
            "red",
        )
    for alert in shown:
        say(f"Alert: {alert.message}", "red")


def _fix(place: int, fix: Fix, details: bool) -> None:
    say(f"{place}. {fix.problem}", "bold", indent=2)
    say(fix.action, indent=5)
    if details:
        for one in fix.passages:
            cases = wording.count(one.cases, "case")
            say(f"Passage {one.passage_id}, in {cases}: {_short(one.opening)}", indent=5)
        for example in fix.examples:
            say(f"Case {example.case_id}: {_short(example.query)}", "dim", indent=5)
        return
    named = [f"{_short(one.passage_id)} ({one.cases:,})" for one in fix.passages]
    examples = ", ".join(_short(one.case_id) for one in fix.examples[:3])
    if named:
        say(f"Passages: {', '.join(named)}. See {examples}.", "dim", indent=5)
    else:
        say(f'Such as "{_short(fix.examples[0].query)}" ({examples})', "dim", indent=5)


def _short(text: str) -> str:
    return clipped(text, 48)


def _details(summary: Summary) -> None:
    if summary.drift:
        show_drift(summary.drift)
    if summary.worst and not (summary.drift and summary.drift.cases):
        _worst(summary, summary.settings.answer_threshold)


def show_headline(
    found: Headline, drift: Drift | None, told: Sequence[Condition] = (), *, details: bool = True
) -> None:
    """With the other losses, but for those that the conditions in `told` have named."""
    if found.loss is None or not is_told(found.loss.found, told):
        say(str(found.said), f"bold {_TONES[found.tone]}")
        if found.more:
            say(found.more)
    for loss in drift.other_losses(found.loss, every=details) if drift else ():
        if not is_told(loss.found, told):
            say(str(loss.said), _COLOURS["fail" if loss.found.alert else "inconclusive"])
    for text in dict.fromkeys(
        wording.doubted(doubt.model, doubt.found_by) for doubt in (drift.doubts if drift else ())
    ):
        say(text, "yellow")


def _means(summary: Summary, details: bool) -> None:
    before = (
        {row.metric: row.baseline_mean for row in summary.drift.reports} if summary.drift else {}
    )
    head = ["", "now" if before else "mean", *(["baseline"] if before else []), "scale"]
    rows = []
    for name, interval in summary.intervals.items():
        found, about = summary.means[name], summary.metrics[name]
        is_unassessed = found.mean is None and found.scored == found.total
        row = [about.title, "not assessed" if is_unassessed else number(found.mean)]
        if before:
            row.append(number(before.get(name)))
        row.append(wording.scale(about))
        if details:
            row.append(f"{interval[0]:.2f} to {interval[1]:.2f}" if interval else "")
            row.append(f"{found.cases:,}/{summary.evaluation.cases:,}")
        rows.append(row)
    table([*head, "95% interval", "cases"] if details else head, rows)


def _worst(summary: Summary, threshold: int) -> None:
    title = "Worst cases"
    if summary.below_threshold:
        title += f" ({wording.count(summary.below_threshold, 'answer')} below {threshold})"
    heading(title)
    head = ["case", *(str(summary.metrics[name].rubric) for name in summary.mean_grades), "query"]
    rows = ([one.case_id, *map(_grade, one.values), one.query] for one in summary.worst)
    table(head, rows, cut=len(head) - 1)


def _grade(value: float | None, otherwise: str = "-") -> str:
    return otherwise if value is None else f"{value:.3g}"


def show_drift(found: Drift) -> None:
    heading(f"Against {found.baseline.title}")
    say(f"Changed: {wording.listed(found.changes) or 'nothing'}.", indent=2)
    for row in found.headlines:
        if row.parts:
            say(str(wording.explained(row)), "" if row.cause == "none" else "bold", indent=2)
    for name in (row.metric for row in found.reports if row.is_mean_grade):
        if fell := [one for one in found.cases if one.metric == name]:
            heading(f"{found.metrics[name].title} fell most in")
            rows = ([c.case_id, _grade(c.before), _grade(c.after, "lost"), c.query] for c in fell)
            table(["case", "before", "after", "query"], rows, cut=3)
        tags = [
            f"{one.tag}={one.value} ({one.change:+.2f} in {one.cases:,} cases)"
            for one in found.tags
            if one.metric == name
        ]
        if tags:
            say(f"By tag: {', '.join(tags)}.", indent=2)
