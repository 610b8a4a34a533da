"""`[judge]` and `[budget]`: who grades, how it is reached, and what it may cost."""

from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import Field, JsonValue, field_validator

from relevance_assets.config.embedded import EmbeddedConfig
from relevance_assets.config.section import Section, Variable

EMBEDDED = "embedded"
Temperature = Annotated[float, Field(ge=0, le=2)]
_OURS = {"model", "messages", "stream", "n", "temperature", "response_format"}
_OURS |= {"max_tokens", "max_completion_tokens"}


class Price(Section):
    input: float = Field(ge=0)
    """Dollars for a million input tokens."""
    output: float = Field(ge=0)
    """Dollars for a million output tokens."""
    cache_read: float | None = Field(None, ge=0)
    """Dollars for a million input tokens read from the provider's cache. By default, `input`."""
    cache_write: float | None = Field(None, ge=0)
    """Dollars for a million input tokens written to it. Without this, the cost of a reply that
    reports any is unknown."""


class JudgeConfig(Section):
    model: str = Field(EMBEDDED, min_length=1)
    """The model that judges. `embedded` runs on this machine and costs nothing."""
    answer_model: str | None = Field(None, min_length=1)
    """The model that judges answers, in place of `model`."""
    passage_model: str | None = Field(None, min_length=1)
    """The model that judges passages, in place of `model`."""
    base_url: str | None = None
    """An OpenAI-compatible endpoint. By default `OPENAI_BASE_URL`, or else OpenAI's own."""
    api_key_env: Variable = "OPENAI_API_KEY"
    """The environment variable that holds the key."""
    azure_api_version: str | None = None
    """For Azure's dated API. `base_url` is then the resource, and `model` a deployment."""
    concurrency: int = Field(16, ge=1, le=1000)
    """The most requests in flight."""
    requests_per_minute: float | None = Field(None, gt=0)
    """Requests are spaced evenly, to stay under this rate."""
    tokens_per_minute: float | None = Field(None, gt=0)
    """The same for tokens. A request counts as its estimated prompt plus its token limit."""
    timeout: float = Field(120, gt=0)
    """Seconds that one request may take, from connecting to the end of its reply."""
    batch: bool = False
    """Send through OpenAI's Batch API: half the price, and up to 24 hours for each round."""
    passages_per_request: int = Field(1, ge=1)
    """How many of a case's passages are graded together. More than 1 saves tokens, and lets
    them sway each other's grades."""
    risk_level: Literal["low", "medium", "high"] = "low"
    """How much a wrong grade costs you. Higher levels send more to review."""
    answer_prompt: Path | None = None
    """A prompt file for answers, in place of the packaged one."""
    passage_prompt: Path | None = None
    """A prompt file for passages, in place of the packaged one."""
    passage_examples: Path | None = None
    """A JSON file of 2-4 graded passages, in place of the packaged ones."""
    answer_temperatures: tuple[Temperature, ...] = Field((0.1, 0.0, 0.0), min_length=1)
    """A temperature for each attempt at a valid verdict on an answer."""
    passage_temperatures: tuple[Temperature, ...] = Field((0.0, 0.1), min_length=1)
    """A temperature for each attempt at a valid verdict on a passage."""
    max_tokens: int = Field(1024, ge=1)
    """The token limit of a reply. It grows with a group of passages, and after a cut-off reply."""
    params: dict[str, JsonValue] = {}
    """More request parameters, sent as they are, such as `reasoning_effort` or `seed`."""
    prices: dict[str, Price] = {}
    """The price of the model NAME, in place of the provider's list price. It is for the service
    tier that `params` asks for. Name another tier's like `"my-model@priority"`."""
    embedded: EmbeddedConfig = EmbeddedConfig()
    """The models behind the embedded judge, and the thresholds for their scores."""

    @field_validator("base_url")
    @classmethod
    def _is_an_address(cls, url: str | None) -> str | None:
        if url is not None and not is_address(url):
            raise ValueError("not an address. Write it like http://127.0.0.1:8000/v1.")
        return url

    @field_validator("params")
    @classmethod
    def _leave_ours_alone(cls, params: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if taken := sorted(_OURS & params.keys()):
            raise ValueError(
                f"the judge sets {', '.join(taken)} itself. Remove it here, and see the keys "
                "model, max_tokens, answer_temperatures and passage_temperatures."
            )
        return params


def is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        named = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return named and parts.scheme in ("http", "https") and url.isprintable() and " " not in url


class BudgetConfig(Section):
    dollars: float | None = Field(None, ge=0)
    """The most that one dataset's run may spend, in dollars."""
    requests: int | None = Field(None, ge=0)
    """The most requests that one dataset's run may send."""
    per: Literal["dataset", "command"] = "dataset"
    """With `command`, all the datasets that one command judges share `dollars` and `requests`."""
    unattended_dollars: float = Field(10, ge=0)
    """The budget of a run that a sensor or schedule starts, where neither key above is set."""
    unattended_requests: int = Field(5000, ge=0)
    """Takes the place of `unattended_dollars` where a model's price is unknown."""

    def after(self, dollars: float, requests: int) -> "BudgetConfig":
        """What is left once this much is spent."""
        spent = {"dollars": dollars, "requests": requests}
        limits = {name: most for name in spent if (most := getattr(self, name)) is not None}
        left = {name: max(0, most - spent[name]) for name, most in limits.items()}
        return self.model_copy(update=left)
