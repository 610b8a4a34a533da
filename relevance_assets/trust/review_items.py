"""An item as a reviewer gets it: what its rubric's judge saw, and the name for its label."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, Self, get_args

from relevance_assets.domain.cases import Case, Turn
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.domain.keys import sheet_row_code
from relevance_assets.domain.review import ReviewSource
from relevance_assets.domain.scales import Scale
from relevance_assets.rubrics import Rubric, rubrics_of
from relevance_assets.warehouse import snapshots
from relevance_assets.warehouse.database import Database
from relevance_assets.warehouse.reviews import Place

_NAME = re.compile(r"([^/]+)/([^/]+)/(\w+)(?:/(\d{8}T\d{6}\.\d{6}))?")
_STAMP = "%Y%m%dT%H%M%S.%f"


class ItemName(NamedTuple):
    """Sheets hold these, so every form that was ever written stays readable.

    A reviewer sees it, and a flagged item is likely one that the judge graded low. So the source
    is written as a code that differs for every item. Early sheets spell it out.
    """

    evaluation_id: str
    text_key: str
    source: ReviewSource
    exported_at: datetime | None = None  # of a sheet. Early sheets have none

    @classmethod
    def parse(cls, text: str) -> Self | None:
        if not (found := _NAME.fullmatch(text)):
            return None
        try:
            stamp = datetime.strptime(found[4], _STAMP) if found[4] else None
        except ValueError:
            return None
        names = (cls(found[1], found[2], source, stamp) for source in get_args(ReviewSource))
        return next((name for name in names if found[3] in (name.source, name.code)), None)

    @property
    def code(self) -> str:
        return sheet_row_code(self.evaluation_id, self.text_key, self.source, self.exported_at)

    def __str__(self) -> str:
        stamp = f"/{self.exported_at:{_STAMP}}" if self.exported_at else ""
        return f"{self.evaluation_id}/{self.text_key}/{self.code}{stamp}"


@dataclass(frozen=True)
class Shown:
    """It holds nothing of the judge's, nor the dataset's label. What the judge lacked is None."""

    rubric: str
    case_id: str
    passage_id: str | None
    history: tuple[Turn, ...]
    query: str | None
    gold_answer: str | None
    answer: str | None
    context: list[str] | None
    # What is graded, which the fields above don't repeat: answer, gold_answer or passage.
    # It is blank where the rubric grades a whole case and shows no answer.
    subject: str
    before: str  # the rest of the text, around a sentence
    text: str
    after: str


def show(db: Database, evaluation: Evaluation, places: Iterable[Place]) -> dict[str, Shown]:
    """By text key."""
    rubrics, found = rubrics_of(evaluation.version), {}
    by_snapshot = defaultdict[str, list[Place]](list)
    for place in places:
        by_snapshot[place.snapshot_id].append(place)
    for snapshot_id, own in by_snapshot.items():
        loaded = snapshots.load(db, snapshot_id, {place.case_id for place in own})
        cases = {case.id: case for case in loaded}
        for place in own:
            rubric, prompt = rubrics[place.rubric], evaluation.version[place.rubric].prompt
            # A prompt under [judge] may show more than its rubric's own does.
            shows = rubric.shows | ({"gold_answer"} if "[GOLD_ANSWER]" in prompt else set())
            found[place.text_key] = _shown(rubric, shows, cases[place.case_id], place)
    return found


def _shown(rubric: Rubric, shows: frozenset[str], case: Case, place: Place) -> Shown:
    passages = {passage.id: passage.text for passage in case.passages or ()}
    texts = {
        name: getattr(case, name) if name in shows else None
        for name in ("query", "gold_answer", "answer")
    }
    context = list(passages.values()) if "passages" in shows else None
    if place.passage_id is not None:
        subject, whole, context = "passage", passages[place.passage_id], None
    else:
        subject = rubric.unit.field or ("answer" if "answer" in shows else "")
        whole = texts.get(subject) or ""
        if subject:
            texts[subject] = None
    start, end = place.start_char or 0, place.end_char or len(whole)
    return Shown(
        rubric=rubric.name,
        case_id=case.id,
        passage_id=place.passage_id,
        history=case.history,
        context=context,
        subject=subject,
        before=whole[:start],
        text=whole[start:end],
        after=whole[end:],
        **texts,
    )


def label_text(scale: Scale, low: int, high: int) -> str:
    first, last = scale.level(low).name, scale.level(high).name
    return first if low == high else f"{first} to {last}"
