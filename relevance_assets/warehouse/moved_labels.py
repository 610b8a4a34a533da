"""Labels of sentences follow their text, when a release cuts that text in other places."""

import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence

from relevance_assets.domain.cases import Case
from relevance_assets.domain.evaluations import now
from relevance_assets.rubrics import Item, Rubric
from relevance_assets.rubrics.labels import labels_of, overlaps
from relevance_assets.text.sentences import Span
from relevance_assets.warehouse import items, snapshots
from relevance_assets.warehouse.database import Database, Row

_WITHOUT_A_SENTENCE = """
    FROM internal.labels SEMI JOIN (
        FROM all_labels WHERE dataset = $dataset AND rubric = $rubric AND standing) USING (label_id)
    WHERE start_char IS NOT NULL
        AND text_key NOT IN (SELECT text_key FROM internal.items WHERE cut_id = $cut)"""


def move(db: Database, dataset: str, rubric: Rubric) -> None:
    """Each such label is stored for the sentences that now hold its words, and then withdrawn."""
    values = {"dataset": dataset, "rubric": rubric.name, "cut": rubric.cut_id}
    for row in db.rows(f"SELECT DISTINCT snapshot_id {_WITHOUT_A_SENTENCE}", **values):
        items.save(db, row["snapshot_id"], [rubric])
    places = defaultdict[str, defaultdict[str, list[Row]]](lambda: defaultdict(list))
    for label in db.rows(f"{_WITHOUT_A_SENTENCE} ORDER BY low DESC, created_at", **values):
        places[label["snapshot_id"]][label["case_id"]].append(label)
    rows = [
        {**row, "label_id": str(uuid.uuid4())}
        for snapshot_id, by_case in places.items()
        for case in snapshots.load(db, snapshot_id, by_case)
        for row in _moved(rubric, case, by_case[case.id])
    ]
    db.insert("labels", rows)


def _moved(rubric: Rubric, case: Case, labels: Sequence[Row]) -> Iterator[Row]:
    """`labels` has the worst last, since a sentence takes each person's worst that overlaps it."""
    today = list(rubric.items(case))
    sentences = list(zip(today, rubric.text_keys(today), labels_of(rubric, today), strict=True))
    copies: dict[tuple[object, ...], Row] = {}
    for label in labels:
        span = Span(label["start_char"], label["end_char"])
        is_from_file = label["source"] == "dataset"
        if rubric.text_keys([Item(rubric.name, case, "", span=span)]) != [label["text_key"]]:
            continue  # the rubric has changed, and the label no longer answers its question
        is_objection, reviewer = label["source"] == "objection", label["reviewer"] or ""
        author = is_from_file, is_objection, label["kind"], reviewer.lower()
        has_moved = False
        for item, key, in_file in sentences:
            # A file says exactly which words it means.
            if item.span and overlaps(rubric, span, item) and (in_file or not is_from_file):
                place = {"item_id": item.id, "start_char": item.span[0], "end_char": item.span[1]}
                copies[key, author], has_moved = {**label, **place, "text_key": key}, True
        if has_moved:
            yield {**label, "low": None, "high": None, "level": None, "created_at": now()}
    yield from copies.values()
