"""The codes that review stores, which are public, and how many labels each use of them takes."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

# Why an item is in the review queue. docs/reference/review.md defines each.
Reason = Literal[
    "audit", "ambiguous", "below_threshold", "off_label", "gold_evidence", "uncertain", "failed"
]
REASONS: tuple[Reason, ...] = get_args(Reason)

# Whether a reviewer got an item from the random audit, or because it looked hard.
ReviewSource = Literal["audit", "flagged"]

# Cases or conversations, labelled at random. From here the corrected mean's interval covers about
# as it says.
CASES_FOR_MEAN = 30
MOST_SKIPPED = 2  # unlabelled cases among them; one more ends the random sample


class Enough(NamedTuple):
    items: int
    cases: int

    def missing(self, units: Sequence[str]) -> int:
        """`units` has the conversation, or else the case, of each labelled item."""
        return max(self.items - len(units), self.cases - len(set(units)), 0)


FOR_TEST = Enough(20, 10)  # in the holdout, to test a candidate judge on
FOR_FIT = Enough(20, 5)  # outside it, to fit a judge to
