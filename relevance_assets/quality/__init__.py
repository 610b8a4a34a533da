"""Great Expectations suites for the golden dataset and the scores."""

from relevance_assets.quality.checks import Check, validate_dataset, validate_keys, validate_scores

__all__ = ["Check", "validate_dataset", "validate_keys", "validate_scores"]
