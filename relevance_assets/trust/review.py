"""Review: hand items to a person, and keep the labels that come back."""

import getpass
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Literal

from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.domain.review import Reason, ReviewSource
from relevance_assets.domain.scales import Scale
from relevance_assets.rubrics import rubrics_of
from relevance_assets.sources.reading import brief
from relevance_assets.trust.review_items import ItemName, Shown, label_text, show
from relevance_assets.warehouse import evaluations, review_queue, reviews
from relevance_assets.warehouse.database import Database
from relevance_assets.warehouse.review_queue import Asker, Queued
from relevance_assets.warehouse.reviews import SETTLEMENT, Place, Said, Version, Versions

BATCH = 12  # items that a page holds at once
HELD_FOR = timedelta(minutes=10)  # after a page last asked, its items go to others

# To correct is to change one's own label, and to resettle is to change anyone's settlement.
Task = Literal["label", "correct", "notes", "settle", "resettle"]
SETTLING: tuple[Task, ...] = ("settle", "resettle")  # for leads alone


class Refused(RelevanceError):
    """A change that would be refused again, unlike one that met a full disk."""


@dataclass(frozen=True)
class Opinion:
    reviewer: str
    label: str | None  # None for a note alone
    note: str | None


@dataclass(frozen=True)
class Offered:
    item: str
    text_key: str
    shown: Shown
    own: str | None  # the reviewer's own label
    note: str | None  # and note
    opinions: list[Opinion]  # to read, apart from the settlement that stands
    settlement: Opinion | None


@dataclass(frozen=True)
class Revealed:
    """What a reviewer learns by giving a label."""

    grade: int | None
    rationale: str | None
    expected: str | None  # the dataset's label
    reasons: list[Reason]


def login() -> str:
    """Whose labels they are, when nobody says."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unnamed"


def offer(
    db: Database,
    evaluation: Evaluation,
    reviewer: str,
    task: Task,
    queued: Sequence[Queued],
    *,
    is_lead: bool = False,
) -> list[Offered]:
    """Only a lead sees what others said, and never where they give or change their own label.

    A label that was made to match another's would overstate how well people agree.
    """
    keys, rubrics = [one.text_key for one in queued], rubrics_of(evaluation.version)
    shown = show(db, evaluation, reviews.places(db, evaluation, keys).values())
    said, person = reviews.said(db, evaluation.dataset, keys), reviews.person(db, reviewer)
    offered = []
    for key, source in queued:
        scale, text = rubrics[shown[key].rubric].scale, said[key]
        opinions, settlement = list[Opinion](), None
        if task not in ("label", "correct"):
            opinions = _opinions(scale, text)
            if is_lead and text.settlements.standing:
                settlement = _opinion(scale, text.settlements.standing)
                if (repeated := replace(settlement, label=None)) in opinions:
                    opinions.remove(repeated)
            if not is_lead:
                opinions = [one for one in opinions if reviews.person(db, one.reviewer) == person]
        own = text.by_person[person]
        offered.append(
            Offered(
                item=str(ItemName(evaluation.evaluation_id, key, source)),
                text_key=key,
                shown=shown[key],
                own=label_text(scale, *own.label) if own.label else None,
                note=own.note,
                opinions=opinions,
                settlement=settlement,
            )
        )
    return offered


def next_items(db: Database, evaluation: Evaluation, asker: Asker) -> list[Offered]:
    """They are kept from other people for a while."""
    queued = review_queue.claim_for_page(db, evaluation, asker, BATCH, HELD_FOR)
    return offer(db, evaluation, asker.reviewer, "label", queued)


def _opinions(scale: Scale, said: Said) -> list[Opinion]:
    """Each person's label and note, and then every note that came with a settlement."""
    latest = (versions.latest for versions in said.by_person.values())
    labels = [_opinion(scale, one) for one in latest if one and (one.label or one.note)]
    notes = [
        Opinion(one.reviewer or "", None, one.note) for one in said.settlements.all if one.note
    ]
    return list(dict.fromkeys(labels + notes))


def _opinion(scale: Scale, version: Version) -> Opinion:
    label = label_text(scale, *version.label) if version.label else None
    return Opinion(version.reviewer or "", label, version.note)


def require_grade(scale: Scale, grade: int) -> None:
    if grade not in scale.grades:
        raise Refused(f"This rubric has {len(scale.levels)} levels, not {grade}.")


def new_source(name: ItemName, versions: Versions) -> ReviewSource:
    """Once the audit has asked for a text, it stays a part of the random sample."""
    return "audit" if versions.latest and versions.latest.source == "audit" else name.source


