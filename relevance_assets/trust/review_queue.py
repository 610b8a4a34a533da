"""The review queue: send to people what the judge can't settle, and a random audit."""

import re
from collections.abc import Iterator
from itertools import pairwise

from relevance_assets.domain.cases import Passage
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.project.folder import Project
from relevance_assets.rubrics import rubrics_of
from relevance_assets.text.citations import cited
from relevance_assets.text.plain import IDEOGRAPHS
from relevance_assets.text.sentences import sentence_texts
from relevance_assets.warehouse import audit, labels, review_queue
from relevance_assets.warehouse.database import Database

DRAWN_ON = 0.6  # the share of a gold sentence's word pairs that a passage must hold
_WORD = re.compile(rf"[{IDEOGRAPHS}]|[^\W{IDEOGRAPHS}]+")


def store_queue(project: Project, evaluation: Evaluation) -> None:
    """Until people label a rubric, a run is spared the work of finding what else it will need."""
    with project.warehouse.open() as db:
        store_hard_items(project, evaluation)
        begun = labels.rubrics_by_people(db, evaluation.dataset)
        audit.draw(db, evaluation, project.config.calibration, further=begun)


def store_hard_items(project: Project, evaluation: Evaluation) -> None:
    with project.warehouse.open() as db:
        evidence = list(_gold_evidence(db, evaluation))
        review_queue.store_hard_items(db, evaluation, project.config.answers, evidence)


def _gold_evidence(db: Database, evaluation: Evaluation) -> Iterator[str]:
    if not {one.risk_level for one in evaluation.version.values()} & {"medium", "high"}:
        return
    for rubric in rubrics_of(evaluation.version).values():
        if rubric.gold_evidence_grade is None:
            continue
        low = review_queue.low_passages(db, evaluation, rubric.name, rubric.gold_evidence_grade)
        for text_key, passage_id, text, gold, ids in low:
            citations = cited(gold, [Passage(one, "") for one in ids])
            if any(found.passage_id == passage_id for found in citations) or draws_on(gold, text):
                yield text_key


def words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def draws_on(gold_answer: str, passage: str) -> bool:
    """Whether the passage holds most of a sentence of the gold answer, or all of a short one."""
    held, whole = words(passage), words(gold_answer)
    if len(whole) < 4:
        phrase = " ".join(whole)
        return phrase not in ("", "yes", "no") and f" {phrase} " in f" {' '.join(held)} "
    pairs = set(pairwise(held))
    sentences = [set(pairwise(words(one))) for one in sentence_texts(gold_answer)]
    return any(len(own) >= 3 and len(own & pairs) >= DRAWN_ON * len(own) for own in sentences)
