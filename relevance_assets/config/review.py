"""`[calibration]`: when a judge counts as trusted, and how many cases people audit."""

from pydantic import Field

from relevance_assets.config.section import Section


class CalibrationConfig(Section):
    min_items: int = Field(50, ge=2)
    """The fewest items, labelled by people, that can make a rubric's judge calibrated."""
    min_alpha: float = Field(0.4, gt=0, le=1)
    """The least agreement with those labels, as ordinal alpha: 1 is full agreement, 0 is chance."""
    audit_cases: int = Field(50, ge=0)
    """How many cases, or whole conversations, are drawn at random for review. More are drawn
    where calibration, the corrected mean or promotion needs them. With 0, none is."""
    overlap: float = Field(0.1, ge=0, le=1)
    """The share of queued items that a second reviewer gets too, to see how well people agree."""
