"""Judgments as rows of scores: one for each item, a failed one too."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from itertools import groupby
from typing import Any

from relevance_assets.domain.verdicts import Judgment, Verdict
from relevance_assets.domain.versions import JudgeVersion
from relevance_assets.engine.requests import Judged
from relevance_assets.rubrics import Item, Rubric, rubrics_of
from relevance_assets.text.duplicates import find_duplicates
from relevance_assets.text.quotes import find_quote
from relevance_assets.text.reasoning import reasoning_blanked

Row = dict[str, Any]
_VERDICT = [field.name for field in fields(Verdict)]


def score_rows(judged: Iterable[Judged], version: JudgeVersion) -> Iterator[Row]:
    """`judged` has each case's items under one rubric together, as the runner gives them."""
    rubrics = rubrics_of(version)
    judges = {
        name: {
            "rubric": name,
            "cut_id": rubrics[name].cut_id,
            "prompt_version": own.prompt_version,
            "model_version": own.model_version,
        }
        for name, own in version.items()
    }
    for (name, _), group in groupby(judged, lambda one: (one.item.rubric, id(one.item.case))):
        own, rubric = list(group), rubrics[name]
        for (item, judgment), twins in zip(own, _twins(own), strict=True):
            quote = judgment.verdict and judgment.verdict.quote
            evidence = _evidence(rubric, item, quote) if quote else {}
            evidence = dict.fromkeys(("evidence_passage_id", "evidence_quote")) | evidence
            yield judges[name] | _place(item) | outcome(judgment, rubric) | twins | evidence


def outcome(judgment: Judgment, rubric: Rubric) -> Row:
    verdict = judgment.verdict
    row = {name: getattr(verdict, name, None) for name in _VERDICT} | {
        "status": "abstained" if verdict else "failed",
        **dict.fromkeys(("level", "value", "normalized_score")),
        "failure": judgment.failure,
        "failure_detail": judgment.failure_detail,
        "served_model": judgment.served_model,
        "request_key": judgment.request_key,
        "judged_at": judgment.judged_at,
    }
    if verdict and (grade := verdict.score):
        level = rubric.scale.level(grade)
        row |= {"status": "scored", "level": level.name, "value": level.value}
        row["normalized_score"] = rubric.scale.normalized(grade)
    if raw := judgment.raw_score:
        row |= {"raw_score": raw, "raw_level": rubric.scale.level(raw).name}
    return row


def _place(item: Item) -> Row:
    start, end = item.span or (None, None)
    return {
        "case_id": item.case.id,
        "had_gold_answer": item.case.gold_answer is not None,
        "item_id": item.id,
        "passage_id": item.passage.id if item.passage else None,
        "rank": item.rank,
        "start_char": start,
        "end_char": end,
    }


def _twins(judged: Sequence[Judged]) -> Iterator[Row]:
    """For each of a case's items: the passage that it repeats, by our code and by the judge."""
    passages = [item.passage for item, _ in judged if item.passage]
    verdicts = [judgment.verdict for _, judgment in judged]
    grades = [verdict.score if verdict else None for verdict in verdicts]
    ours = find_duplicates(passages, grades) if passages else [None] * len(judged)
    for place, (twin, verdict) in enumerate(zip(ours, verdicts, strict=True)):
        offset = verdict.twin_offset if verdict else None
        yield {
            "duplicate_of": twin,
            "judge_duplicate_of": passages[place + offset].id if offset else None,
        }


def _evidence(rubric: Rubric, item: Item, quote: str) -> Row:
    """Where the judge's quote stands in the texts that the sentence was checked against."""
    case, shown = item.case, rubric.shows - {rubric.unit.field}
    texts: list[tuple[str | None, str]] = []
    if "passages" in shown:
        texts += [(passage.id, passage.text) for passage in case.passages or ()]
    if "answer" in shown:
        texts.append((None, reasoning_blanked(case.answer or "")))
    if "gold_answer" in shown:
        texts.append((None, case.gold_answer or ""))
    # An exact copy anywhere counts before a near one in a better-ranked passage.
    for passage_id, text in sorted(texts, key=lambda named: quote not in named[1]):
        if span := find_quote(quote, text):
            return {
                "evidence_passage_id": passage_id,
                "evidence_quote": text[span.start : span.end],
                "evidence_start_char": span.start,
                "evidence_end_char": span.end,
            }
    return {"unfound_quote": quote}
