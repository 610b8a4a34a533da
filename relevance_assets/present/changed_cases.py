"""The cases that newly fail and those that were fixed, as an evaluation's findings name them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import chain, zip_longest
from os.path import commonprefix
from typing import Any

from relevance_assets.domain.cases import Case
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.domain.findings import NEW_FAULTS, Finding, Kind
from relevance_assets.domain.metrics import MISLEADING
from relevance_assets.domain.spool import batched
from relevance_assets.drift.comparison import compared_snapshot
from relevance_assets.drift.pairs import renamed_cases
from relevance_assets.drift.settings import Settings
from relevance_assets.present.case_changes import Change, Side, Sides, clipped
from relevance_assets.present.wording import count
from relevance_assets.rubrics import rubrics_of
from relevance_assets.rubrics.builtin.faults import GRADES_PASSAGES
from relevance_assets.rubrics.metrics import Metrics
from relevance_assets.text.plain import one_line
from relevance_assets.warehouse import evaluations, report_queries, scores, snapshots
from relevance_assets.warehouse.database import Database

IN_FULL = 10  # cases of each list, whose texts a summary loads
_EVERY_RANK = 2**31 - 1
_TESTS: tuple[Kind, ...] = ("evidence", "regression")  # these name the cases that fell
_LOSSES: tuple[Kind, ...] = (*_TESTS, "slice", "outputs")


@dataclass(frozen=True)
class ChangedCase:
    case_id: str
    findings: Sequence[Finding] = field(repr=False)  # those that name it
    # The rest is known once it is `described`.
    query: str | None = None
    before: str | None = None  # the answer, as is `after`
    after: str | None = None
    changes: Sequence[Change] = ()

    @property
    def is_new(self) -> bool:
        """If not, it fell without failing anew, or it must pass."""
        return any(one.kind in NEW_FAULTS for one in self.findings)

    def answers(self, length: int) -> list[str | None]:
        """Before and after. If they are too long, from a little before the first difference."""
        both = [text and one_line(text) for text in (self.before, self.after)]
        shared = len(commonprefix([text or "" for text in both]))  # noqa: RUF071
        if max(len(text or "") for text in both) > length and shared > length // 2:
            both = [text and "…" + text[shared - length // 4 :] for text in both]
        return [text and clipped(text, length) for text in both]

    def as_json(self) -> dict[str, Any]:
        return {
            "case_id": self.case_id,
            "is_new": self.is_new,
            "findings": [{"kind": one.kind, "subject": one.subject} for one in self.findings],
            "query": self.query,
            "before": self.before,
            "after": self.after,
            "changes": [asdict(change) for change in self.changes],
        }


def changed_cases(
    db: Database, evaluation: Evaluation, findings: Sequence[Finding]
) -> tuple[list[ChangedCase], list[ChangedCase]]:
    """Those that newly fail or stop the gate, and the fixed ones. The first are described."""
    worse, fixed = named(findings)
    if worse:  # of a removed case there is nothing to show, unless the system was asked it
        present = set(
            snapshots.cases(db, evaluation.snapshot_beside(evaluation.baseline_id))["case_id"]
        )
        worse = [one for one in worse if one.case_id in present]
    return (
        [*described(db, evaluation, worse[:IN_FULL]), *worse[IN_FULL:]],
        [*described(db, evaluation, fixed[:IN_FULL], is_fix=True), *fixed[IN_FULL:]],
    )


def named(findings: Sequence[Finding]) -> tuple[list[ChangedCase], list[ChangedCase]]:
    """Those behind the gravest findings come first, each finding's in turn."""
    worse, fixed = defaultdict(list), defaultdict(list)
    places: dict[str, tuple[int, bool, int]] = {}
    for one in findings:
        gravity = ("fail", "inconclusive", "pass").index(one.outcome) if one.gates else 2
        must_pass = (one.kind, one.outcome) == ("must_pass", "fail")
        if one.kind in NEW_FAULTS or must_pass or (one.kind in _LOSSES and gravity < 2):
            for at, case_id in enumerate(one.case_ids):
                worse[case_id].append(one)
                place = gravity, not (one.kind in NEW_FAULTS or must_pass), at
                places[case_id] = min(place, places.get(case_id, place))
        for case_id in one.fixed_ids:
            fixed[case_id].append(one)
    return (
        [ChangedCase(case_id, worse[case_id]) for case_id in sorted(worse, key=places.__getitem__)],
        [ChangedCase(case_id, own) for case_id, own in fixed.items() if case_id not in worse],
    )


def title(worse: Sequence[ChangedCase]) -> str:
    """Such as "4 cases newly fail". A case that only fell is not said to fail."""
    new = sum(one.is_new for one in worse)
    others = len(worse) - new
    against = f"count{'s' if others == 1 else ''} against the release"
    if not new:
        return f"{count(others, 'case')} {against}"
    more = f", and {others:,} more {against}" if others else ""
    return f"{count(new, 'case')} newly fail{'s' if new == 1 else ''}{more}"


