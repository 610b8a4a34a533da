import json
import subprocess
import sys
from functools import cache
from importlib.resources import files

import duckdb
import pandas as pd
import pytest

from relevance_assets import quality
from relevance_assets.quality import checks, validate_dataset
from relevance_assets.rubrics import BUILT_IN

KEY = ["case_id", "rubric", "item_id"]
TABLES = {
    "cases": """
        FROM (VALUES ('q1', 'Why?', true, true, 4, 5, 2, NULL),
                     ('q2', 'How?', false, true, NULL, NULL, 1, NULL),
                     ('q3', 'Who?', false, false, NULL, NULL, NULL, 'timed out'))
        t(case_id, query, has_gold_answer, has_answer, answer_label_low, answer_label_high,
          passage_count, missing)""",
    "passages": """
        FROM (VALUES ('q1', 'd1', 1, 2, 3, NULL), ('q1', 'd2', 2, NULL, NULL, NULL),
                     ('q2', 'd3', 1, NULL, NULL, NULL))
        t(case_id, passage_id, rank, label_low, label_high, retriever_score)""",
    "scores": """
        SELECT *, 'p' AS prompt_version, 'm' AS model_version, DATE '2026-01-01' AS judged_at,
            coalesce(passage_id, 'case') AS item_id, NULL AS start_char,
            score::INTEGER::VARCHAR AS level, score AS value
        FROM (VALUES ('q1', 'answer', NULL, NULL, 'scored', NULL, 5e0, 1e0, 'Yes.', NULL, NULL),
                     ('q1', 'passage', 'd1', 1, 'scored', NULL, 4, 0.75, 'Close.', false, NULL),
                     ('q1', 'passage', 'd2', 2, 'scored', NULL, 1, 0, 'Wrong.', true, 'd1'),
                     ('q2', 'answer', NULL, NULL, 'failed', 'slow', NULL, NULL, NULL, NULL, NULL),
                     ('q2', 'passage', 'd3', 1, 'failed', 'slow', NULL, NULL, NULL, NULL, NULL))
        t(case_id, rubric, passage_id, rank, status, failure, score, normalized_score, rationale,
          is_distractor, duplicate_of)""",
}


def validate_scores(scores, expected):
    return quality.validate_scores(scores, expected, [one.spec for one in BUILT_IN.values()])


def table(name, where="true"):
    return _table(name, where).copy()


@cache
def _table(name, where):
    with duckdb.connect() as connection:
        return connection.sql(f"FROM ({TABLES[name]}) WHERE {where}").df()


def put(row, **values):
    def change(frame):
        frame = frame.astype(dict.fromkeys(values, object))
        for column, value in values.items():
            frame.loc[row, column] = value
        return frame

    return change


def without(column):
    return lambda frame: frame.drop(columns=column)


def failures(outcomes):
    return {check.description: check for check in outcomes if not check.passed}


@pytest.fixture
def only(monkeypatch):
    """Narrows the suites to some expectations, since each takes time to run."""
    stored, run = checks._suite, checks._run

    def only(*descriptions):
        def suite(name):
            kept = [
                one for one in stored(name)["expectations"] if one["description"] in descriptions
            ]
            return stored(name) | {"expectations": kept}

        def run_if_any(name, *tables):
            return run(name, *tables) if suite(name)["expectations"] else []

        monkeypatch.setattr(checks, "_suite", suite)
        monkeypatch.setattr(checks, "_run", run_if_any)

    return only


def validate(name, change):
    tables = {other: table(other) for other in TABLES}
    expected = tables["scores"][KEY]
    tables[name] = change(tables[name])
    if name == "scores":
        return failures(validate_scores(tables["scores"], expected))
    return failures(validate_dataset(tables["cases"], tables["passages"]))


