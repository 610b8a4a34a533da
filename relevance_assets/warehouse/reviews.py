"""What reviewers said: every version of each person's labels, and where the labelled texts are."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Literal

from relevance_assets.domain.cases import Label
from relevance_assets.domain.evaluations import Evaluation, now
from relevance_assets.domain.review import Reason, ReviewSource
from relevance_assets.rubrics import rubrics_of
from relevance_assets.warehouse import evaluations
from relevance_assets.warehouse.database import Database
from relevance_assets.warehouse.labels import OPINIONS, PERSON, SCORES, SETTLEMENTS, values_of

SETTLEMENT = "settlement"
_AMONG_KEYS = "text_key IN $keys::VARCHAR[]"
# The texts that can be shown: the evaluation's, and earlier ones with labels on the same scales.
_ITEMS = """(
    FROM internal.items WHERE list_contains($cuts::VARCHAR[], cut_id)
        AND (snapshot_id = $snapshot OR snapshot_id IN (
            SELECT snapshot_id FROM internal.labels
            WHERE dataset = $dataset AND source <> 'dataset')))"""
_OF_REVIEW = "source IN ('audit', 'flagged') AND kind IS DISTINCT FROM 'undone'"
_OF_RUBRIC = "($rubric IS NULL OR rubric = $rubric)"


@dataclass(frozen=True)
class Place:
    """Where a text is stored."""

    text_key: str
    rubric: str
    snapshot_id: str
    case_id: str
    item_id: str
    passage_id: str | None
    start_char: int | None
    end_char: int | None


@dataclass(frozen=True, kw_only=True)
class Version:
    """One thing that a reviewer said of a text. With no grade, it withdraws, or is a note alone."""

    label_id: str
    low: int | None
    high: int | None
    note: str | None
    reviewer: str | None
    source: ReviewSource | Literal["objection"]
    kind: str | None = None
    sheet_exported_at: datetime | None = None
    sheet_saved_at: datetime | None = None
    created_at: datetime | None = None  # once stored

    @property
    def label(self) -> Label | None:
        return Label(self.low, self.high) if self.low and self.high else None


@dataclass
class Versions:
    """One reviewer's labels of a text, or its settlements."""

    all: list[Version] = field(default_factory=list)  # the oldest first
    standing: Version | None = None  # as in `all_labels`

    @property
    def label(self) -> Label | None:
        return self.standing.label if self.standing else None

    @property
    def latest(self) -> Version | None:
        """Unlike the one that stands, it may have no grade."""
        return self.all[-1] if self.all else None

    @property
    def note(self) -> str | None:
        return self.latest.note if self.latest else None

    def add(self, version: Version, *, stands: bool) -> None:
        self.all.append(version)
        if stands:
            self.standing = version


@dataclass
class Said:
    """All that was said of one text. Any person may be looked up."""

    by_person: dict[str, Versions] = field(default_factory=lambda: defaultdict(Versions))
    settlements: Versions = field(default_factory=Versions)


@dataclass(frozen=True)
class Withheld:
    """What a reviewer is told only after giving their own label."""

    score: int | None
    rationale: str | None
    failure_detail: str | None
    low: int | None  # the dataset's label
    high: int | None
    reasons: list[Reason]


def places(db: Database, evaluation: Evaluation, text_keys: Sequence[str]) -> dict[str, Place]:
    rows = db.rows(
        f"""SELECT DISTINCT ON (text_key) text_key, rubric, snapshot_id, case_id, item_id,
            passage_id, start_char, end_char
        FROM {_ITEMS} WHERE {_AMONG_KEYS}
        ORDER BY snapshot_id = $snapshot DESC, case_id, rank""",
        keys=list(text_keys),
        **_showing(evaluation),
    )
    return {row["text_key"]: Place(**row) for row in rows}


def person(db: Database, reviewer: str) -> str:
    """Names that differ only in letter case are one person's."""
    return str(db.value("SELECT lower($name)", name=reviewer))


def said(db: Database, dataset: str, text_keys: Sequence[str]) -> dict[str, Said]:
    """Any key may be looked up in the result."""
    found = defaultdict[str, Said](Said)
    for row in db.rows(
        f"""SELECT text_key, {PERSON} AS person, standing, label_id, low, high, note, reviewer,
            source, kind, sheet_exported_at, sheet_saved_at, created_at
        FROM internal.labels JOIN (
            SELECT label_id, standing FROM all_labels WHERE dataset = $dataset AND {_AMONG_KEYS})
        USING (label_id)
        WHERE {_OF_REVIEW}
        ORDER BY created_at, label_id DESC""",
        dataset=dataset,
        keys=list(text_keys),
    ):
        text, who, stands = found[row.pop("text_key")], row.pop("person"), row.pop("standing")
        version = Version(**row)
        if version.kind == SETTLEMENT:
            text.settlements.add(version, stands=stands)
        else:
            text.by_person[who].add(version, stands=stands)
    return found


