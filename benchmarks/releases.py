"""A release as arrays, put through the gate's own code without a judge or a warehouse."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from relevance_assets.config import Config
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.domain.findings import Finding, Outcome, worst
from relevance_assets.domain.versions import JudgeVersion, RubricVersion
from relevance_assets.drift.comparison import Comparison
from relevance_assets.drift.decide import decide
from relevance_assets.drift.facts import Facts
from relevance_assets.drift.graded import Graded
from relevance_assets.drift.pairs import Pair
from relevance_assets.drift.settings import Settings
from relevance_assets.rubrics import BUILT_IN

ABSENT = 0  # in place of a grade: there is no such answer or passage. NaN is a failed judgment.


@dataclass(frozen=True)
class Release:
    """Each array has an entry for each case. Column 0 of `grades` is the answer."""

    grades: NDArray[np.float64]
    questions: NDArray[np.int64]
    ids: NDArray[np.int64]
    wording: NDArray[np.int64]  # outputs with the same wording and grades are the same text
    copies: NDArray[np.bool_]  # whether all of the case's passages repeat the first
    tags: dict[str, NDArray[np.str_]] = field(default_factory=dict)
    turns: int = 1  # to a conversation
    high_risk: bool = False
    sentences: dict[str, NDArray[np.float64]] = field(default_factory=dict)  # grades, by rubric
    texts: NDArray[np.int64] | None = None  # of each passage; by default from wording and grade

    @classmethod
    def of(cls, grades: NDArray[np.float64], **more) -> "Release":
        numbers = np.arange(len(grades))
        plain = cls(np.array(grades, float), numbers, numbers, 0 * numbers, numbers < 0)
        return replace(plain, **more)

    def take(self, places: NDArray[np.intp]) -> "Release":
        parts = (self.grades, self.questions, self.ids, self.wording, self.copies)
        tags = {key: values[places] for key, values in self.tags.items()}
        sentences = {name: grades[places] for name, grades in self.sentences.items()}
        taken = (part[places] for part in parts)
        return Release(*taken, tags, self.turns, self.high_risk, sentences)

    @property
    def rubrics(self) -> list[str]:
        return ["answer", "passage", *self.sentences]

    @cached_property
    def graded(self) -> Graded:
        ids, given = np.array([f"q{number}" for number in self.ids]), self.grades != ABSENT
        texts = zip(self.wording, self.grades.tolist(), self.copies, strict=True)
        passages = given[:, 1:].sum(1)
        cases = {
            "case_id": ids,
            "case_key": [f"{i}/{q}" for i, q in zip(self.ids, self.questions, strict=True)],
            "outputs_key": [str(text) for text in texts],
            "question": self.questions,
            "gold": 0,
            "passage_count": np.where(passages, passages, np.nan),
            "missing": None,
            "conversation_id": self.questions // self.turns if self.turns > 1 else None,
        }
        case, rank = np.nonzero(given)
        grades = pd.DataFrame(
            {
                "case_id": ids[case],
                "rubric": np.where(rank, "passage", "answer"),
                "passage_id": rank,
                "rank": rank,
                "score": self.grades[given],
                "value": self.grades[given],
                "status": np.where(np.isnan(self.grades[given]), "failed", "scored"),
                "is_distractor": self.grades[given] == 1,
                "duplicate_of": np.where(self.copies[case] & (rank > 1), 1, np.nan),
            }
        )
        grade = np.nan_to_num(self.grades[given]).astype(int)
        text = (self.wording[case] * 100 + np.where(self.copies[case], 1, rank)) * 10 + grade
        if self.texts is not None:
            text = self.texts[case, rank - 1]
        retrieved = {"case_id": ids[case], "rank": rank, "text": text.astype(np.uint64)}
        tags = {
            "case_id": np.tile(ids, len(self.tags)),
            "key": np.repeat(np.array(list(self.tags), str), len(ids)),
            "value": np.array(list(self.tags.values()), str).ravel(),
        }
        nothing = pd.DataFrame(columns=["case_id", "passage_id", "key", "value"])
        return Graded(
            cases=pd.DataFrame(cases),
            grades=pd.concat([grades, *self._sentence_rows(ids)], ignore_index=True),
            citations=nothing,
            signals=nothing,
            tags=pd.DataFrame(tags),
            passages=pd.DataFrame(retrieved).assign(labelled=False, retriever_score=np.nan)[
                rank > 0
            ],
            known_recall=nothing,
            threshold=4,
            high_risk=self.high_risk,
            rubrics=[BUILT_IN[name] for name in self.rubrics],
        )

    def _sentence_rows(self, ids: NDArray[np.str_]) -> Iterable[pd.DataFrame]:
        for name, grades in self.sentences.items():
            case, place = np.nonzero(grades)
            values = np.array([np.nan, *(level.value for level in BUILT_IN[name].scale.levels)])
            rows = {"case_id": ids[case], "rank": place + 1, "score": grades[case, place]}
            value = values[grades[case, place].astype(int)]
            yield pd.DataFrame(rows).assign(rubric=name, value=value, status="scored")

    def evaluation(self) -> Evaluation:
        rubrics = {r: RubricVersion(rubric=r, model="m", prompt="") for r in self.rubrics}
        return Evaluation(
            dataset="support",
            run_id="",
            judge=JudgeVersion(**rubrics).model_dump_json(),
            epochs=dict.fromkeys(rubrics, 0),
            cases=len(self.grades),
            items=int((self.grades != ABSENT).sum()),
            scored=int((self.grades > 0).sum()),
        )


def compare(
    old: Release,
    new: Release,
    *,
    shifts: dict[str, float] | None = None,
    changed: Sequence[Pair] = (),
    **settings,
) -> Comparison:
    """`settings` are those of `[gate]`."""
    readings = old.graded, old.graded, new.graded
    evaluation = new.evaluation()
    chosen = Settings.today(Config(gate=settings), evaluation)
    return Comparison.of(chosen, old.evaluation(), evaluation, readings, shifts or {}, changed)


def facts(old: Release, new: Release, **options) -> Facts:
    """With a calibrated judge."""
    found = compare(old, new, **options)
    calibrated = list(found.evaluation.version)
    return Facts(found.settings, found.evaluation, found.current, found, calibrated=calibrated)


def findings(old: Release, new: Release, **options) -> list[Finding]:
    return decide(facts(old, new, **options))


def gate_outcome(findings: Iterable[Finding]) -> Outcome:
    return worst(one.outcome for one in findings if one.gates)
