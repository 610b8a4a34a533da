import json
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from relevance_assets import sources
from relevance_assets.config.datasets import DatasetConfig
from relevance_assets.domain.cases import Case, Label, Passage

PIECES = [
    *"\"',;|\t\n\\[]{} é港😀",
    "N/A",
    "None",
    "nan",
    "007",
    "4,0",
    "...",
    "query",
    "['a' 'b']",
]
AWKWARD = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join)
ANY = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=12) | AWKWARD
# A grid can't keep a space or a line end at the start of a cell apart from padding.
CELL = AWKWARD.map(str.strip).filter(bool)
NAMES = st.text("0179abé-", min_size=1, max_size=4)
LABELS = st.none() | st.lists(st.integers(1, 5), min_size=2, max_size=2).map(
    lambda ends: Label(*sorted(ends))
)
NUMBERS = st.integers(-8000, 8000).map(lambda eighths: eighths / 8)


def datasets(text, optional):
    maybe = (lambda part: st.none() | part) if optional else (lambda part: part)
    passage = st.builds(Passage, NAMES, text, LABELS, st.none() | NUMBERS)
    case = st.builds(
        Case,
        id=NAMES,
        query=text.filter(str.strip),
        gold_answer=st.none() | text.filter(str.strip),
        answer=maybe(text),
        answer_label=LABELS,
        passages=maybe(
            st.lists(passage, min_size=not optional, max_size=3, unique_by=lambda p: p.id).map(
                tuple
            )
        ),
        tags=st.dictionaries(NAMES, text, max_size=2),
        signals=st.dictionaries(NAMES, NUMBERS, max_size=2),
        split=st.none() | st.just("holdout"),
    )
    return st.lists(case, min_size=1, max_size=4, unique_by=lambda case: case.id)


def assert_survive(forms, rows, cases):
    with tempfile.TemporaryDirectory() as folder:
        for form, write in forms.items():
            write(rows, path := Path(folder, f"cases.{form}"))
            assert sources.read(DatasetConfig(path=path), Path()).cases == cases, form


def frame(records, printer=None):
    return pd.DataFrame(
        {k: printer(v) if printer and isinstance(v, list | dict) else v for k, v in record.items()}
        for record in records
    )


TYPED = {
    "jsonl": lambda rows, path: path.write_text("".join(json.dumps(row) + "\n" for row in rows)),
    "json": lambda rows, path: path.write_text(json.dumps(rows, indent=1)),
    "columns.json": lambda rows, path: frame(rows).to_json(path),
    "split.json": lambda rows, path: frame(rows).to_json(path, orient="split"),
    "index.json": lambda rows, path: frame(rows).to_json(path, orient="index"),
}
GRIDS = {
    "csv": lambda rows, path: rows.to_csv(path),
    "excel.csv": lambda rows, path: rows.to_csv(
        path, sep=";", encoding="utf-8-sig", lineterminator="\r\n", index=False
    ),
    "tsv": lambda rows, path: rows.to_csv(path, sep="\t", index=False),
    "xlsx": lambda rows, path: rows.to_excel(path),
    "parquet": lambda rows, path: rows.to_parquet(path),
}


@settings(max_examples=30)
@given(datasets(ANY, optional=True))
def test_any_cases_survive_json(cases):
    records = [sources.to_record(case) for case in cases]
    assert_survive(TYPED, records, cases)
    assert sources.from_records(records, "records").cases == cases


@settings(max_examples=20)
@given(datasets(CELL, optional=False), st.sampled_from([json.dumps, repr]))
def test_cases_survive_one_row_a_case(cases, printer):
    records = [sources.to_record(case) for case in cases]
    rows = frame([{**r, "answer_label": str(r.get("answer_label", ""))} for r in records], printer)
    assert_survive(GRIDS, rows, cases)


@settings(max_examples=20)
@given(datasets(CELL, optional=False))
def test_cases_survive_one_row_a_passage(cases):
    rows = pd.DataFrame(
        {"id": case.id, "query": case.query, "answer": case.answer, "passage_id": p.id}
        | {"passage": p.text, "score": p.score, "label": p.label and "{}-{}".format(*p.label)}
        for case in cases
        for p in case.passages
    )
    kept = [replace(Case(c.id, c.query), answer=c.answer, passages=c.passages) for c in cases]
    assert_survive(GRIDS, rows, kept)


@given(st.lists(ANY, min_size=2, max_size=8))
def test_no_passage_is_merged_in_a_list_that_numpy_printed(texts):
    record = {"query": "q", "contexts": str(np.array(texts, dtype=object))}
    [case] = sources.from_records([record], "records").cases
    assert [passage.text for passage in case.passages] == texts