COLUMNS, ON_SCALE = "The scores have all their columns", "A grade is a level of its rubric's scale"
D1, D2, D3 = "q1 passage d1", "q1 passage d2", "q2 passage d3"
BREAKS = {
    "The cases have all their columns": [("cases", without("missing"), [])],
    "There is at least one case": [("cases", lambda frame: frame[:0], [])],
    "Every case has an id": [("cases", put(2, case_id=None), [checks.NO_ID])],
    "No two cases share an id": [("cases", put(2, case_id="q2"), ["q2", "q2"])],
    "Every case has a query that is not blank": [("cases", put(1, query=" \n\u3000"), ["q2"])],
    "An answer's label starts at a grade from 1 to 5": [
        ("cases", put(0, answer_label_low=3.5), ["q1"])
    ],
    "An answer's label ends at a grade from 1 to 5": [
        ("cases", put(0, answer_label_high=6), ["q1"])
    ],
    "An answer's label has both ends, the lower first": [
        ("cases", put(0, answer_label_high=3), ["q1"]),
        ("cases", put(0, answer_label_high=None), ["q1"]),
    ],
    "A case has as many passages as it counts": [("cases", put(1, passage_count=None), ["q2"])],
    "The passages have all their columns": [("passages", without("rank"), [])],
    "Every passage belongs to a case": [("passages", put(2, case_id="q9"), ["q9 passage d3"])],
    "Every passage has an id": [("passages", put(2, passage_id=None), ["q2 passage"])],
    "No two passages of a case share an id": [("passages", put(1, passage_id="d1"), [D1, D1])],
    "A case's passages are ranked 1, 2, 3 and so on": [("passages", put(1, rank=1), [D2])],
    "A passage's label starts at a grade from 1 to 5": [("passages", put(0, label_low=0), [D1])],
    "A passage's label ends at a grade from 1 to 5": [("passages", put(0, label_high="4"), [D1])],
    "A passage's label has both ends, the lower first": [("passages", put(0, label_low=4), [D1])],
    "The scores have all their columns": [("scores", without("score"), [])],
    "The rubric is one of the dataset's": [("scores", put(1, rubric="other"), ["q1 other d1"])],
    "The status is scored, failed or abstained": [("scores", put(1, status=None), [D1])],
    "A passage has an id and a rank, a sentence a place and a rank, and a case none": [
        ("scores", put(1, rank=None), [D1])
    ],
    "A scored item has a grade": [("scores", put(0, score=float("nan")), ["q1 answer"])],
    "A grade is a level of its rubric's scale": [
        ("scores", put(1, score=score), [D1]) for score in (3.5, "4", True, 7)
    ],
    "The judge abstains only on a sentence, which then has no grade": [
        ("scores", put(3, status="abstained"), ["q2 answer"])
    ],
    "The level, value and normalized score are the grade's, and absent without one": [
        ("scores", put(1, level="5"), [D1]),
        ("scores", put(1, value=5), [D1]),
        ("scores", put(1, normalized_score=0.8), [D1]),
        ("scores", put(1, normalized_score=None), [D1]),
        ("scores", put(4, normalized_score=0), [D3]),
    ],
    "A scored item has a rationale that is not blank": [
        ("scores", put(2, rationale=text), [D2]) for text in (" ", None)
    ],
    "A scored item has no cause of failure": [("scores", put(1, failure="timeout"), [D1])],
    "A failed item has a cause": [("scores", put(4, failure=None), [D3])],
    "A failed item has no grade": [("scores", put(4, score=3, normalized_score=0.5), [D3])],
    "duplicate_of names another passage of the same case": [
        ("scores", put(2, duplicate_of="d2"), [D2]),
        ("scores", put(2, duplicate_of="d3"), [D2]),
        ("scores", put(0, duplicate_of="d1"), ["q1 answer"]),
    ],
    "A scored item says when it was judged, and by which prompt and model": [
        ("scores", put(1, judged_at=None), [D1])
    ],
    "Every item sent has exactly one row of scores": [
        ("scores", lambda frame: frame[:4], [D3]),
        ("scores", lambda frame: pd.concat([frame, frame[:1]]), ["q1 answer"]),
    ],
    "Every row of scores is for an item that was sent": [
        ("scores", put(4, item_id="d9"), ["q2 passage d9"])
    ],
}


def test_every_expectation_has_a_breaking_case():
    descriptions = [
        expectation["description"]
        for suite in (files("relevance_assets.quality") / "suites").iterdir()
        for expectation in json.loads(suite.read_text())["expectations"]
    ]
    assert sorted(descriptions) == sorted(BREAKS)


@pytest.mark.parametrize(
    ("description", "name", "change", "rows"),
    [(description, *case) for description, cases in BREAKS.items() for case in cases],
)
def test_a_broken_expectation_names_its_rows(only, description, name, change, rows):
    only(description)
    check = validate(name, change)[description]
    assert (check.failing, list(check.failing_rows)) == (len(rows), rows)
    assert check.detail is None or description.endswith("their columns")


@pytest.mark.parametrize(
    "where",
    ["true", "false", "status = 'failed'", "status = 'scored'", "rank > 0", "rank IS NULL"],
)
def test_valid_scores_pass(where):
    scores = table("scores", where)
    assert failures(validate_scores(scores, scores[KEY])) == {}


@pytest.mark.parametrize("where", ["true", "case_id = 'q3'"])
def test_a_valid_dataset_passes_with_or_without_passages(where):
    assert failures(validate_dataset(table("cases", where), table("passages", where))) == {}


def test_no_scores_fail_when_items_were_sent():
    [check] = validate("scores", lambda frame: frame[:0]).values()
    assert check.failing == 5


def test_an_expectation_that_raises_is_a_failed_check():
    failed = validate("scores", without("score"))
    assert failed[COLUMNS].detail.endswith(" score")
    assert failed[ON_SCALE].detail and not failed[ON_SCALE].failing_rows


@pytest.mark.wording
@pytest.mark.parametrize(
    ("name", "column"), [("cases", "missing"), ("passages", "rank"), ("scores", "score")]
)
def test_a_missing_column_is_named(only, name, column):
    only(description := f"The {name} have all their columns")
    assert validate(name, without(column))[description].detail == f"Missing: {column}"


@pytest.mark.wording
def test_an_expectation_that_raises_says_so(only):
    only(ON_SCALE)
    assert "could not be checked" in validate("scores", without("score"))[ON_SCALE].detail


def test_all_failing_rows_are_counted_and_twenty_named(only):
    only("A scored item has a rationale that is not blank")
    scores = table("scores").loc[[0] * 300].assign(case_id=range(300), rationale="")
    [check] = failures(validate_scores(scores, scores[KEY])).values()
    assert (check.failing, len(check.failing_rows)) == (300, 20)


def test_validation_is_quiet_and_leaves_no_trace(capfd, caplog, monkeypatch, tmp_path):
    attempts = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr("socket.getaddrinfo", lambda *address: attempts.append(address))
    assert validate("scores", put(1, score=7))
    assert (*capfd.readouterr(), caplog.text) == ("", "", "")
    assert (attempts, list(tmp_path.iterdir())) == ([], [])


def test_importing_the_package_loads_no_slow_library():
    code = "import sys, relevance_assets.quality; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"great_expectations", "pandas"} & set(loaded)
