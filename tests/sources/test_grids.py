import datetime

import openpyxl
import pytest

from relevance_assets.domain.cases import Case, Label


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)


def test_a_spreadsheets_csv_gives_the_clean_result(read):
    content = (
        "\ufeffGolden set, March;;;\r\n\r\n ID ;QUERY;Answer;Answer Label;signals.fact;\r\n"
        '007;Où?;"N/A\r\nNone";4,0;0,5;\r\n;;;;\r\n008;Why?;;4-5;;\r\n'
    )
    assert read("a.csv", content).cases == [
        Case("007", "Où?", answer="N/A\nNone", answer_label=Label(4, 4), signals={"fact": 0.5}),
        Case("008", "Why?", answer="", answer_label=Label(4, 5)),
    ]


def test_a_wholly_empty_column_means_that_there_are_no_answers(read):
    assert read("a.csv", "id,query,answer,context\n1,q,,\n").cases == [Case("1", "q")]
    assert read("a.jsonl", '{"query": "q", "answer": ""}').cases[0].answer == ""


@pytest.mark.wording
@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "query,answer\nq,a, and more\n", "row 2: it has 3 cells, and the header 2"),
        ("a.csv", 'query,answer\nq,"a\nr,b\n', "row 2 has a stray or unclosed quote"),
        ("a.csv", "query,query\nq,r\n", "query more than once"),
        ("a.csv", 'query,signals.n\nq,"1,234"\n', "could be 1234 or 1.234"),
        ("a.csv", "query\ncafé".encode("cp1252"), "not text in UTF-8"),
        ("a.csv", "frage;antwort\nq;a\n", "no column holds the query; there are frage, antwort"),
        ("a.csv", "", "holds no cases"),
        ("a.xlsx", "query\nq", "can't be read as an xlsx"),
        ("a.parquet", "query\nq", "can't be read as Parquet"),
        ("a.xls", "query\nq", ".xls is not a known format"),
        ("a.json", "[" * 100_000, "20 levels"),
    ],
    ids=range(11),
)
def test_a_file_that_cannot_be_read_names_the_cause(refusal, name, content, cause):
    assert cause in refusal(name, content)


def test_rows_of_passages_gather_into_cases_in_rank_order(read):
    content = (
        "query,answer,document,rank,useful,source,topic\n"
        "q,a,second,10,0,x,t\nr,b,,,,,u\nq,,first,2,1,y,t\n"
    )
    config = {"columns": {"passage_label": "useful"}, "grades": {"0": "1-3", "1": 5}}
    q, r = read("a.csv", content, **config).cases
    assert [(p.text, p.label) for p in q.passages] == [("first", (5, 5)), ("second", (1, 3))]
    assert (q.answer, q.tags, r.passages) == ("a", {"topic": "t"}, ())


def test_rows_of_one_case_must_agree(refusal):
    said = refusal("a.csv", "id,query,answer,passage\n1,q,a,x\n1,q,b,y\n")
    assert "row 3, column answer" in said and "row 2" in said


def test_merged_cells_join_the_case_above_with_a_warning(read):
    reading = read("a.csv", "query,passage\nq,x\n,y\n")
    assert [p.text for p in reading.cases[0].passages] == ["x", "y"]
    assert "row 3" in reading.warnings[0]


def test_the_sheet_with_cases_is_found_or_asked_for(tmp_path, read, refusal):
    rows = [["Title"], [], ["ID", "Query", "Answer"], [7, "When?", 1911]]
    workbook(tmp_path / "a.xlsx", notes=[["Read me"]], cases=rows)
    assert read("a.xlsx").cases == [Case("7", "When?", answer="1911")]
    workbook(tmp_path / "a.xlsx", old=[["query"], ["q"]], new=rows)
    assert "old, new" in refusal("a.xlsx")
    assert read("a.xlsx", sheet="new").cases[0].id == "7"


@pytest.mark.wording
def test_what_excel_does_to_cells_is_named(tmp_path, refusal):
    rows = [
        ["query", "answer", "answer_label"],
        ["q", "a", datetime.date(2026, 4, 5)],
        ["r", "=1+1"],
        ["s", "x" * 32_767],
        ["t", "#NAME?"],
    ]
    workbook(tmp_path / "a.xlsx", cases=rows)
    causes = ["is a date", "a formula with no result", "cut this cell off", "the error #NAME?"]
    for said, cause in zip(refusal("a.xlsx").splitlines(), causes, strict=True):
        assert cause in said


def test_a_headers_case_does_not_rename_a_signal_and_totals_draw_a_warning(read):
    reading = read("a.csv", "QUERY,SIGNALS.FACT,Topic\nq,1,t\nTotal,1,\n")
    assert (reading.cases[0].signals, reading.cases[0].tags) == ({"fact": 1}, {"topic": "t"})
    assert "row 3" in reading.warnings[0]


@pytest.mark.parametrize(
    ("value", "form", "shown"),
    [
        (0.15, "0%", "15%"),
        (0.12345, "0.00%", "12.35%"),
        (1234.5, '"$"#,##0.00', "$1,234.50"),
        (-12, "#,##0.00\\ [$€-407];\\(#,##0.00\\)", "(12.00)"),
        (2_500_000, '0.0,, "m"', "2.5 m"),
        (-5, "0;[Red]0", "-5"),
        (1.5, "# ?/?", "1 1/2"),
        (12_300, "0.00E+00", "1.23E+04"),
        (datetime.timedelta(hours=36), "[h]:mm", "36:00"),
        (0.1 + 0.2, "General", "0.3"),
        (datetime.date(2026, 4, 5), "d mmmm yyyy", "5 April 2026"),
        (datetime.date(2026, 4, 5), "dd/mm/yy", "05/04/26"),
        (datetime.date(2026, 4, 5), "mm-dd-yy", "2026-04-05"),  # as the reader's region has it
        (datetime.time(21, 5), "h:mm AM/PM", "9:05 PM"),
    ],
)
def test_a_text_is_what_its_cell_shows(tmp_path, read, value, form, shown):
    book = openpyxl.Workbook()
    for row in (["query", "gold_answer", "signals.n"], ["How much?", value, 0.15]):
        book.active.append(row)
    book.active["B2"].number_format, book.active["C2"].number_format = form, "0%"
    book.save(tmp_path / "a.xlsx")
    [case] = read("a.xlsx").cases
    assert (case.gold_answer, case.signals) == (shown, {"n": 0.15})
