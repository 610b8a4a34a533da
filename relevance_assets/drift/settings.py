"""The part of the config that decides findings. Each evaluation keeps the one that it had."""

from pydantic import BaseModel, ConfigDict

from relevance_assets.config import Config
from relevance_assets.config.policy import GateConfig
from relevance_assets.domain.evaluations import Evaluation


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True)

    gate: GateConfig  # with the dataset's own keys
    answer_threshold: int
    looks_per_year: int
    lower_is_better: tuple[str, ...]

    @classmethod
    def today(cls, config: Config, evaluation: Evaluation) -> "Settings":
        """The config's, but for the threshold that the evaluation's metrics were measured with."""
        return cls(
            gate=config.gate_for(evaluation.dataset),
            answer_threshold=evaluation.threshold or config.answers.threshold,
            looks_per_year=config.alerts.looks_per_year,
            lower_is_better=config.alerts.lower_is_better,
        )

    @classmethod
    def stored(cls, evaluation: Evaluation) -> "Settings":
        assert evaluation.settings is not None, "only a complete evaluation has them"
        return cls.model_validate_json(evaluation.settings)
