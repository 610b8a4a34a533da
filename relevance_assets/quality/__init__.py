"""Great Expectations suites for the golden dataset and the scores."""

from relevance_assets.quality.checks import Check, validate_dataset, validate_keys, validate_scores
from relevance_assets.quality.process import start as prepare
from relevance_assets.quality.process import stop as release

__all__ = ["Check", "prepare", "release", "validate_dataset", "validate_keys", "validate_scores"]
