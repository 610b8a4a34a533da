"""From each case's faults to the few causes behind them, ordered by the cases that each affects."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd
from scipy import special

from relevance_assets.stats.tags import MOST
from relevance_assets.warehouse.diagnosis_queries import Group

FEWEST = 3  # cases; fewer make no kind of question, and no new cause
SHOWN_CASES, SHOWN_PASSAGES, SHOWN_KINDS = 5, 3, 3
CHANCE = 0.1  # that any kind of question is named, where all kinds fail alike
_LOST = "lost_evidence"
# Words that say nothing about a question's kind. "Why" and "how" do.
_EMPTY_WORDS = frozenset(
    """a about am an and any are as at be but by can could did do does for from get had has have i
    if in is it its m me my of on or our please s so t that the their there this to us was we were
    will with would you your""".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Source:
    """A passage that misled, or was lost."""

    passage_id: str
    text_id: str
    cases: int


@dataclass(frozen=True)
class Since:
    """Those of a cause's cases that the baseline did not list under it, by the reason."""

    broken: int  # they did not have the problem
    added: int  # the baseline lacks them
    uncovered: int  # they had it, but it followed from another fault
    has_risen: bool  # so clearly that it has come with a change


@dataclass(frozen=True)
class Cause:
    kind: str  # a fault, or another of the kinds in docs/reference/diagnosis.md
    cases: int
    examples: list[str]  # the new cases first
    since: Since | None = None  # None without a baseline to count against
    rubric: str | None = None  # for the kind `rubric`
    sources: list[Source] = field(default_factory=list)
    group: Group | None = None  # for the kind `questions`


def causes(
    rows: pd.DataFrame, before: pd.DataFrame | None = None, shared: pd.Series | None = None
) -> list[Cause]:
    """`rows` and `before` are diagnoses, now and in the baseline. `shared` is both's case keys."""
    rows = rows[rows["caused_by"].isna()]
    rows = rows.assign(problem=_problem(rows).mask(rows["found_by"].notna(), _LOST))
    if before is not None and shared is not None:
        # A case that already lacked some evidence has a new problem if it now loses more.
        lost = before[before["found_by"].notna()].assign(problem=_LOST)
        before = pd.concat([before.assign(problem=_problem(before)), lost])
        before = before[before["case_key"].isin(shared)].drop_duplicates(["case_key", "problem"])
        rows = rows.assign(was=_was(rows, before, shared))
    found = []
    for (name, problem), own in rows.groupby(["kind", "problem"]):
        since, first = None, own
        if before is not None:
            was = own["was"].value_counts().reindex(["fine", "absent", "hidden"], fill_value=0)
            now = ((rows["was"] != "absent") & (rows["problem"] == problem)).sum()
            # Outputs that vary move a fault from case to case: only a clear rise is a new cause.
            has_risen = _has_risen(int((before["problem"] == problem).sum()), now)
            broken, added, uncovered = map(int, was)
            since = Since(broken, added, uncovered, bool(broken >= FEWEST and has_risen))
            first = own.sort_values("was", key=lambda each: each != "fine", kind="stable")
        rubric = own["rubric"].iloc[0] if name == "rubric" else None
        examples = first["case_id"].head(SHOWN_CASES).tolist()
        found.append(Cause(str(name), len(own), examples, since, rubric, _sources(own)))
    return found


def _problem(rows: pd.DataFrame) -> pd.Series:
    return rows["fault"].astype("str").fillna("rubric " + rows["rubric"].astype("str").fillna(""))


def _was(rows: pd.DataFrame, before: pd.DataFrame, shared: pd.Series) -> pd.Series:
    """How the baseline stood with each row's case and problem."""
    own, had = (each["case_key"].astype("str") + each["problem"] for each in (rows, before))
    was = pd.Series("fine", rows.index).mask(own.isin(had), "same")
    was = was.mask(own.isin(had[before["caused_by"].notna().to_numpy()]), "hidden")
    return was.mask(~rows["case_key"].isin(shared), "absent")


def _has_risen(before: int, now: int) -> bool:
    return now - before >= FEWEST and now >= 1.5 * before


def _sources(rows: pd.DataFrame) -> list[Source]:
    """By text, since an id may only number the passages of one case."""
    named = rows.dropna(subset="text_id").groupby("text_id", sort=False)["passage_id"]
    counts = named.agg(["first", "size"]).sort_values("size", ascending=False, kind="stable")
    return [
        Source(passage_id, text_id, int(cases))
        for text_id, passage_id, cases in counts.head(SHOWN_PASSAGES).itertuples()
    ]


def weak_kinds(groups: Sequence[Group], cases: int, failing: int) -> list[Cause]:
    """The kinds of question that fail clearly more often than the rest, beyond chance.

    Each counts for the cases that would pass if it did as well as the rest.
    """
    groups = [
        g for g in groups if g.cases <= MOST * cases and (g.tag or g.value not in _EMPTY_WORDS)
    ]
    # A group too small to stand out even if all of it failed takes no share of the chance.
    tested = sum(_chance(one.cases, one.cases, cases, failing) <= CHANCE for one in groups)
    found = []
    for one in groups:
        expected = one.cases * (failing - one.failing) / (cases - one.cases)
        if one.failing < max(FEWEST, 1.5 * expected):
            continue
        if _chance(one.failing, one.cases, cases, failing) * max(tested, 1) <= CHANCE:
            found.append(Cause("questions", round(one.failing - expected), one.examples, group=one))
    shown: list[Cause] = []
    for cause in sorted(found, key=lambda one: -one.cases):
        # Words that go together, such as "day" and "pass", name the same cases.
        own = set(cause.examples)
        if not any(2 * len(own.intersection(one.examples)) > len(own) for one in shown):
            shown.append(cause)
    return shown[:SHOWN_KINDS]


def _chance(own_failing: int, own_cases: int, cases: int, failing: int) -> float:
    """That so many of a group's cases would fail, if each failed as often as any case does."""
    return float(special.bdtrc(own_failing - 1, own_cases, failing / cases))


def ranked(found: Sequence[Cause]) -> list[Cause]:
    """By cases. What a change has just broken comes before what was always weak."""
    return sorted(
        found,
        key=lambda one: (
            -one.since.broken if one.since and one.since.has_risen else 0,
            -one.cases,
            one.kind in ("questions", "rubric"),
            one.kind,
        ),
    )
