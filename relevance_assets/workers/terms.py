"""What a run and its workers tell each other."""

from pydantic import BaseModel

from relevance_assets.config.judge import BudgetConfig, JudgeConfig
from relevance_assets.domain.cases import RubricName
from relevance_assets.domain.versions import JudgeVersion

TICK = 1.0  # seconds between two reports, or two looks at them
# A worker has these from its own config: they may hold a secret, or say where its key goes.
WORKERS_OWN = {"base_url", "api_key_env", "azure_api_version", "embedded"}


class Terms(BaseModel):
    """All that a worker needs in order to judge as the run itself would."""

    release: str
    version: JudgeVersion
    config: JudgeConfig
    address: str  # a digest
    budget: BudgetConfig
    unattended: bool
    tolerate_outage: bool
    evaluation_id: str | None
    epochs: dict[RubricName, int]
    left: dict[RubricName, set[int]]


class News(BaseModel):
    """What has happened in a shard since its last report."""

    settled: list[tuple[str, int, tuple[str, str] | None]] = []  # key, position, and any fault
    warnings: list[str] = []
    notices: list[str] = []
    unmetered: int = 0
    loss: str | None = None  # why the shard got no reply at all


def lock_names(version: JudgeVersion) -> list[str]:
    """Shards share these locks while they send, so that the next run can wait for them."""
    return sorted({f"shards of {model}" for model in version.models})
