"""`[datasets.NAME]`: where cases come from, and when they are judged."""

import re
import sys
from datetime import date
from pathlib import Path
from typing import Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, JsonValue, StrictInt, field_validator, model_validator

from relevance_assets.config.policy import GateConfig
from relevance_assets.config.rubrics import RubricName
from relevance_assets.config.section import Section
from relevance_assets.config.systems import HttpConfig

DATE = "{date}"
_CRON_SHORTHANDS = ("@hourly", "@daily", "@midnight", "@weekly", "@monthly", "@yearly", "@annually")
_CRON_FIELDS = (
    ("minute", 0, 59, ""),
    ("hour", 0, 23, ""),
    ("day", 1, 31, "l"),
    ("month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"),
    ("weekday", 0, 7, "sun mon tue wed thu fri sat"),
)
_CRON_TERM = re.compile(r"(?:\*|(\w+)(?:-(\w+))?)(?:/[1-9]\d?|#[1-5])?", re.ASCII)


def function_name(given: str) -> str:
    """As MODULE:FUNCTION, also where the module is given by its file. Raises ValueError."""
    file, _, function = given.strip().removesuffix("()").partition(":")
    module = file.removeprefix("./").removesuffix(".py").replace("/", ".")
    if not all(re.fullmatch(r"[\w-]+(\.[\w-]+)*", part) for part in (module, function)):
        raise ValueError(
            "write it as MODULE:FUNCTION, such as rag:ask for the function ask in rag.py, which "
            "is in the project's folder."
        )
    return f"{module}:{function}"


class ColumnsConfig(Section):
    """Which column holds what, where its name isn't a known one. `""` means that none does.

    In traces, each names a field of a span, as `SPAN:FIELD`.
    """

    id: str | None = None
    """The case's id."""
    query: str | None = None
    """The query."""
    gold_answer: str | None = None
    """The answer that people expect."""
    answer: str | None = None
    """The system's answer."""
    answer_label: str | None = None
    """The answer's expected grade, or range of grades."""
    split: str | None = None
    """The split, such as `holdout`."""
    history: str | None = None
    """The messages before the query, each with `role` and `content`."""
    conversation_id: str | None = None
    """The conversation that the case is a turn of."""
    trace_id: str | None = None
    """The trace that the case came from."""
    time: str | None = None
    """When the request was made."""
    evidence_ids: str | None = None
    """The ids of the passages that are known to be relevant, retrieved or not."""
    evidence_texts: str | None = None
    """The texts that answer the query, however they are chunked."""
    passages: str | None = None
    """With one row a case: the list of passages."""
    passage_ids: str | None = None
    """With one row a case: the list of the passages' ids."""
    passage_labels: str | None = None
    """With one row a case: the list of the passages' labels."""
    passage: str | None = None
    """With one row a passage: its text."""
    passage_id: str | None = None
    """With one row a passage: its id."""
    passage_label: str | None = None
    """With one row a passage: its label."""
    passage_score: str | None = None
    """With one row a passage: the retriever's score."""
    rank: str | None = None
    """With one row a passage: its rank, lowest first."""
    signals: list[str] = []
    """Columns of numbers to take as signals."""
    tags: list[str] = []
    """Fields to keep as tags that would be left out, such as `provider.label` in an export."""


class SampleConfig(Section):
    size: int = Field(ge=1)
    """How many to judge."""
    of: Literal["requests", "conversations"] = "requests"
    """What is drawn: single requests, or conversations with all of their turns."""
    seed: int = 0
    """Another seed draws another sample from the same files."""


