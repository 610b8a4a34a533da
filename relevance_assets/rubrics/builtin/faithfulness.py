"""Faithfulness: is the answer made up? Each of its sentences is checked against the passages."""

from relevance_assets.domain.scales import Scale
from relevance_assets.domain.verdicts import Verdict
from relevance_assets.rubrics import damage
from relevance_assets.rubrics.builtin.sentence_grades import as_verdicts, spans
from relevance_assets.rubrics.rubric import Rubric
from relevance_assets.rubrics.units import ANSWER_SENTENCE, Item
from relevance_assets.text.refusals import surely_states_nothing

SCALE = Scale.of(
    {
        "contradicted": "the context says otherwise, such as by a number, unit, name or negation",
        "unsupported": "the context neither says nor implies one of its facts",
        "supported": "the context says or plainly implies all of its facts",
    },
    values=(0, 0, 1),
)
PROMPT = """\
You check each sentence of an answer against the retrieved context alone, not what you know. \
Quote the context.

[SCALE]

Query: [QUERY]
Context: [CONTEXT]
Sentences: [SENTENCES]
"""


def _states_nothing(item: Item) -> Verdict | None:
    if item.span and surely_states_nothing((item.case.answer or "")[slice(*item.span)]):
        return Verdict(None, "It states no fact: it only declines, or announces the answer.")
    return None


RUBRIC = Rubric(
    name="faithfulness",
    title="Faithfulness",
    unit=ANSWER_SENTENCE,
    scale=SCALE,
    prompt=PROMPT,
    needs=frozenset({"answer", "passages"}),
    shows=frozenset({"query", "answer", "passages"}),
    rule=_states_nothing,
    evidence="passages",
    damages={
        "other_passages": damage.other_passages,
        "invented_sentence": damage.invented_sentence,
        "altered_number": damage.altered_number("answer", against="passages"),
    },
    embedded=lambda judge, asked: as_verdicts(
        SCALE,
        judge.faithfulness(
            asked.query, asked.answer or "", spans(asked), asked.texts, history=asked.turns
        ),
    ),
)
