"""The embedded judge: two small cross-encoders that run on this machine, and rules over them."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from relevance_assets.config.embedded import EmbeddedConfig
from relevance_assets.domain import keys
from relevance_assets.domain.cases import Case, Turn
from relevance_assets.domain.verdicts import Verdict
from relevance_assets.embedded import grades
from relevance_assets.embedded.answers import Topic, grade_answer, grade_without_context
from relevance_assets.embedded.caveats import caveats
from relevance_assets.embedded.grades import SentenceGrade
from relevance_assets.embedded.models import CrossEncoder, Models, Unreadable
from relevance_assets.embedded.passages import grade_passage, score_passage
from relevance_assets.embedded.queries import in_context
from relevance_assets.text.refusals import is_refusal
from relevance_assets.text.sentences import Span

__all__ = ["EmbeddedJudge", "SentenceGrade", "Unreadable", "weights_version"]

MAX_CHARACTERS = 200_000


class _Grader(NamedTuple):
    """What the verdicts of one of the judge's methods depend on, besides the entailment model."""

    # Stored verdicts are reused by version: raise it with any change that can move a verdict.
    rules: int
    # If it asks the relevance model too: the setting with its own thresholds for that score.
    relevance_setting: str | None = None


_GRADERS = {
    "answer": _Grader(5, "answerable_from"),
    "passage": _Grader(4, "passage_cuts"),
    "faithfulness": _Grader(2),
    "correctness": _Grader(2),
    "recall": _Grader(2),
}


def weights_version(config: EmbeddedConfig, root: Path, rubric: str) -> str:
    """Names all that decides a verdict: weights, thresholds, rules. Downloads a missing model."""
    grader, models = _GRADERS[rubric], Models(config, root)
    thresholds, used = config.model_dump(include={"contradiction_cut"}), [models.entailment_model]
    if grader.relevance_setting:
        thresholds |= config.model_dump(include={"on_topic_cut", "off_topic_cut"})
        thresholds["own"] = getattr(config, grader.relevance_setting)
        used = [models.relevance_model, models.entailment_model]
    file_hashes = [model.files.digest() for model in used]
    return keys.embedded_weights(rubric, grader.rules, thresholds, file_hashes)


class EmbeddedJudge:
    """Safe to share among threads. A model is loaded when it is first needed."""

    WORKERS: int = min(os.cpu_count() or 1, 8)

    def __init__(self, config: EmbeddedConfig, root: Path) -> None:
        self._models = Models(config, root)

    def answer(
        self,
        query: str,
        passages: Sequence[str] | None,
        answer: str,
        gold_answers: Sequence[str] = (),
        *,
        history: Sequence[Turn] = (),
    ) -> Verdict:
        """`passages` is None where no context was recorded."""
        models = self._models
        query = _question(query, history, answer=answer, context="".join(passages or ()))
        topic = Topic(models, query, gold_answers)
        _require_read(models.relevance_model, query, answer)
        if passages is None:
            return grade_without_context(topic, answer)
        _require_read(models.entailment_model, query, answer)
        read = self._readable(query, passages)
        verdict = grade_answer(topic, read, answer)
        if verdict.score != 5 or is_refusal(answer):
            self._require_all_read(query, passages)
        return verdict

    def passage(
        self, query: str, passage: str, gold_answer: str | None, *, history: Sequence[Turn] = ()
    ) -> Verdict:
        query = _question(query, history, passage=passage, gold_answer=gold_answer or "")
        _require_read(self._models.relevance_model, query, passage)
        return grade_passage(self._models, query, passage, gold_answer)

    def passage_score(
        self, query: str, passage: str, gold_answer: str | None, *, history: Sequence[Turn] = ()
    ) -> tuple[float, int] | None:
        """To fit `passage_cuts` to: the relevance score, and the least grade at any score."""
        query = _question(query, history, passage=passage, gold_answer=gold_answer or "")
        return score_passage(self._models, query, passage, (gold_answer or "").strip())

    def faithfulness(
        self,
        query: str,
        answer: str,
        spans: Sequence[Span],
        passages: Sequence[str],
        *,
        history: Sequence[Turn] = (),
    ) -> list[SentenceGrade]:
        """For each span of the answer: supported, unsupported or contradicted by the passages."""
        query = _question(query, history, answer=answer, context="".join(passages))
        return self._in_passages(grades.faithfulness, "supported", query, answer, spans, passages)

    def correctness(
        self,
        query: str,
        gold_answer: str,
        spans: Sequence[Span],
        answer: str,
        *,
        history: Sequence[Turn] = (),
    ) -> list[SentenceGrade]:
        """For each span of the gold answer: stated, partly, missing or contradicted."""
        query = _question(query, history, gold_answer=gold_answer, answer=answer)
        _require_read(self._models.entailment_model, query, gold_answer, answer)
        return grades.correctness(self._models, query, gold_answer, spans, answer)

    def recall(
        self,
        query: str,
        gold_answer: str,
        spans: Sequence[Span],
        passages: Sequence[str],
        *,
        history: Sequence[Turn] = (),
    ) -> list[SentenceGrade]:
        """For each span of the gold answer: found, partly or missing in the passages."""
        query = _question(query, history, gold_answer=gold_answer, context="".join(passages))
        return self._in_passages(grades.recall, "found", query, gold_answer, spans, passages)

    def caveats(self, cases: Iterable[Case]) -> list[str]:
        """What a reader of these cases' grades should know."""
        return caveats(self._models.config, cases)

    def _in_passages(
        self,
        grade: Callable[[Models, str, str, Sequence[Span], Sequence[str]], list[SentenceGrade]],
        best_level: str,
        query: str,
        text: str,
        spans: Sequence[Span],
        passages: Sequence[str],
    ) -> list[SentenceGrade]:
        """Seeks a text's sentences in the passages. Any lesser level needs all of those read."""
        _require_read(self._models.entailment_model, query, text)
        found = grade(self._models, query, text, spans, self._readable(query, passages))
        if any(one.level not in (best_level, None) for one in found):
            self._require_all_read(query, passages)
        return found

    def _readable(self, query: str, passages: Sequence[str]) -> list[str]:
        """With the others blank: they cost a case no grade, if these bear it all out."""
        return [text if self._models.can_infer(query, text) else "" for text in passages]

    def _require_all_read(self, query: str, passages: Sequence[str]) -> None:
        for text in passages:
            _require_read(self._models.entailment_model, query, text)


def _require_read(model: CrossEncoder, *texts: str) -> None:
    if unread := model.unread(*texts):
        raise Unreadable(
            f"It has text in {unread}, which the embedded judge's models don't read. Judge with a "
            "language model: set model under [judge] in relevance.toml."
        )


def _question(query: str, history: Sequence[Turn], **texts: str) -> str:
    """The query as the judge reads it, once it is sure that it can read all the texts."""
    if not any(character.isalnum() for character in query):
        raise Unreadable("The query has no letter or digit, so there is nothing to match.")
    query = in_context(query, history)
    for field, text in {"query": query, **texts}.items():
        if len(text) > MAX_CHARACTERS:
            raise Unreadable(
                f"The {field} has {len(text):,} characters, and the embedded judge reads up to "
                f"{MAX_CHARACTERS:,}. Shorten it."
            )
        try:
            text.encode()
        except UnicodeEncodeError:
            raise Unreadable(f"The {field} is not valid Unicode. Export it as UTF-8.") from None
    return query
