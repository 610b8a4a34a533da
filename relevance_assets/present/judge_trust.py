"""In words: whether the gate can believe the judge."""

from collections.abc import Sequence

from relevance_assets.domain.findings import Finding
from relevance_assets.present.context import Context
from relevance_assets.present.wording import Statement, listed
from relevance_assets.warehouse.findings import Condition

WAIVER = "To gate without that, set require_calibration = false under [gate]."


def statement(found: Finding, context: Context) -> Statement:
    return Statement(context.calibration[found.subject], "" if found.outcome == "pass" else WAIVER)


def together(lacking: Sequence[Condition]) -> list[Statement]:
    """For the conditions of the rubrics whose judge can't be believed."""
    if len(lacking) < 2:
        return [Statement(one.lead, one.rest) for one in lacking]
    rubrics = listed([one.subject for one in lacking])
    return [
        Statement(
            f"The judge is not shown to agree with your reviewers on {rubrics}.",
            f"To see what is missing: relevance calibrate. {WAIVER}",
        )
    ]
