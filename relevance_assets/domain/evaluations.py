"""An evaluation: one judge version's grades of one dataset's outputs. Complete, it is fixed."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time
from functools import cached_property
from typing import Literal, NamedTuple, get_args

from relevance_assets.domain.cases import RubricName
from relevance_assets.domain.versions import JudgeVersion

EvaluationId = str
Stage = Literal["started", "probed", "judged", "checked", "validated", "measured", "complete"]
STAGES: tuple[Stage, ...] = get_args(Stage)


def now() -> datetime:
    """UTC with no zone attached, as the warehouse keeps it: zones need a DuckDB extension."""
    return datetime.now(UTC).replace(tzinfo=None)


def new_id() -> str:
    return f"{now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"


class Witness(NamedTuple):
    """A verdict that an evaluation used. No other ledger got that request's reply at that time."""

    model: str
    epoch: int
    request_key: str
    judged_at: datetime  # UTC


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    evaluation_id: str = field(default_factory=new_id)
    dataset: str
    run_id: str
    created_at: datetime = field(default_factory=now)
    day: date | None = None  # of a daily dataset
    backfilled: bool = False  # that day was already past, so it says nothing about today
    name: str | None = None
    meta: Mapping[str, str] = field(default_factory=dict)
    reason: str | None = None  # why the run started
    experiment: bool = False  # moves no baseline, sensor or alert
    gated: bool = False  # a gate made it, of a release that may never ship
    sample_size: int | None = None
    dataset_path: str | None = None
    outputs_from: str | None = None  # a file or a command, if not the dataset's own file
    labelled_by: str = "people"
    snapshot_id: str | None = None
    files_digest: str | None = None  # what a sensor would have seen of the dataset
    judge: str | None = None  # a JudgeVersion, as JSON
    judge_as_configured: str | None = None  # the same without weights, as a sensor sees it
    epochs: Mapping[RubricName, int] = field(default_factory=dict)
    # Models whose epoch began because the ledger lost verdicts. They may not have changed.
    lost_models: Sequence[str] | None = None
    baseline_id: str | None = None
    baseline_snapshot_id: str | None = None  # the baseline's cases, or a sample of them
    # Its cases, and those of the baseline that the dataset has lost and the system was asked too.
    asked_snapshot_id: str | None = None
    twin_dataset: str | None = None  # an older one with its questions, while nobody pins a baseline
    cases: int = 0
    missing_cases: int = 0
    items: int = 0
    scored: int = 0
    warnings: Sequence[str] = ()
    dataset_warnings: Sequence[str] | None = None  # those of them that reading the cases gave
    changes: Sequence[str] = ()  # since the baseline
    cause: str | None = None
    stage: Stage = "started"
    spent_dollars: float = 0.0  # what its steps so far count against the run's budget
    spent_requests: int = 0
    threshold: int | None = None  # the passing grade that its metrics were measured with
    settings: str | None = None  # those that decided its findings, as JSON

    @cached_property
    def version(self) -> JudgeVersion:
        assert self.judge is not None
        return JudgeVersion.model_validate_json(self.judge)

    @property
    def coverage(self) -> float:
        """The share of items scored. A missing case weighs as much as an average one."""
        present = 1 - self.missing_cases / self.cases if self.cases else 0.0
        # Rounded, so that exactly 98 in 100 is not a hair under 98%.
        return round(present * (self.scored / self.items if self.items else 1.0), 12)

    @property
    def time(self) -> datetime:
        """Its place in the dataset's history."""
        return datetime.combine(self.day, time.min) if self.day else self.created_at

    @property
    def label(self) -> str:
        """Its day and its name, for lists. Empty if it has neither."""
        return ", ".join(dict.fromkeys(str(one) for one in (self.day, self.name) if one))

    @property
    def title(self) -> str:
        return f'"{self.name}"' if self.name else self.evaluation_id

    def snapshot_beside(self, baseline_id: str | None) -> str | None:
        """The cases to compare with an evaluation. Beside its baseline, the removed ones too."""
        return (baseline_id == self.baseline_id and self.asked_snapshot_id) or self.snapshot_id

    def has_reached(self, stage: Stage) -> bool:
        return STAGES.index(self.stage) >= STAGES.index(stage)

    def same_judge(self, other: "Evaluation", rubric: RubricName | None = None) -> bool:
        """For one rubric, or else for all of this evaluation's. The other may lack it."""
        return all(
            name in self.version
            and name in other.version
            and self.version[name].id == other.version[name].id
            and self.version[name].rules == other.version[name].rules
            and self.epochs[name] == other.epochs[name]
            for name in ([rubric] if rubric else self.version)
        )