class DatasetConfig(Section):
    path: Path
    """A file of cases or traces, a TREC run, a BEIR folder, or a pattern for the newest file.
    With `{date}` in it, the dataset is daily."""
    start_date: date | None = Field(None, ge=date(2000, 1, 1))
    """The first day of a daily dataset, such as `"2026-12-01"`."""
    files: int = Field(default=1, ge=1)
    """With a pattern as `path`: how many of the newest files are read together. A daily dataset
    reads all of a day's files."""
    sample: SampleConfig | None = None
    """Judge only a seeded sample of the files. Unlike `--limit`, this makes a real evaluation."""
    rubrics: list[RubricName] | None = Field(None, min_length=1)
    """What is judged: any of `answer`, `passage`, `faithfulness`, `correctness` and `recall`, and
    your own under `[rubrics.NAME]`. By default the first two."""
    labelled_by: Literal["people", "model"] = "people"
    """Who wrote the file's labels. A model's labels never make a judge calibrated."""
    schedule: str | None = None
    """When the drift job runs, as a cron expression. With none, it runs only when asked,
    or for a daily dataset at 06:00."""
    timezone: str = "UTC"
    """The time zone of the schedule and of a daily dataset's days, such as `Europe/Paris`."""
    function: str | None = None
    """The system under test as a Python function, such as `rag:ask` for `ask` in `rag.py`. It is
    imported from the project's folder."""
    settings: dict[str, JsonValue] = {}
    """The function's keyword arguments. A command gets them with each query, and `http.body` as
    `{settings.NAME}`."""
    function_concurrency: int = Field(default=4, ge=1, le=256)
    """How many calls of the function are under way at once."""
    function_timeout: float = Field(default=60, gt=0)
    """Seconds that one call may take. Importing its module may take ten times as long."""
    command: list[str] | None = None
    """The system under test, as a list of arguments. It reads queries and writes outputs."""
    command_timeout: float = Field(default=3600, gt=0)
    """Seconds that the command may take for all of its queries."""
    command_tags: list[str] = []
    """The tags that the command is sent with each query. By default it gets none."""
    http: HttpConfig | None = None
    """The system under test as a service."""
    columns: ColumnsConfig = ColumnsConfig()
    """Which column holds what, where its name isn't a known one. `""` means that none does."""
    sheet: str | None = None
    """The sheet of an xlsx file. Needed when several hold cases."""
    queries: Path | None = None
    """For a TREC run: the queries' texts, by id."""
    corpus: Path | None = None
    """For a TREC run: the passages' texts, by id."""
    qrels: Path | None = None
    """For a TREC run or a BEIR folder: the relevance judgments."""
    grades: dict[str, StrictInt | str | list[StrictInt]] = {}
    """The label for each value in `qrels` or `columns.passage_label`: `{ 0 = "1-3", 1 = 5 }`."""
    depth: int = Field(default=10, ge=1)
    """For a TREC run: how many of each query's top passages are read."""
    gate: GateConfig | None = None
    """Overrides `[gate]` for this dataset, key by key. A key that is left out is inherited."""

    @property
    def has_system(self) -> bool:
        return bool(self.function or self.command or self.http)

    def on(self, day: date) -> "DatasetConfig":
        """One day of a daily dataset."""
        path = Path(str(self.path).replace(DATE, day.isoformat()))
        return self.model_copy(update={"path": path, "files": sys.maxsize})

    @model_validator(mode="after")
    def _has_both_keys_if_daily(self) -> Self:
        if DATE in str(self.path) and not self.start_date:
            raise ValueError(
                f'its path has {DATE}, so give its first day, as in start_date = "2026-12-01".'
            )
        if self.start_date and DATE not in str(self.path):
            raise ValueError(
                f'it has a start_date, so put {DATE} in its path, as in "logs/{DATE}.jsonl".'
            )
        if self.start_date and self.files > 1:
            raise ValueError("a daily dataset reads all of a day's files, so leave out files.")
        return self

    @model_validator(mode="after")
    def _has_one_system(self) -> Self:
        named = [key for key in ("function", "command", "http") if getattr(self, key)]
        if len(named) > 1:
            both = " and ".join(named[:2])
            raise ValueError(f"it has both {both}. Keep one, or make two datasets.")
        if self.command_tags and not self.command:
            raise ValueError("command_tags needs a command. In http.body, write {tags.NAME}.")
        return self

    @field_validator("function")
    @classmethod
    def _names_a_function(cls, name: str | None) -> str | None:
        return name if name is None else function_name(name)

    @field_validator("sample", mode="before")
    @classmethod
    def _may_be_a_size(cls, sample: object) -> object:
        return {"size": sample} if type(sample) is int else sample

    @field_validator("command", mode="before")
    @classmethod
    def _is_an_argument_list(cls, command: object) -> object:
        if isinstance(command, str) or command == []:
            raise ValueError('write it as a list of arguments, such as ["python", "rag.py"].')
        return command

    @field_validator("timezone")
    @classmethod
    def _is_a_time_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise ValueError("not a time zone. Use a name such as Europe/Paris or UTC.") from None
        return name

    @field_validator("schedule")
    @classmethod
    def _is_cron(cls, schedule: str | None) -> str | None:
        if schedule is None or schedule in _CRON_SHORTHANDS:
            return schedule
        from croniter import CroniterError, croniter  # few projects need it

        fields = schedule.lower().split()
        if len(fields) != len(_CRON_FIELDS):
            raise ValueError(
                'a cron expression has five fields: minute hour day month weekday, as "0 6 * * *".'
            )
        for field, (name, low, high, words) in zip(fields, _CRON_FIELDS, strict=True):
            for term in field.split(","):
                match = _CRON_TERM.fullmatch(term)
                if not match or not all(
                    low <= int(end) <= high if end.isdigit() else end in words.split()
                    for end in filter(None, match.groups())
                ):
                    raise ValueError(
                        f"the {name} is not valid. Use *, or {low}-{high}, "
                        "as a number, range, list or step."
                    )
        try:
            croniter(schedule).get_next()
        except CroniterError:
            raise ValueError(
                "it names no time that will come. Check its day, month and weekday."
            ) from None
        return schedule