def title_of_fixed(fixed: Sequence[ChangedCase]) -> str:
    return f"{count(len(fixed), 'case')} {'was' if len(fixed) == 1 else 'were'} fixed"


def described(
    db: Database,
    evaluation: Evaluation,
    cases: Sequence[ChangedCase],
    *,
    is_fix: bool = False,
    old_ids: Mapping[str, str] | None = None,
) -> Iterator[ChangedCase]:
    """With their texts, a batch at a time. `old_ids` are theirs in the baseline, if known."""
    if not cases:
        return
    settings, rubrics = Settings.stored(evaluation), rubrics_of(evaluation.version)
    metrics, own = Metrics.of(evaluation.version), evaluation.evaluation_id
    judged_in, earlier, old_ids = own, None, old_ids or {}
    later = evaluation.snapshot_beside(evaluation.baseline_id)
    if evaluation.baseline_id not in (None, own):
        baseline = evaluations.get(db, evaluation.baseline_id)
        earlier = compared_snapshot(baseline, evaluation)
        old_ids = old_ids or _old_ids(db, earlier, later)
        judged_in = own if scores.has(db, own, earlier) else baseline.evaluation_id
    for batch in batched(cases):
        ids = [one.case_id for one in batch]
        now = _sides(db, own, later, ids)
        then = _sides(db, judged_in, earlier, [old_ids[one] for one in ids if one in old_ids])
        for one in batch:
            after = now[one.case_id]
            before = then.get(old_ids.get(one.case_id, "")) or Side(Case("", ""), [])
            better, worse = (after, before) if is_fix else (before, after)
            sides = Sides(better, worse, rubrics, settings.answer_threshold, is_fix)
            yield replace(
                one,
                query=after.case.query,
                before=before.case.answer,
                after=after.case.answer,
                changes=_in_turn(sides, one.findings, metrics),
            )


def _in_turn(sides: Sides, findings: Sequence[Finding], metrics: Metrics) -> list[Change]:
    """One for each new fault, then a second for each, so that the first few tell of them all."""
    faults = [one for one in findings if one.kind in (*NEW_FAULTS, "must_pass")]
    faults.sort(key=lambda one: (one.kind != "refusals", one.outcome == "pass"))
    turns = zip_longest(*(_changes(sides, one, metrics) for one in faults))
    others = (_changes(sides, one, metrics) for one in findings if one not in faults)
    # One passage may be lost to several measures. Any of them may have the judge's reason.
    once: dict[tuple[str, str | None], Change] = {}
    for change in filter(None, chain(*turns, *others)):
        if not once.setdefault(key := (change.said, change.text), change).reason:
            once[key] = change
    return list(once.values())


def _changes(sides: Sides, found: Finding, metrics: Metrics) -> list[Change]:
    """Those that the finding is about."""
    if not sides.is_fix and (lost := sides.outputs()):
        return lost
    name = found.metric or ""
    # A slice says in `why` which kind of fault has gathered in it.
    if "refusals" in (found.kind, found.why):
        return sides.refusal()
    if "citations" in (found.kind, found.why) or name == "citations_found":
        return sides.citations()
    if name == MISLEADING:
        return sides.misleading()
    if found.kind == "must_pass":
        names = [rubric for rubric in sides.rubrics if rubric != GRADES_PASSAGES]
        failing = [change for rubric in names for change in sides.graded(rubric, also_old=True)]
        return [Change("grade", "It must pass, and does not"), *(failing or sides.evidence())]
    about = metrics[name]
    if about.guard and not about.rubric:
        return sides.known_evidence()
    shown = sides.graded(about.rubric) if about.rubric else []
    if shown or found.kind not in _TESTS:
        return shown
    return [Change("grade", f"{about.title} got worse")]


def _old_ids(db: Database, before: str, after: str | None) -> dict[str, str]:
    """For each of today's cases that the baseline has, its id there."""
    old, new = (
        snapshots.cases(db, own).set_index("case_key")["case_id"] for own in (before, after)
    )
    old_keys = dict(renamed_cases(db, before, after)[["new_key", "old_key"]].to_numpy())
    ids = old.to_dict()
    return {
        own: ids[was]
        for key, own in new.to_dict().items()
        if (was := old_keys.get(key, key)) in ids
    }


def _sides(
    db: Database, judged_in: str, snapshot_id: str | None, ids: list[str]
) -> dict[str, Side]:
    if not ids:
        return {}
    verdicts = defaultdict(list)
    for row in report_queries.verdicts(db, judged_in, snapshot_id, ids, _EVERY_RANK):
        verdicts[row["case_id"]].append(row)
    return {one.id: Side(one, verdicts[one.id]) for one in snapshots.load(db, snapshot_id, ids)}
