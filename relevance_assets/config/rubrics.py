"""`[rubrics.NAME]`: a criterion of your own, or settings for a built-in one."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from relevance_assets.config.judge import Temperature
from relevance_assets.config.section import Section

RubricName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]{1,50}$")]


class RubricConfig(Section):
    file: Path | None = None
    """The Markdown file of a rubric of your own. A built-in rubric has none."""
    model: str | None = Field(None, min_length=1)
    """The model that judges this rubric, in place of `judge.model`."""
    temperatures: tuple[Temperature, ...] | None = Field(None, min_length=1)
    """A temperature for each attempt at a valid verdict. By default 0, then 0.1."""
    scores: Literal["1-5", "0-1"] = "1-5"
    """For `answer` and `passage`: the scores that your own prompt asks for. A score from 0 to 1
    becomes the nearest of the five grades."""
    mapping: dict[str, str | int | float] = {}
    """The level that each of the judge's levels counts as, as in `{ 3 = 2, 4 = 3 }`. Levels left
    out stay as they are. `relevance promote --fit` writes it."""
    fitted_to: str | None = None
    """The model and prompt that `mapping` was fitted to. Any other judge's grades are not mapped.
    Without it, the mapping holds for every judge."""


class RubricSettings(RubricConfig):
    """All that the file says of one rubric, under `[rubrics.NAME]` or under `[judge]`."""

    prompt: Path | None = None
    examples: Path | None = None


# Those of a dataset that names none. An upgrade must never send anything new.
DEFAULT_RUBRICS = ("answer", "passage")
# The rubric settings that have a key under [judge]. One under [rubrics.NAME] stands above it.
JUDGE_KEYS = {
    "answer": {
        "model": "answer_model",
        "prompt": "answer_prompt",
        "temperatures": "answer_temperatures",
    },
    "passage": {
        "model": "passage_model",
        "prompt": "passage_prompt",
        "examples": "passage_examples",
        "temperatures": "passage_temperatures",
    },
}
