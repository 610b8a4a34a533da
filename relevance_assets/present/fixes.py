"""The things to fix, worded once for the terminal, JSON, the pull request and the report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import get_args

import pandas as pd
from pydantic import TypeAdapter, ValidationError

from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.domain.faults import Fault
from relevance_assets.domain.findings import Finding
from relevance_assets.drift import diagnosis
from relevance_assets.drift.comparison import compared_snapshot
from relevance_assets.drift.diagnosis import Cause, Since
from relevance_assets.drift.pairs import renamed_cases
from relevance_assets.present import wording
from relevance_assets.rubrics import BUILT_IN, rubrics_of
from relevance_assets.stats.tags import MOST
from relevance_assets.text.plain import one_line
from relevance_assets.warehouse import diagnosis_queries, evaluations, scores, snapshots
from relevance_assets.warehouse.database import Database

TOP = 3
_OPENING = 120  # characters of a passage
# The problem, and what to do.
_WORDING = {
    "lost_evidence": (
        "Retrieval lost passages that it used to find",
        "Check that they are still indexed, and what changed in the retriever.",
    ),
    "never_found": (
        "The evidence has never been retrieved",
        "If your documents lack it, add it. If they have it, improve retrieval.",
    ),
    "not_retrieved": (
        "The evidence was not retrieved",
        "Another evaluation had it, if only a trial or a candidate: compare these cases' passages.",
    ),
    "misled": ("Answers repeat a misleading passage", "Correct or remove these documents."),
    "not_used": (
        "Answers leave out facts that were retrieved",
        "Check that the generator gets the passages and is told to use them.",
    ),
    "made_up": (
        "Answers make things up",
        "Tell the generator to state only what the passages say.",
    ),
    "needless_refusal": (
        "The system declines though it had the evidence",
        "Loosen the generator's rule for when to decline.",
    ),
    "no_output": (
        "The answer, the passages or both are missing",
        "Each case says why: your system may have failed, or its output was not recorded whole.",
    ),
    "citations": (
        "Answers cite passages that were not retrieved",
        "Check that the generator is given the same passage ids that your system reports.",
    ),
    "misleading": (
        "Retrieval brings in misleading passages",
        "Read them in the report, and correct or remove those documents.",
    ),
}
_FROM_FINDINGS = ("citations", "misleading")  # these fail a release, though no answer is worse
# What a thing to fix is: its kind; a rubric's name or a tag's; the tag's value or a query's word.
_KEY = TypeAdapter(tuple[str, str | None, str | None])
FILTER = "fix:"  # begins the key of a filter that selects the cases of one thing to fix
_FAULTS = {fault: fault for fault in get_args(Fault)}  # by a cause's kind
_FAULTS |= {"lost_evidence": "not_retrieved", "never_found": "not_retrieved"}


@dataclass(frozen=True)
class Example:
    case_id: str
    query: str


@dataclass(frozen=True)
class NamedPassage:
    passage_id: str
    opening: str
    cases: int


@dataclass(frozen=True)
class Fix:
    kind: str
    fault: str | None  # as in the table diagnoses
    problem: str  # a sentence
    action: str
    cases: int  # that it would mend, or help to
    new_cases: int | None  # those of them that it did not affect in the baseline
    examples: list[Example]
    passages: list[NamedPassage]  # those that misled, or were lost, most often
    tag: str | None = None  # for a kind of question: its tag, if `value` is not a word
    value: str | None = None
    filter: str | None = None  # for the list of cases
    listed: int = 0  # the cases that it selects, and that `problem` counts


@dataclass(frozen=True)
class Fixes:
    failing: int = 0  # cases
    faults: Mapping[str, int] = field(default_factory=dict)  # the cases with each
    all: Sequence[Fix] = ()  # the first to fix comes first

    @property
    def top(self) -> Sequence[Fix]:
        return self.all[:TOP]


def fixes(db: Database, evaluation: Evaluation, findings: Sequence[Finding] = ()) -> Fixes:
    rows, harmed = diagnosis_queries.rows(db, evaluation), _harmed(db, evaluation, findings)
    if rows.empty and not harmed:
        return Fixes()
    failing = rows["case_id"].nunique()
    causes = [
        Cause(kind, len(ids), ids[: diagnosis.SHOWN_CASES], Since(len(ids), 0, 0, has_risen=True))
        for kind, ids in harmed.items()
    ]
    causes = diagnosis.ranked([*causes, *(_diagnosed(db, evaluation, rows) if failing else ())])
    queries = snapshots.queries(
        db, evaluation.snapshot_id, [case_id for one in causes for case_id in one.examples]
    )
    texts = diagnosis_queries.openings(
        db, [source.text_id for one in causes for source in one.sources], _OPENING
    )
    explained = rows.loc[rows["caused_by"].notna(), "fault"].value_counts().to_dict()
    found = [
        Fix(
            one.kind,
            _FAULTS.get(one.kind),
            *_worded(one, evaluation, failing, explained.get(one.kind, 0)),
            one.cases,
            one.since.broken + one.since.added if one.since else None,
            [Example(case_id, queries[case_id]) for case_id in one.examples],
            [NamedPassage(s.passage_id, one_line(texts[s.text_id]), s.cases) for s in one.sources],
            one.group.tag if one.group else None,
            one.group.value if one.group else None,
            _filter(one),
            one.group.failing if one.group else one.cases,
        )
        for one in causes
    ]
    counts = {str(fault): int(cases) for fault, cases in rows["fault"].value_counts().items()}
    return Fixes(len(set(rows["case_id"]).union(*harmed.values())), counts, found)


def _filter(cause: Cause) -> str:
    name, value = (cause.group.tag, cause.group.value) if cause.group else (cause.rubric, None)
    return FILTER + _KEY.dump_json((cause.kind, name, value)).decode()


def selected(
    db: Database, evaluation: Evaluation, findings: Sequence[Finding], key: str
) -> tuple[str, list[str]]:
    """The title and the cases of a `Fix.filter`."""
    try:
        kind, name, value = _KEY.validate_json(key.removeprefix(FILTER))
    except ValidationError:
        kind, name, value = "", None, None
    if kind == "questions" and value is not None:
        ids = diagnosis_queries.failing_in_group(db, evaluation, name, value)
        return f"Failing questions with {_group(name, value)}", ids
    if kind in _FROM_FINDINGS:
        return _WORDING[kind][0], _harmed(db, evaluation, findings).get(kind, [])
    if kind not in _WORDING and name not in {*evaluation.version, *BUILT_IN}:
        raise RelevanceError("This address names no thing to fix. Follow the link again.")
    title, _ = _WORDING.get(kind) or _of_rubric(name or "", evaluation)
    return title, diagnosis_queries.cases_of_kind(db, evaluation, kind, name)


def _group(tag: str | None, value: str) -> str:
    return f"{tag}={value}" if tag else f'"{value}"'


def _diagnosed(db: Database, evaluation: Evaluation, rows: pd.DataFrame) -> list[Cause]:
    before = shared = None
    if baseline := _comparable_baseline(db, evaluation):
        before, shared = _in_the_baseline(db, evaluation, baseline)
    groups = diagnosis_queries.groups(db, evaluation, diagnosis.FEWEST, by_words=False)
    if all(one.cases > MOST * evaluation.cases for one in groups):  # no tag tells cases apart
        groups = diagnosis_queries.groups(db, evaluation, diagnosis.FEWEST, by_words=True)
    kinds = diagnosis.weak_kinds(groups, evaluation.cases, rows["case_id"].nunique())
    return [*diagnosis.causes(rows, before, shared), *kinds]


def _harmed(
    db: Database, evaluation: Evaluation, findings: Sequence[Finding]
) -> dict[str, list[str]]:
    """By kind of finding, the dataset's cases that stop the release with no diagnosis."""
    stopping = [one for one in findings if one.kind in _FROM_FINDINGS and one.outcome != "pass"]
    own = set(snapshots.cases(db, evaluation.snapshot_id)["case_id"]) if stopping else set()
    named = {one.kind: [each for each in one.case_ids if each in own] for one in stopping}
    return {kind: ids for kind, ids in named.items() if ids}


