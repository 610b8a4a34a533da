"""`[judge.embedded]`: the embedded judge's models, and the thresholds for their scores."""

from typing import Self

from pydantic import Field, model_validator

from relevance_assets.config.section import Section


class EmbeddedConfig(Section):
    relevance_model: str = Field("cross-encoder/ms-marco-MiniLM-L6-v2", min_length=1)
    """A cross-encoder that ranks passages: its name on huggingface.co, or a folder. The default is
    pinned to one commit. To pin another, write `NAME@COMMIT`."""
    entailment_model: str = Field("cross-encoder/nli-MiniLM2-L6-H768", min_length=1)
    """A cross-encoder trained on entailment, named in the same way."""
    passage_cuts: tuple[float, float, float] = (3.3, 5.8, 8.1)
    """The relevance scores (logits) from which a passage is graded 3, 4 and 5. `relevance promote
    --fit` fits them to your labels."""
    answerable_cut: float | None = None
    """The relevance score from which a passage answers the query, so that an answer is wrong to
    decline. By default, the second of `passage_cuts`."""
    on_topic_cut: float = 0.0
    """The relevance score from which a passage looks relevant: it can be a distractor, and it
    puts in doubt an answer that says the context can't answer."""
    off_topic_cut: float = -6.0
    """The relevance score below which a text has nothing to do with the query."""
    contradiction_cut: float = Field(0.9, ge=0.5, le=1)
    """The probability above which one text is taken to contradict another."""

    @property
    def answerable_from(self) -> float:
        return self.passage_cuts[1] if self.answerable_cut is None else self.answerable_cut

    @model_validator(mode="after")
    def _cuts_rise(self) -> Self:
        if not self.passage_cuts[0] < self.passage_cuts[1] < self.passage_cuts[2]:
            raise ValueError("passage_cuts must rise, as in [3.3, 5.8, 8.1].")
        if self.off_topic_cut > self.on_topic_cut:
            raise ValueError("off_topic_cut must not be above on_topic_cut.")
        return self
