"""The gate's result as files for CI: Markdown for a pull request, and JUnit XML."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from xml.etree import ElementTree

from relevance_assets.domain.findings import Outcome
from relevance_assets.present import judge_trust, wording
from relevance_assets.present.case_changes import Change, clipped
from relevance_assets.present.changed_cases import IN_FULL, ChangedCase, title, title_of_fixed
from relevance_assets.present.gate import Gate, is_told
from relevance_assets.present.report.gate import obstacles
from relevance_assets.present.summary import Summary
from relevance_assets.text.plain import one_line, prose
from relevance_assets.warehouse.findings import Condition

Gated = Sequence[tuple[Summary, Gate]]
LIMIT = 65_000  # bytes. GitHub takes a comment of 65,536 characters, however it counts them
CHANGES, NAMED = 5, 30  # shown of one case; cases that are only named
_MARKS = {"fail": "❌", "inconclusive": "⚠️"}
# Not "skipped" for inconclusive: CI shows a skipped test as green.
_ELEMENTS: dict[Outcome, str] = {"fail": "failure", "inconclusive": "error"}
_CUT = "\n\nThe rest does not fit here. To see it all: `relevance report`\n"


def markdown(gated: Gated) -> str:
    """The worst dataset comes first. Where room is short, fewer cases are shown in full."""
    gated = sorted(gated, key=lambda one: ("fail", "inconclusive", "pass").index(one[1].outcome))
    for cases in (IN_FULL, 3, 1, 0):
        blocks = [block for summary, gate in gated for block in _section(summary, gate, cases)]
        if len((text := "\n\n".join(blocks) + "\n").encode()) <= LIMIT:
            return text
    sizes = accumulate(len(block.encode()) + 2 for block in blocks)
    return "\n\n".join(b for b, size in zip(blocks, sizes, strict=True) if size <= LIMIT) + _CUT


def _section(summary: Summary, gate: Gate, cases: int) -> Iterator[str]:
    """Its blocks, each of which can be the last."""
    worse, fixed = summary.newly_failing, summary.fixed
    yield f"## Relevance gate, {_prose(summary.evaluation.dataset)}: {gate.outcome}"
    if gate.outcome == "pass":
        yield " ".join(filter(None, _green(summary, gate)))
        yield _footer(summary)
        return
    verb = "fails" if gate.outcome == "fail" else "can't tell"
    yield f"The gate {verb} {_basis(summary)}, because of {obstacles(gate)}."
    if worse:
        yield f"### {title(worse)}"
        yield from _cases(worse, cases)
    if fixed:
        yield f"### {title_of_fixed(fixed)}"
        yield from _cases(fixed, min(cases, 3))
    yield "### Conditions that did not pass"
    yield "\n".join(_conditions(gate))
    if cases == IN_FULL and (folded := "\n".join(_folded(summary, gate))):
        yield f"<details><summary>The other conditions, and more</summary>\n{folded}\n\n</details>"
    yield _footer(summary)


def _conditions(gate: Gate) -> Iterator[str]:
    stopping = [one for one in gate.conditions if one.outcome != "pass"]
    lacking = [one for one in stopping if one.kind == "calibration"]
    for one in sorted(stopping, key=lambda one: one.outcome != "fail"):
        if one not in lacking:
            yield f"- {_MARKS[one.outcome]} **{_prose(one.name)}**: {_prose(one.reason, 1000)}"
    for said in judge_trust.together(lacking):
        yield f"- {_MARKS['inconclusive']} **calibration**: {_prose(str(said), 2000)}"


def _green(summary: Summary, gate: Gate) -> Iterator[str]:
    worse, fixed = summary.newly_failing, summary.fixed
    yield f"The gate passes {_basis(summary)}."
    if worse:
        told = [f"{_code(one.case_id, 60)}{_in_brief(one.changes)}" for one in worse[:3]]
        more = [f"{len(worse) - 3:,} more"] if worse[3:] else []
        yield f"Even so, {title(worse)}: {wording.listed([*told, *more])}."
    if fixed:
        yield f"{title_of_fixed(fixed)}: {_ids(fixed, 3)}."
    yield from (_prose(one.reason, 1000) for one in gate.conditions if one.kind == "cases")
    yield _prose(gate.assurance, 1000)


def _in_brief(changes: Sequence[Change]) -> str:
    for one in changes:
        quoted = f": {_code(one.text, 300)}" if one.text else ""
        return f" ({_prose(wording.mid_sentence(one.said))}{quoted})"
    return ""


def _basis(summary: Summary) -> str:
    against = f" against baseline {_prose(summary.drift.baseline.title)}" if summary.drift else ""
    return f"on {wording.count(summary.evaluation.cases, 'case')}{against}"


def _cases(cases: Sequence[ChangedCase], in_full: int) -> Iterator[str]:
    for one in cases[:in_full]:
        yield "\n".join(
            [f"**Case {_code(one.case_id)}**: {_code(one.query or '', 500)}", *_case(one)]
        )
    if rest := cases[in_full:]:
        yield f"{'Also ' if in_full else ''}{_ids(rest, NAMED)}."


def _case(case: ChangedCase) -> Iterator[str]:
    if case.before != case.after:
        answers = zip(("Before", "After"), case.answers(700), strict=True)
        yield from (f"- {name}: {_code(text, 700)}" for name, text in answers if text is not None)
    elif case.after is not None:
        yield f"- Answer, unchanged: {_code(case.after, 300)}"
    for one in case.changes[:CHANGES]:
        named = f" ({_code(one.passage_id)})" if one.passage_id else ""
        # A sentence is the evidence itself. Of a passage, the opening tells which it is.
        quoted = f": {_code(one.text, 500 if one.passage_id else 3000)}" if one.text else "."
        yield f"- **{_prose(one.said)}**{named}{quoted}"
        if one.reason:
            yield f"  - The judge: {_code(one.reason, 500)}"
    if more := len(case.changes[CHANGES:]):
        yield f"- And {more:,} more, in the report."


def _ids(cases: Sequence[ChangedCase], most: int) -> str:
    more = [f"{len(cases) - most:,} more"] if cases[most:] else []
    return wording.listed([*(_code(one.case_id, 60) for one in cases[:most]), *more])


def _folded(summary: Summary, gate: Gate) -> Iterator[str]:
    passed = [one for one in gate.conditions if one.outcome == "pass"]
    yield from _list("Passed", (f"{one.name}: {one.reason}" for one in passed))
    if drift := summary.drift:
        changed = f"Changed: {wording.listed(drift.changes) or 'nothing'}."
        yield from _list("Since the baseline", [changed, *map(wording.explained, drift.headlines)])
    yield from _list("What to fix", (f"{fix.problem} {fix.action}" for fix in summary.fixes.top))
    yield from _list("Warnings", summary.evaluation.warnings[1:])


def _list(heading: str, entries: Iterable[object]) -> list[str]:
    lines = [f"- {_prose(str(entry), 1000)}" for entry in entries]
    return [f"\n**{heading}**", *lines] if lines else []


def _footer(summary: Summary) -> str:
    evaluation, said = summary.evaluation, []
    if not summary.settings.gate.require_calibration:
        said.append("The judge was not checked, since `require_calibration` is false.")
    if summary.blind_spots:
        said.append(_prose(summary.blind_spots, 1000))
    if warnings := evaluation.warnings:
        of = f" (1 of {len(warnings):,})" if warnings[1:] else ""
        said.append(f"Warning{of}: {_prose(warnings[0], 500)}")
    notes = "".join(f", {_code('='.join(pair))}" for pair in list(evaluation.meta.items())[:10])
    judge, cost = _prose(summary.judge, 500), _prose(summary.cost, 500)
    said.append(f"Evaluation {evaluation.evaluation_id}, judged by {judge}: {cost}{notes}.")
    return " ".join(said)


def _prose(text: str, length: int = 200) -> str:
    return prose(clipped(text, length))


def _code(text: str, length: int = 100) -> str:
    """In a code span nothing is a link, an image or a mention, and no backtick can end it."""
    text = clipped(text, length)
    if not text:
        return "(blank)"
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    space = " " if "`" in text else ""
    return f"{fence}{space}{text}{space}{fence}"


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
                told = ElementTree.SubElement(case, tag, message=reason, type=one.outcome)
                told.text = "\n".join([reason, *_cases_behind(one, summary)])
            ElementTree.SubElement(case, "system-out").text = reason
    ElementTree.indent(suites)
    xml: bytes = ElementTree.tostring(suites, "utf-8", xml_declaration=True)
    return xml


def _cases_behind(condition: Condition, summary: Summary) -> Iterator[str]:
    told = (found for found in summary.findings if is_told(found, [condition]))
    ids = {case_id for found in told for case_id in found.case_ids}
    own = [one for one in summary.newly_failing if one.case_id in ids]
    for one in own[:NAMED]:
        asked = f": {clipped(one.query, 200)}" if one.query is not None else ""
        yield f"Case {clipped(one.case_id, 100)}{asked}"
        yield from (
            f"  {c.in_a_line(200 if c.passage_id else 1000)}" for c in one.changes[:CHANGES]
        )
    if more := len(own[NAMED:]):
        yield f"And {more:,} more."