def _in_the_baseline(
    db: Database, evaluation: Evaluation, baseline: Evaluation
) -> tuple[pd.DataFrame, pd.Series]:
    """Its diagnoses, and the cases that both have. A case with a new id has its key of today."""
    renamed = renamed_cases(db, baseline.snapshot_id, evaluation.snapshot_id).query("same_gold")
    new_keys = renamed.set_index("old_key")["new_key"]
    before = diagnosis_queries.rows(db, baseline)
    earlier = compared_snapshot(baseline, evaluation)
    if earlier != evaluation.snapshot_id and scores.has(db, evaluation.evaluation_id, earlier):
        # What today's reading finds in the old outputs too is the judge's doing, and so not new.
        again = diagnosis_queries.read_again(db, evaluation, earlier)
        before = pd.concat([before, again], ignore_index=True)
    if len(new_keys):
        before["case_key"] = before["case_key"].map(new_keys).fillna(before["case_key"])
    return before, pd.concat([diagnosis_queries.shared_keys(db, evaluation, baseline), new_keys])


def _comparable_baseline(db: Database, evaluation: Evaluation) -> Evaluation | None:
    """Under another judge, or without diagnoses, every fault would look new."""
    if evaluation.baseline_id in (None, evaluation.evaluation_id):
        return None
    baseline = evaluations.get(db, evaluation.baseline_id)
    is_alike = evaluation.same_judge(baseline) and baseline.same_judge(evaluation)
    # An evaluation from before there were diagnoses has no threshold either.
    return baseline if is_alike and baseline.threshold == evaluation.threshold else None


