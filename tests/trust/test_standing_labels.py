"""Which of a text's labels stands."""

import itertools
from datetime import datetime, timedelta

import pytest

from relevance_assets.rubrics import BUILT_IN
from relevance_assets.trust.labels import labelled_cases, read_labels
from relevance_assets.warehouse import labels, reviews
from relevance_assets.warehouse.database import opened
from relevance_assets.warehouse.schema import MIGRATIONS, migrate
from tests.support.labelled import answers, stored, with_labels
from tests.support.project import case

FILE, BY_A_MODEL = {"source": "dataset"}, {"source": "dataset", "labelled_by": "model"}
FLAGGED, SETTLES = {"source": "flagged"}, {"kind": "settlement"}


@pytest.fixture(scope="module")
def db():
    with opened(":memory:") as made:
        migrate(made, "memory")
        yield made


def store(db, dataset, text_key, said):
    """`said` holds a reviewer, a grade and perhaps other columns for each save, in order."""
    rows = [
        {"label_id": f"{dataset} {text_key} {second}", "dataset": dataset, "text_key": text_key}
        | {"rubric": "answer", "snapshot_id": "s", "case_id": "c", "low": grade, "high": grade}
        | {"source": "audit", "labelled_by": "people", "reviewer": reviewer}
        | {"created_at": datetime(2025, 1, 1) + timedelta(seconds=second)}
        | (more[0] if more else {})
        for second, (reviewer, grade, *more) in enumerate(said)
    ]
    db.insert("labels", rows)


def current(db, dataset):
    found = labels.current(db, dataset)
    return list(zip(found.text_key, found.low, found.picked, strict=True))


@pytest.mark.parametrize(
    ("said", "expected"),
    [({"ann": 1, "bob": 4, "cy": 5}, {"0": 4, "1": 4}), ({"ann": 2, "bob": 5}, {"0": 2, "1": 5})],
)
def test_the_consensus_is_the_middle_label_whatever_the_order_of_saving(db, said, expected):
    for number, order in enumerate(itertools.permutations(said.items())):
        for lot in expected:
            store(db, str(said), f"{lot}-{number}", order)
    assert {(key[0], low) for key, low, _ in current(db, str(said))} == set(expected.items())


HISTORIES = {
    "review corrects the file": ([(None, 2, FILE), ("ann", 4, FLAGGED)], 4, False),
    "a hard item": ([(None, 2, BY_A_MODEL), ("ann", 4, FLAGGED)], 4, True),
    "a hard item that the audit asked for": ([("ann", 4, FLAGGED), ("bob", 4)], 4, False),
    "a withdrawn review": ([(None, 2, FILE), ("ann", 4), ("ANN", None)], 2, False),
    "a settlement": ([("ann", 1), ("cy", 3, SETTLES), ("bob", 5)], 3, False),
    "people correct a review": ([(None, 2, FILE), ("ann", 4), (None, 3, FILE)], 3, False),
    "a model does not": ([("ann", 4), (None, 3, BY_A_MODEL)], 4, False),
    "nor does a case's new id": (
        [(None, 2, FILE), ("ann", 4), (None, 2, FILE | {"case_id": "new"})],
        4,
        False,
    ),
    "and that undoes no correction": (
        [("ann", 4), (None, 2, FILE), (None, 2, FILE | {"case_id": "new"})],
        2,
        False,
    ),
}


@pytest.mark.parametrize("name", HISTORIES)
def test_a_text_has_one_label(db, name):
    said, label, picked = HISTORIES[name]
    store(db, name, "text", said)
    assert current(db, name) == [("text", label, picked)]


def test_the_review_page_shows_the_labels_that_the_table_has_as_standing(db):
    said = [("ann", 1), ("ANN", 2), ("bob", 5), ("bob", None), ("cy", 3, SETTLES)]
    store(db, "page", "text", said)
    text = reviews.said(db, "page", ["text"])["text"]
    assert {name: own.label for name, own in text.by_person.items()} == {"ann": (2, 2), "bob": None}
    assert (text.settlements.standing.reviewer, text.settlements.label) == ("cy", (3, 3))
    standing = "SELECT reviewer, label_low FROM all_labels WHERE dataset = 'page' AND standing"
    assert sorted(db.execute(standing).fetchall()) == [("ANN", 2), ("cy", 3)]


def test_an_old_store_gets_replaced_labels_back_but_not_those_that_were_undone():
    with opened(":memory:") as db:
        db.execute("CREATE SCHEMA internal")
        for migration in MIGRATIONS[:2]:
            db.execute(migration.read_text())
        db.execute("CREATE TABLE internal.format AS SELECT 2 AS version, '' AS views")
        store(db, "d", "replaced", [("ann", 2), ("bob", 4)])
        store(db, "d", "undone", [("ann", 2), ("bob", 4), ("ann", 2)])
        store(db, "d", "withdrawn", [("ann", 2), ("ann", None), ("bob", 4), ("ann", None)])
        migrate(db, "memory")
        found = db.execute("SELECT text_key, reviewer FROM all_labels WHERE standing ORDER BY ALL")
        assert found.fetchall() == [("replaced", "ann"), ("replaced", "bob"), ("undone", "ann")]
        pairs = labels.pairs_of_people(db, "d", "answer")
        assert pairs[["first_low", "second_low"]].to_numpy().tolist() == [[2, 4]]


def read(workspace, cases):
    workspace.write(cases)
    read_labels(workspace.project, "support")


def test_each_version_of_a_files_label_is_kept(workspace):
    for label in (2, 2, [4, 5], None):
        read(workspace, answers([5], [label]))
    versions = "SELECT label_low, label_high, current FROM labels ORDER BY created_at"
    assert stored(workspace, versions) == [(2, 2, False), (4, 5, False), (None, None, False)]


def test_a_label_that_stays_while_its_text_changes_is_not_counted_twice(workspace):
    for version in ("", "2"):
        read(workspace, answers([2, 3], [2, 3], version=version))
    found = stored(workspace, "SELECT case_id FROM labels WHERE current ORDER BY ALL")
    assert found == [("q0",), ("q1",)]


def test_only_labelled_text_is_kept_for_a_new_judge(workspace):
    read(workspace, [with_labels(case("a", 5, 5, 4, 3), None, 4, None), case("b", 5, 5)])
    with workspace.project.warehouse.open() as db:
        (kept,) = labelled_cases(db, BUILT_IN["passage"], labels.current(db, "support"))
    assert [passage.id for passage in kept.passages] == ["d2"]
