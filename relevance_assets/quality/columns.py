"""The frames that the suites see: each table, and columns worked out from it.

An expectation passes over nulls and sees one table, so whatever concerns a null or a second
table is put in a column here, which is never null itself.
"""

from collections.abc import Sequence

import pandas as pd

from relevance_assets.domain.versions import RubricSpec

PASSAGE_KEY = ["case_id", "passage_id"]
ITEM_KEY = ["case_id", "rubric", "item_id"]


def of_cases(cases: pd.DataFrame, passages: pd.DataFrame) -> pd.DataFrame:
    frame = _typed(cases, ["case_id"], ["answer_label_low", "answer_label_high"])
    counts = passages["case_id"].astype("str").value_counts()
    held = counts.reindex(frame["case_id"], fill_value=0).to_numpy()
    return frame.assign(
        case_id_is_text=_is_text(frame["case_id"]),
        query_is_text=_is_text(frame["query"]),
        passages_uncounted=held - _number(frame["passage_count"]).fillna(0),
    )


def of_keys(cases: pd.DataFrame) -> pd.DataFrame:
    """For cases that a reader refused, of which only the id and the query are known."""
    unknown = ["has_gold_answer", "has_answer", "answer_label_low", "answer_label_high"]
    blank = cases.assign(**dict.fromkeys([*unknown, "passage_count", "missing"]))
    return of_cases(blank, cases.iloc[:0])


def of_passages(passages: pd.DataFrame, cases: pd.DataFrame) -> pd.DataFrame:
    frame = _typed(passages, PASSAGE_KEY, ["label_low", "label_high"])
    rank = _number(frame["rank"])
    place = rank.groupby(frame["case_id"], dropna=False).rank(method="first")
    return frame.assign(
        case_is_known=_among(frame[["case_id"]], cases[["case_id"]].astype("str")),
        passage_id_is_text=_is_text(frame["passage_id"]),
        rows_with_key=frame.groupby(PASSAGE_KEY, dropna=False)["rank"].transform("size"),
        rank_is_in_sequence=rank == place,
    )


def of_scores(scores: pd.DataFrame, rubrics: Sequence[RubricSpec]) -> pd.DataFrame:
    texts = [*ITEM_KEY, "passage_id", "status", "level", "duplicate_of"]
    frame = _typed(scores, texts, ["score", "value", "normalized_score"])
    unit = frame["rubric"].map({rubric.name: rubric.unit for rubric in rubrics}).fillna("")
    is_passage, is_sentence = unit == "passage", unit.isin(["answer_sentence", "gold_sentence"])
    twins = frame.loc[frame["duplicate_of"].notna(), ["case_id", "duplicate_of"]]
    twin_exists = _among(twins, frame[PASSAGE_KEY]).reindex(frame.index, fill_value=False)
    levels = pd.DataFrame(
        [
            (rubric.name, float(grade), level.name, level.value, rubric.scale.normalized(grade))
            for rubric in rubrics
            for grade, level in enumerate(rubric.scale.levels, 1)
        ],
        columns=["rubric", "score", "level", "value", "normalized_score"],
    )
    right = frame[["rubric", "score"]].merge(levels, how="left", on=["rubric", "score"])
    same = [
        (frame[name] == right[name]) | (frame[name].isna() & right[name].isna())
        for name in ("level", "value", "normalized_score")
    ]
    return frame.assign(
        rubric_is_known=unit != "",
        status=frame["status"].fillna(""),
        place_fits_unit=(frame["passage_id"].notna() == is_passage)
        & (frame["start_char"].notna() == is_sentence)
        & (frame["rank"].notna() == (is_passage | is_sentence)),
        grade_is_on_scale=frame["score"].isna() | right["level"].notna(),
        level_fits_grade=same[0] & same[1] & same[2],
        may_abstain=is_sentence & frame["score"].isna(),
        rationale_is_text=_is_text(frame["rationale"]),
        failure_is_text=_is_text(frame["failure"]),
        twin_is_valid=frame["duplicate_of"].isna()
        | (is_passage & twin_exists & (frame["duplicate_of"] != frame["passage_id"])),
        has_provenance=_is_text(frame["prompt_version"])
        & _is_text(frame["model_version"])
        & frame["judged_at"].notna(),
    )


def of_items(scores: pd.DataFrame, expected: pd.DataFrame) -> pd.DataFrame:
    """One row for each item that was sent or has scores."""
    sent = expected[ITEM_KEY].astype("str").assign(was_sent=True, score_rows=0)
    rows = scores[ITEM_KEY].astype("str").assign(was_sent=False, score_rows=1)
    items = pd.concat([sent, rows]).groupby(ITEM_KEY, dropna=False, sort=False, as_index=False)
    return items.agg({"was_sent": "max", "score_rows": "sum"})


def _typed(table: pd.DataFrame, texts: list[str], grades: list[str]) -> pd.DataFrame:
    frame = table.reset_index(drop=True).astype(dict.fromkeys(texts, "str"))
    return frame.assign(**{name: _grade(frame[name]) for name in grades})


def _number(column: pd.Series) -> pd.Series:
    """Floats, whichever type DuckDB chose. Text such as "4", and True, are not numbers."""
    if not pd.api.types.is_any_real_numeric_dtype(column):
        column = column.astype(object).map(
            lambda value: value if pd.api.types.is_number(value) and value is not True else None
        )
    return column.astype("Float64").astype(float)


def _grade(column: pd.Series) -> pd.Series:
    """What is neither a number nor null becomes a number that is on no scale."""
    numbers = _number(column)
    return numbers.mask(numbers.isna() & column.notna(), -1.0)


def _is_text(column: pd.Series) -> pd.Series:
    text = column.astype("str")
    return text.notna() & (text != "") & ~text.str.isspace()


def _among(rows: pd.DataFrame, others: pd.DataFrame) -> pd.Series:
    known = pd.MultiIndex.from_frame(others)
    return pd.Series(pd.MultiIndex.from_frame(rows).isin(known), index=rows.index)