def add(db: Database, evaluation: Evaluation, new: Iterable[tuple[Place, Version]]) -> None:
    rubrics, rows = rubrics_of(evaluation.version), []
    for place, version in new:
        grade = version.low if version.low == version.high else None
        level = rubrics[place.rubric].scale.level(grade).name if grade else None
        own = {"dataset": evaluation.dataset, "labelled_by": "people", "level": level}
        rows.append(asdict(place) | asdict(version) | own | {"created_at": now()})
    db.insert("labels", rows)


def labelled_by(
    db: Database, evaluation: Evaluation, reviewer: str, rubric: str | None
) -> list[str]:
    """The keys of the texts that this person has labelled, the latest first."""
    own = f"(FROM {OPINIONS} WHERE person = lower($reviewer))"
    return _latest_first(db, evaluation, rubric, own, reviewer=reviewer)


def settled(db: Database, evaluation: Evaluation, rubric: str | None) -> list[str]:
    """The keys of the texts that have a settlement, the latest first."""
    return _latest_first(db, evaluation, rubric, SETTLEMENTS)


def noted(
    db: Database, evaluation: Evaluation, author: str | None, rubric: str | None
) -> list[str]:
    """The keys of the texts that have a note, by anyone or by this person, the latest first.

    A person's note on their label replaces their earlier one. Every note on a settlement stays.
    """
    notes = f"""(
        FROM internal.labels
        WHERE dataset = $dataset AND {_OF_REVIEW} AND ($author IS NULL OR {PERSON} = lower($author))
        QUALIFY note <> '' AND (kind = '{SETTLEMENT}' OR row_number() OVER (
            PARTITION BY text_key, {PERSON}, kind ORDER BY created_at DESC, label_id) = 1))"""
    return _latest_first(db, evaluation, rubric, notes, author=author)


def _latest_first(
    db: Database, evaluation: Evaluation, rubric: str | None, labels: str, **values: object
) -> list[str]:
    rows = db.execute(
        f"""SELECT text_key FROM {labels} SEMI JOIN {_ITEMS} USING (text_key) WHERE {_OF_RUBRIC}
        GROUP BY text_key ORDER BY max(created_at) DESC, text_key""",
        rubric=rubric,
        **values,
        **_showing(evaluation),
    )
    return [text_key for (text_key,) in rows.fetchall()]


def disputed(db: Database, evaluation: Evaluation, rubric: str | None) -> list[str]:
    """The keys of the texts on which people disagree, unsettled, the furthest apart first."""
    rows = db.execute(
        f"""SELECT text_key FROM {OPINIONS} SEMI JOIN {_ITEMS} USING (text_key)
        WHERE {_OF_RUBRIC} AND text_key NOT IN (SELECT text_key FROM {SETTLEMENTS})
        GROUP BY text_key HAVING max(low) > min(high)
        ORDER BY max(low) - min(high) DESC, text_key""",
        rubric=rubric,
        **_showing(evaluation),
    )
    return [text_key for (text_key,) in rows.fetchall()]


def version_count(db: Database, dataset: str, rubric: str) -> int:
    """It grows with every change to a label, since no version is overwritten."""
    sql = "SELECT count(*) FROM internal.labels WHERE dataset = $dataset AND rubric = $rubric"
    return int(db.value(sql, dataset=dataset, rubric=rubric))


def withheld(db: Database, evaluation: Evaluation, text_key: str) -> Withheld | None:
    rows = db.rows(
        f"""SELECT score, rationale, failure_detail, low, high, ARRAY(
                SELECT DISTINCT reason FROM internal.review_queue
                WHERE evaluation_id = $id AND text_key = $key ORDER BY reason) AS reasons
        FROM {SCORES} WHERE text_key = $key ORDER BY case_id, rank LIMIT 1""",
        key=text_key,
        **values_of(evaluation),
    )
    return Withheld(**rows[0]) if rows else None


def evaluation_with(db: Database, text_keys: Sequence[str]) -> Evaluation | None:
    """The last evaluation that has the most of these texts, unless two datasets have them."""
    found = db.rows(
        f"""SELECT evaluation_id, dataset FROM internal.evaluations
        JOIN internal.scores USING (evaluation_id, snapshot_id)
        JOIN internal.items USING (snapshot_id, cut_id, case_id, item_id)
        WHERE {evaluations.COMPLETE} AND {_AMONG_KEYS}
        GROUP BY ALL ORDER BY count(DISTINCT text_key) DESC, max(created_at) DESC""",
        keys=list(text_keys),
    )
    if len({row["dataset"] for row in found}) != 1:
        return None
    return evaluations.get(db, found[0]["evaluation_id"])


def _showing(evaluation: Evaluation) -> dict[str, object]:
    cuts = [rubric.cut_id for rubric in rubrics_of(evaluation.version).values()]
    return {"cuts": cuts, "snapshot": evaluation.snapshot_id, "dataset": evaluation.dataset}
