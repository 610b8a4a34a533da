"""Correctness: is the answer right? Each sentence of the gold answer is sought in it."""

from relevance_assets.domain.scales import Scale
from relevance_assets.domain.verdicts import Verdict
from relevance_assets.rubrics import damage
from relevance_assets.rubrics.builtin.sentence_grades import as_verdicts, spans
from relevance_assets.rubrics.rubric import Rubric
from relevance_assets.rubrics.units import GOLD_SENTENCE, Item
from relevance_assets.text.reasoning import without_reasoning

SCALE = Scale.of(
    {
        "contradicted": "the answer says otherwise, such as by a number, unit, name or negation",
        "missing": "the answer gives none of its facts",
        "partly": "the answer gives some of its facts",
        "stated": "the answer gives all of its facts, in any words",
    },
    values=(0, 0, 0.5, 1),
)
PROMPT = """\
The sentences are the right answer to a query. You check whether a system's answer states each. \
Quote the system's answer.

[SCALE]

Query: [QUERY]
Answer: [ANSWER]
Sentences: [SENTENCES]
"""


def _blank(item: Item) -> Verdict | None:
    if without_reasoning(item.case.answer or "").strip():
        return None
    return Verdict(SCALE.grade_of("missing"), "The answer is blank.")


RUBRIC = Rubric(
    name="correctness",
    title="Correctness",
    noun="gold sentence",
    unit=GOLD_SENTENCE,
    scale=SCALE,
    prompt=PROMPT,
    needs=frozenset({"gold_answer", "answer"}),
    shows=frozenset({"query", "gold_answer", "answer"}),
    rule=_blank,
    evidence="answer",
    damages={
        "other_answer": damage.other_answer,
        "altered_number": damage.altered_number("answer", against="gold_answer"),
        "dropped_fact": damage.dropped_fact("answer"),
    },
    embedded=lambda judge, asked: as_verdicts(
        SCALE,
        judge.correctness(
            asked.query,
            asked.gold_answer or "",
            spans(asked),
            asked.answer or "",
            history=asked.turns,
        ),
    ),
)
