"""A case's labels, put on the items of a rubric."""

from collections.abc import Sequence

from relevance_assets.domain.cases import Case, Label, NamedLabel
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.rubrics.rubric import Rubric
from relevance_assets.rubrics.units import Item
from relevance_assets.text.sentences import Span, without_citations


def labels_of(rubric: Rubric, items: Sequence[Item]) -> list[Label | None]:
    """For one case's items. A sentence takes the worst label that overlaps it."""
    if not items:
        return []
    case = items[0].case
    of_case = _graded(rubric, case, case.labels, None)
    found: list[Label | None] = []
    for item in items:
        grades = [grade for label, grade in of_case if _is_for(rubric, label, item)]
        if item.passage:
            grades = [grade for _, grade in _graded(rubric, case, item.passage.labels, item)]
        own = rubric.field_label(item) if rubric.field_label else None
        found.append(own or (Label(min(grades), min(grades)) if grades else None))
    # One label for a whole text says nothing of each sentence, unless all are good or there is one.
    whole = [grade for label, grade in of_case if label.start is None]
    if len(items) > 1 and whole and min(whole) < len(rubric.scale.levels):
        raise RelevanceError(
            f"case {case.id}, labels.{rubric.name}: the text has {len(items)} sentences, so say "
            'which are meant: [{"start": 0, "end": 57, "label": "…"}].'
        )
    return found


def overlaps(rubric: Rubric, span: Span, item: Item) -> bool:
    """Whether a span holds any of a sentence's words, not counting the citations after them."""
    if item.span is None or not (span.start < item.span.end and item.span.start < span.end):
        return False
    sentence = getattr(item.case, rubric.unit.field or "")[slice(*item.span)]
    return span.start < item.span.start + len(without_citations(sentence))


def _is_for(rubric: Rubric, label: NamedLabel, item: Item) -> bool:
    if label.start is None or label.end is None or item.span is None:
        return True
    return overlaps(rubric, Span(label.start, label.end), item)


def _graded(
    rubric: Rubric, case: Case, labels: Sequence[NamedLabel], on: Item | None
) -> list[tuple[NamedLabel, int]]:
    graded = []
    for label in (label for label in labels if label.rubric == rubric.name):
        where = f"case {case.id}{f', passage {on.id}' if on else ''}, labels.{rubric.name}"
        if (grade := rubric.scale.grade_of(label.level)) is None:
            levels = ", ".join(rubric.scale.names)
            raise RelevanceError(
                f"{where}: {label.level[:40]!r} is not a level. Use one of: {levels}."
            )
        if rubric.unit.field == "passages" and on is None:
            raise RelevanceError(f"{where}: this rubric grades passages. Put `labels` on each.")
        text = getattr(case, rubric.unit.field or "") if rubric.unit.is_sentence else None
        if label.start is not None and text is not None and label.start >= len(text):
            raise RelevanceError(
                f"{where}: it starts at {label.start:,}, past the end of the text ({len(text):,})."
            )
        graded.append((label, grade))
    return graded
