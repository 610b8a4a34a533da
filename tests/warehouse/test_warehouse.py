import duckdb
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from relevance_assets.domain.cases import Case, Label, Passage
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.warehouse import schema, snapshots
from relevance_assets.warehouse.database import opened
from relevance_assets.warehouse.schema import column_types, migrate
from relevance_assets.warehouse.tables import tables
from relevance_assets.warehouse.warehouse import Warehouse

texts = st.text(st.characters(codec="utf-8"), max_size=8)
labels = st.none() | st.builds(Label, st.integers(1, 3), st.integers(3, 5))
numbers = st.floats(allow_nan=False, allow_infinity=False)
passages = st.builds(Passage, texts, texts, labels, st.none() | numbers)
cases = st.builds(
    Case,
    id=texts,
    query=texts,
    gold_answer=st.none() | texts,
    answer=st.none() | texts,
    answer_label=labels,
    passages=st.none() | st.lists(passages, max_size=3).map(tuple),
    tags=st.dictionaries(texts, texts, max_size=2),
    signals=st.dictionaries(texts, numbers, max_size=2),
    split=st.none() | texts,
)


@pytest.fixture(scope="module")
def memory():
    with opened(":memory:") as db:
        migrate(db, "memory")
        yield db


@given(st.lists(cases, min_size=1, max_size=3, unique_by=lambda case: case.id))
def test_a_snapshot_reads_back_as_it_was_saved(memory, given_cases):
    assert snapshots.load(memory, snapshots.save(memory, given_cases)) == given_cases


def test_every_public_column_is_described_and_derives_from_columns_that_exist(memory):
    types = column_types()
    for name, table in tables().items():
        assert [column.name for column in table.columns] == list(types[name])
        for source, column in (pair for one in table.columns for pair in one.sources):
            assert column in types[source]
    bare = "FROM duckdb_columns() WHERE schema_name = 'main' AND NOT internal AND comment IS NULL"
    assert memory.rows(bare) == []


def pin(store, name):
    with store.open() as db:
        db.execute(
            "INSERT INTO internal.baselines VALUES ($n, $n, now()::TIMESTAMP, '', true)", n=name
        )


def test_a_warehouse_from_a_newer_version_is_refused_untouched(tmp_path):
    store = Warehouse(tmp_path)
    with store.open() as db:
        db.execute("UPDATE internal.format SET version = version + 1")
    before = store.path.read_bytes()
    with pytest.raises(RelevanceError, match=store.path.name), store.open():
        pass
    assert store.path.read_bytes() == before


@pytest.mark.wording
def test_the_refusal_of_a_newer_warehouse_says_to_upgrade():
    with opened(":memory:") as db:
        db.execute("CREATE SCHEMA internal")
        db.execute("CREATE TABLE internal.format AS SELECT 999 AS version, '' AS views")
        with pytest.raises(RelevanceError, match="upgrade relevance-assets"):
            migrate(db, "memory")


def test_an_older_warehouse_is_migrated_whole_or_not_at_all(tmp_path, monkeypatch):
    store, later = Warehouse(tmp_path), tmp_path / "999.sql"
    pin(store, "kept")
    monkeypatch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, later])
    later.write_text("DELETE FROM internal.baselines; SELECT error('halfway')")
    with pytest.raises(duckdb.Error, match="halfway"), store.open():
        pass
    later.write_text("ALTER TABLE internal.baselines ADD COLUMN extra INTEGER DEFAULT 7")
    with store.open() as db:
        assert db.rows("SELECT dataset, extra FROM internal.baselines") == [
            {"dataset": "kept", "extra": 7}
        ]


def test_inserted_batches_are_freed_before_the_commit(tmp_path):
    with Warehouse(tmp_path).open() as db:
        before = pa.total_allocated_bytes()
        snapshots.save_texts(db, (f"{n:01000}" for n in range(1000)))
        assert pa.total_allocated_bytes() - before < 100_000
        assert db.value("SELECT count(*) FROM internal.texts") == 1000


def test_the_published_tables_have_the_documented_types(tmp_path):
    with Warehouse(tmp_path).analyst() as public:
        for name, types in column_types().items():
            described = public.execute(f"DESCRIBE {name}").fetchall()
            assert {row[0]: row[1] for row in described} == types


def test_a_nested_opening_joins_the_transaction_around_it(tmp_path):
    with pytest.raises(KeyError), Warehouse(tmp_path).open():
        with Warehouse(tmp_path).open() as inner:
            inner.insert("texts", [{"text_id": "a", "text": "A"}])
        raise KeyError
    with Warehouse(tmp_path).open() as db:
        assert db.rows("FROM internal.texts") == []
