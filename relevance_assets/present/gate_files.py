"""The gate's result as files for CI: JUnit XML, and Markdown for a pull request."""

import re
from collections.abc import Iterator, Mapping, Sequence
from xml.etree import ElementTree

from relevance_assets.domain.findings import Outcome
from relevance_assets.present import wording
from relevance_assets.present.gate import Gate
from relevance_assets.present.summary import Summary
from relevance_assets.text.plain import one_line, prose

Gated = Sequence[tuple[Summary, Gate]]
# Not "skipped" for inconclusive: CI shows a skipped test as green.
_ELEMENTS: dict[Outcome, str] = {"fail": "failure", "inconclusive": "error"}
_MARKS = {"pass": "✅", "fail": "❌", "inconclusive": "⚠️"}


def junit(gated: Gated, seconds: Mapping[str, float]) -> bytes:
    """`seconds` is by dataset. Its conditions share that evenly: some readers add them up."""
    suites = ElementTree.Element(
        "testsuites", name="relevance gate", time=f"{sum(seconds.values()):.3f}"
    )
    for summary, gate in gated:
        dataset, outcomes = summary.evaluation.dataset, [one.outcome for one in gate.conditions]
        counts = {f"{tag}s": str(outcomes.count(outcome)) for outcome, tag in _ELEMENTS.items()}
        taken = seconds[dataset]
        suite = ElementTree.SubElement(
            suites, "testsuite", counts, name=dataset, tests=str(len(outcomes)), time=f"{taken:.3f}"
        )
        for one in gate.conditions:
            name, reason = one_line(one.name), one_line(one.reason)
            case = ElementTree.SubElement(
                suite, "testcase", classname=dataset, name=name, time=f"{taken / len(outcomes):.3f}"
            )
            if tag := _ELEMENTS.get(one.outcome):
                ElementTree.SubElement(case, tag, message=reason, type=one.outcome)
            ElementTree.SubElement(case, "system-out").text = reason
    ElementTree.indent(suites)
    xml: bytes = ElementTree.tostring(suites, "utf-8", xml_declaration=True)
    return xml


def markdown(gated: Gated) -> str:
    return "\n".join(line for summary, gate in gated for line in _section(summary, gate))


def _section(summary: Summary, gate: Gate) -> Iterator[str]:
    evaluation, drift = summary.evaluation, summary.drift
    yield f"## Relevance gate, {prose(evaluation.dataset)}: {gate.outcome}\n"
    yield "| Condition | Outcome | Why |\n|---|---|---|"
    for one in sorted(gate.conditions, key=lambda one: one.outcome == "pass"):
        yield f"| {prose(one.name)} | {_MARKS[one.outcome]} {one.outcome} | {prose(one.reason)} |"
    yield from _fixes(summary)
    if drift:
        changed = wording.listed(drift.changes) or "nothing"
        yield f"\nChanged since baseline {prose(drift.baseline.title)}: {prose(changed)}.\n"
        for row in drift.headlines:
            yield "- " + prose(str(wording.explained(row)))
    if drift and drift.cases:
        yield "\n| Fell most | Metric | Before | After | Query |\n|---|---|---|---|---|"
        for case in drift.cases:
            values = f"{case.before:.3g} | " + (
                "lost" if case.after is None else f"{case.after:.3g}"
            )
            cells = _code(case.case_id), prose(case.metric), values, _code(case.query)
            yield f"| {' | '.join(cells)} |"
    yield from (f"\n> {prose(warning)}" for warning in evaluation.warnings)
    notes = "".join(f", {_code(f'{key}={value}')}" for key, value in evaluation.meta.items())
    judge = prose(summary.judge)
    yield f"\nEvaluation {evaluation.evaluation_id}, judged by {judge}: {summary.cost}{notes}.\n"


def _fixes(summary: Summary) -> Iterator[str]:
    if summary.fixes.top:
        yield f"\n### What to fix\n\n{summary.failing}\n"
    for place, fix in enumerate(summary.fixes.top, 1):
        yield f"{place}. **{prose(fix.problem)}** {prose(fix.action)}"
        for one in fix.passages:
            cases = wording.count(one.cases, "case")
            yield f"   - Passage {_code(one.passage_id)}, in {cases}: {_code(one.opening)}"
        yield from (f"   - Case {_code(c.case_id)}: {_code(c.query)}" for c in fix.examples[:3])


def _code(text: str) -> str:
    """In a code span nothing is a link, an image or a mention."""
    text = one_line(text)
    short = (text if len(text) <= 100 else text[:99] + "…").replace("`", "'")
    return "`" + re.sub(r"\\*\|", r"\\|", short) + " `"
