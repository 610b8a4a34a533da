"""Recall: was the evidence found? Each sentence of the gold answer is sought in the passages."""

from relevance_assets.domain.scales import Scale
from relevance_assets.rubrics import damage
from relevance_assets.rubrics.builtin.sentence_grades import as_verdicts, spans
from relevance_assets.rubrics.rubric import Rubric
from relevance_assets.rubrics.units import GOLD_SENTENCE

SCALE = Scale.of(
    {
        "missing": "the context gives none of its facts, or gives other numbers, dates or names",
        "partly": "the context gives some of its facts",
        "found": "the context gives all of its facts, in any words",
    }
)
PROMPT = """\
The sentences are the right answer to a query. You check whether the retrieved context holds the \
evidence for each. Quote the context.

[SCALE]

Query: [QUERY]
Context: [CONTEXT]
Sentences: [SENTENCES]
"""

RUBRIC = Rubric(
    name="recall",
    title="Recall",
    noun="gold sentence",
    unit=GOLD_SENTENCE,
    scale=SCALE,
    prompt=PROMPT,
    needs=frozenset({"gold_answer", "passages"}),
    shows=frozenset({"query", "gold_answer", "passages"}),
    evidence="passages",
    damages={
        "other_passages": damage.other_passages,
        "altered_number": damage.altered_number("passages", against="gold_answer"),
        "dropped_fact": damage.dropped_fact("passages"),
    },
    embedded=lambda judge, asked: as_verdicts(
        SCALE,
        judge.recall(
            asked.query, asked.gold_answer or "", spans(asked), asked.texts, history=asked.turns
        ),
    ),
)