def _worded(cause: Cause, evaluation: Evaluation, failing: int, explained: int) -> tuple[str, str]:
    """`explained` counts the further cases in which another fault leads to this one."""
    if group := cause.group:
        kind = _group(group.tag, group.value)
        others = wording.share((failing - group.failing) / (evaluation.cases - group.cases))
        return (
            f"Questions with {kind} fail more: {group.failing:,} of {group.cases:,}, "
            f"against {others} of the rest.",
            "Read a few together, and look for what they all need.",
        )
    problem, action = _WORDING.get(cause.kind) or _of_rubric(cause.rubric or "", evaluation)
    more = _since(cause.cases, cause.since) if cause.since and cause.since.has_risen else ""
    if explained:
        more += f", besides {explained:,} where it follows from another fault"
    return f"{problem} ({wording.count(cause.cases, 'case')}{more}).", action


def _since(cases: int, since: Since) -> str:
    """Whatever it leaves uncounted, the baseline's own list had too."""
    new = since.broken + since.added
    text = ", all new" if new == cases else f", {new:,} new"
    if since.added:
        text += f", {since.added:,} of those added to the dataset"
    if since.uncovered:
        text += f"; in {since.uncovered:,} it used to follow from another fault"
    return text


def _of_rubric(name: str, evaluation: Evaluation) -> tuple[str, str]:
    """For cases that fail a rubric, with no fault to say why."""
    rubric = rubrics_of(evaluation.version).get(name) or BUILT_IN[name]
    action = "Read the judge's reasons in the report."
    if name not in BUILT_IN:
        return f"{rubric.title} falls short", action
    if rubric.unit.field == "passages":
        return (
            "Retrieval found nothing useful",
            "If these have answers, add them to your documents.",
        )
    return f"{rubric.title} is low, for no clear reason", action
