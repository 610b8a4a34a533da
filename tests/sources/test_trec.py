import pytest

from relevance_assets import sources
from relevance_assets.config.datasets import DatasetConfig
from relevance_assets.domain.cases import Case, Passage

RUN = "q1 Q0 d2 0 1.5 bm25\nq1 Q0 d1 0 9.5 bm25\nq1 Q0 d3 0 0.5 bm25\n"
PARTS = {"queries": "queries.tsv", "corpus": "corpus.jsonl", "qrels": "qrels/dev.tsv"}


@pytest.fixture(autouse=True)
def collection(tmp_path):
    (tmp_path / "qrels").mkdir()
    files = {
        "queries.tsv": "q1\tFirst?\nq2\tSecond?\nq3\tOf another split?\n",
        "queries.jsonl": '{"_id": "q1", "text": "First?"}\n{"_id": "q2", "text": "Second?"}',
        "corpus.jsonl": '{"_id": "d1", "title": "T", "text": "one"}\n{"_id": "d2", "text": "two"}',
        "qrels/dev.tsv": "query-id\tcorpus-id\tscore\nq1\td1\t1\nq2\td2\t0\n",
    }
    for name, content in files.items():
        (tmp_path / name).write_text(content)


def test_a_run_joins_by_id_and_a_query_that_it_lacks_does_not_vanish(read):
    reading = read("run", RUN, **PARTS, depth=2, grades={"0": "1-3", "1": 5})
    top = (Passage("d1", "T\none", (5, 5), 9.5), Passage("d2", "two", None, 1.5))
    assert [(case.id, case.query, case.passages) for case in reading.cases] == [
        ("q1", "First?", top),
        ("q2", "Second?", ()),
    ]


@pytest.mark.wording
def test_a_bare_run_shows_the_config_that_it_needs(refusal):
    assert 'path = "bm25.txt"\n  queries = ' in refusal("bm25.txt", RUN)
    assert "these are qrels" in refusal("qrels/dev.tsv")


def test_an_unmapped_value_or_an_absent_text_is_refused(refusal):
    said = refusal("run", RUN, **PARTS, depth=2, grades={"1": 5})
    assert "dev.tsv, line 3" in said
    said = refusal("run", RUN, **PARTS)
    assert "corpus.jsonl" in said and "d3" in said


def test_a_beir_folder_reads_bare_but_its_values_are_not_taken_for_grades(tmp_path, read):
    reading = read(".")
    passages = (Passage("d1", "T\none"),)
    assert reading.cases[0] == Case("q1", "First?", passages=passages, evidence_ids=("d1",))
    assert "grades" in reading.warnings[0]
    watched = sources.sources(DatasetConfig(path="."), tmp_path)
    assert [path.name for path in watched] == ["queries.jsonl", "corpus.jsonl", "dev.tsv"]


def test_a_run_serves_as_outputs_for_a_beir_folder(tmp_path, read):
    (tmp_path / "run").write_text(RUN)
    config = DatasetConfig(path=".", depth=1)
    first, second = sources.with_outputs(read(".").cases, tmp_path / "run", config, tmp_path).cases
    assert (first.query, first.passages[0].score) == ("First?", 9.5)
    assert second.missing


def test_empty_qrels_are_not_taken_for_no_labels(tmp_path, refusal):
    (tmp_path / "qrels/dev.tsv").write_text("")
    assert "dev.tsv" in refusal("run", RUN, **PARTS)


@pytest.mark.wording
def test_each_fault_of_a_collection_is_explained(tmp_path, read, refusal):
    unmapped = refusal("run", RUN, **PARTS, depth=2, grades={"1": 5})
    assert "the dataset's grades have no entry for 0" in unmapped
    assert "lacks 1 of the 3 passages needed: d3" in refusal("run", RUN, **PARTS)
    assert "not labels until mapped" in read(".").warnings[0]
    (tmp_path / "qrels/dev.tsv").write_text("")
    assert "holds no judgments" in refusal("run", RUN, **PARTS)
