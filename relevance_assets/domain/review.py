"""The codes that review stores. They are public, as values of the tables' columns."""

from typing import Literal, get_args

# Why an item is in the review queue. docs/reference/review.md defines each.
Reason = Literal[
    "audit", "ambiguous", "below_threshold", "off_label", "gold_evidence", "uncertain", "failed"
]
REASONS: tuple[Reason, ...] = get_args(Reason)

# Whether a reviewer got an item from the random audit, or because it looked hard.
ReviewSource = Literal["audit", "flagged"]
