"""Files that have a plausible wrong reading."""

import openpyxl
import pytest

from relevance_assets.domain.cases import Label
from tests.support.wrapping import table

ROWS = "query,passage,rank\n"


@pytest.mark.wording
@pytest.mark.parametrize(
    ("name", "content", "doubt"),
    [
        ("a.jsonl", '{"query": "q", "answer": "a"}\n{"query": "r"}', "line 2: the answer is left"),
        ("a.csv", "query,document,chunk\nq,a.pdf,text\n", "chunk was read as passage, not doc"),
        ("a.csv", "query,chunk,Text\nq,7,text\n", "chunk was read as passage, not Text"),
        ("a.csv", "id,query,passage\n1,q,x\n2,q,y\n", "each row has its own id"),
        ("a.csv", ROWS + "q,w,1\nq,x,2\nq,y,1\nq,z,2\n", "row 2: this case's passages share ranks"),
        ("a.tsv", 'query\tanswer\nq\t"Back\nr\tIt is 15"\ns\tBob\n', "row 2: a cell that starts"),
    ],
)
def test_a_doubtful_reading_draws_a_warning(read, name, content, doubt):
    (warning,) = read(name, content).warnings
    assert doubt in warning


def test_their_clean_twins_draw_none(read):
    assert not read("a.csv", "id,query,passage,rank\n1,q,x,1\n1,q,y,2\n2,q,x,1\n").warnings
    assert not read("a.tsv", 'query\tanswer\nq\t"Two\nlines"\n').warnings


@pytest.mark.wording
@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.jsonl", '{"query": "q", "contexts": [12, 45]}', "12 is a number"),
        ("a.jsonl", '{"query": "q", "contexts": [["text", 0.9]]}', "0.9 is a number"),
        ("a.csv", "query;signals.n\nq;1.234\nr;12,5\n", "1.234 could be 1234"),
        ("a.csv", "Frage;Typ\nWie?;Question\nWo?;Other\n", "there are Frage, Typ"),
    ],
)
def test_an_ambiguous_file_is_refused(refusal, name, content, cause):
    assert cause in refusal(name, content)


def test_a_mapping_that_cannot_apply_is_an_error(refusal):
    found = refusal("a.csv", "query,passages,Useful\nq,x,1\n", columns={"passage_label": "Useful"})
    assert "columns.passage_label" in found


def test_not_applicable_is_no_label_on_any_scale(read):
    own = {"columns": {"passage_label": "Useful"}, "grades": {"1": 5}}
    (case,) = read("a.csv", "query,passage,Useful\nq,x,1\nq,y,N/A\n", **own).cases
    assert [passage.label for passage in case.passages] == [Label(5, 5), None]


def save(path, rows, *merged):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(path)


def test_merged_cells_hold_for_each_of_their_rows(read, tmp_path):
    rows = [["query", "answer", "split"], ["q", "a", "holdout"], ["r"], ["s", "b"], [], ["t"]]
    save(tmp_path / "a.xlsx", rows, "B2:B3", "C2:C3", "A4:A5", "B4:B5")
    assert [(case.query, case.answer, case.split) for case in read("a.xlsx").cases] == [
        ("q", "a", "holdout"),
        ("r", "a", "holdout"),
        ("s", "b", None),
        ("t", "", None),
    ]


def test_a_signal_whose_formula_has_no_result_is_an_error(refusal, tmp_path):
    save(tmp_path / "a.xlsx", [["query", "signals.n"], ["q", "=1+1"]])
    assert "row 2, column signals.n" in refusal("a.xlsx")


@pytest.mark.parametrize(
    "text", ['{"order": 7, "items": ["day pass", "bike ticket"]}', '{"order": 7, "items": []}']
)
def test_a_record_is_one_passage_and_data_is_one_answer(read, text):
    rows = '[{"name": "Ann", "value": "120"}]'
    [case] = read("a.csv", table(["question", "response", "context"], ["q", rows, text])).cases
    assert (case.answer, [passage.text for passage in case.passages]) == (rows, [text])


def test_a_file_about_tracing_is_no_trace(read):
    [case] = read("a.csv", 'question, answer\nWhat is a span_id?, "An id, in hex"\n').cases
    assert case.answer == "An id, in hex"
