"""What a judge said of one item, or why it said nothing."""

from dataclasses import dataclass
from datetime import datetime

MIN_COVERAGE = 0.98
AMBIGUOUS = (0.4, 0.6)  # normalized scores that neither pass nor fail at high risk


@dataclass(frozen=True, slots=True)
class Verdict:
    """A grade with its reason. A flag is None where the judge did not assess it."""

    score: int | None  # None: the judge abstained, since the item states nothing
    rationale: str
    # Passages
    is_distractor: bool | None = None
    uncertain: bool | None = None
    # Answers
    distracted: bool | None = None
    distraction_rationale: str | None = None
    off_topic: bool | None = None
    context_misuse: bool | None = None
    partial_relevance: tuple[tuple[str, int], ...] | None = None  # (part of the query, grade)
    # What the judge itself said of a passage. We go by its grade, and find duplicates in code.
    judge_is_distractor: bool | None = None
    twin_offset: int | None = None  # the passage that it repeats, counted from this one's rank
    # Sentences
    quote: str | None = None  # the evidence, as the judge gave it


@dataclass(frozen=True, slots=True)
class Judgment:
    """The outcome for one item: a verdict, or a failure with its cause. Never both."""

    verdict: Verdict | None
    judged_at: datetime  # UTC; when the verdict was given, not when it was reused
    failure: str | None = None  # a short code, such as "invalid_reply"
    failure_detail: str | None = None
    request_key: str | None = None  # leads to the ledger's calls; None for a grade by rule
    served_model: str | None = None
    raw_score: int | None = None  # the judge's own grade, where a mapping gave the verdict another