@dataclass(frozen=True)
class ItemReview:
    """One person's work on one item. Doing a thing twice is harmless, so a page may retry."""

    db: Database
    evaluation: Evaluation
    name: ItemName
    place: Place
    reviewer: str
    person: str
    is_lead: bool
    said: Said

    @classmethod
    def of(cls, db: Database, item: str, reviewer: str, *, is_lead: bool) -> "ItemReview":
        unknown = Refused(f"{brief(item)} is not an item of this project's evaluations.")
        if (name := ItemName.parse(item)) is None:
            raise unknown
        key = name.text_key
        evaluation = evaluations.stored(db, name.evaluation_id) or reviews.evaluation_with(
            db, [key]
        )
        if not evaluation or not (place := reviews.places(db, evaluation, [key]).get(key)):
            raise unknown
        said = reviews.said(db, evaluation.dataset, [key])[key]
        person = reviews.person(db, reviewer)
        return cls(db, evaluation, name, place, reviewer, person, is_lead, said)

    @property
    def own(self) -> Versions:
        return self.said.by_person[self.person]

    @property
    def scale(self) -> Scale:
        return rubrics_of(self.evaluation.version)[self.place.rubric].scale

    def label(self, change_id: str, task: Task, grade: int, note: str | None) -> Revealed:
        require_grade(self.scale, grade)
        label_id = self._id("label", change_id)
        if self._versions_with(label_id):
            return self._revealed()
        version = replace(self._blank(), label_id=label_id, low=grade, high=grade)
        if task in SETTLING:
            self._check_settlement(task, version)
            # The page's field starts with the note on one's own label, which stays there.
            self._add(replace(version, kind=SETTLEMENT), None if note == self.own.note else note)
            return self._revealed()
        if task != "correct" and (standing := self.own.standing):
            if standing.label != version.label:
                raise Refused(
                    f"You had labelled it {_opinion(self.scale, standing).label} in a sheet or on "
                    "another page. To change that, go to Your labels."
                )
            note = note or standing.note
        self._add(version, note)
        return self._revealed()

    def note(self, change_id: str, note: str | None) -> None:
        """A note with no new grade, as on an item or a disagreement that is skipped."""
        if not self._versions_with(label_id := self._id("note", change_id)):
            self._add(replace(self.own.latest or self._blank(), label_id=label_id), note)

    def undo(self, change_id: str) -> None:
        """Put back the grade from before that label or settlement. Its note is kept."""
        label_id, undo_id = self._id("label", change_id), self._id("undo", change_id)
        if self._versions_with(undo_id):
            return
        if not (versions := self._versions_with(label_id)):
            raise Refused("That label is not among yours.")
        place = [version.label_id for version in versions.all].index(label_id)
        undone, latest = versions.all[place], versions.all[-1]
        before = versions.all[place - 1] if place else replace(undone, low=None, high=None)
        if undone.kind == SETTLEMENT:
            self._check_lead()
            if (latest.label, latest.reviewer) != (undone.label, undone.reviewer):
                raise Refused("That settlement has been changed since. Go to Settled.")
            note = before.note  # `before` may be another person's
        elif latest.label != undone.label:
            raise Refused("That label has been changed since. Go to Your labels.")
        else:
            note = latest.note or before.note
        restored = replace(before, label_id=undo_id, sheet_exported_at=None, sheet_saved_at=None)
        self._add(restored, note)

    def _check_lead(self) -> None:
        if not self.is_lead:
            raise Refused("Only a lead can settle an item, and your link is for labelling.")

    def _check_settlement(self, task: Task, new: Version) -> None:
        self._check_lead()
        standing = self.said.settlements.standing
        if standing and task == "settle" and standing.label != new.label:
            other = _opinion(self.scale, standing)
            raise Refused(f"{other.reviewer} has settled it as {other.label} meanwhile.")
        others = (each for each in self.said.by_person.values() if each is not self.own)
        if not standing and not any(each.standing for each in others):
            raise Refused("There is nothing to settle: nobody else has labelled it.")

    def _id(self, action: str, change_id: str) -> str:
        """A page chooses `change_id`, so that alone must not be able to name any other row."""
        parts = action, change_id, self.evaluation.dataset, self.place.text_key, self.person
        return str(uuid.uuid5(uuid.NAMESPACE_OID, repr(parts)))

    def _versions_with(self, label_id: str) -> Versions | None:
        """This person's labels, or the settlements: whichever holds it."""
        for versions in (self.own, self.said.settlements):
            if any(version.label_id == label_id for version in versions.all):
                return versions
        return None

    def _blank(self) -> Version:
        source = new_source(self.name, self.own)
        return Version(
            label_id="", low=None, high=None, note=None, reviewer=self.reviewer, source=source
        )

    def _add(self, version: Version, note: str | None) -> None:
        reviews.add(self.db, self.evaluation, [(self.place, replace(version, note=note))])

    def _revealed(self) -> Revealed:
        withheld = reviews.withheld(self.db, self.evaluation, self.place.text_key)
        if withheld is None:
            return Revealed(None, "This text is from an earlier evaluation.", None, [])
        low, high = withheld.low, withheld.high
        expected = label_text(self.scale, low, high) if low and high else None
        rationale = withheld.rationale or withheld.failure_detail
        return Revealed(withheld.score, rationale, expected, withheld.reasons)
