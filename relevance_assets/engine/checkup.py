"""One real request to a model, to see whether it can judge and what its endpoint takes."""

import json
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from relevance_assets.config.judge import BudgetConfig, JudgeConfig, is_address
from relevance_assets.domain.cases import Case, Passage
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.versions import JudgeVersion, RubricVersion
from relevance_assets.engine.openai.endpoint import EndpointError, address
from relevance_assets.engine.runner import Runner
from relevance_assets.ledger.ledger import Ledger

CASE = Case(
    "doctor",
    "When does the library open?",
    gold_answer="It opens at nine.",
    answer="The library opens at nine.",
    passages=(Passage("hours", "The library is open from nine to five."),),
)
_LONGEST_PLAIN_PART = 16  # characters; a longer part of an address may be a secret


@dataclass
class Checkup:
    model: str
    rubric: str
    address: str
    problem: str | None = None  # why there is no verdict
    grade: str | None = None
    rationale: str | None = None
    served_model: str | None = None
    accepted: dict[str, object] = field(default_factory=dict)  # the request's settings
    rejected: list[str] = field(default_factory=list)  # a phrase for each
    batch_only: bool = False
    input_price: float | None = None  # dollars for a million tokens
    output_price: float | None = None
    requests: int = 0
    cost: float | None = None


async def check(
    version: RubricVersion,
    config: JudgeConfig,
    budget: BudgetConfig,
    ledger: Ledger,
    notify: Callable[[str], None],
) -> Checkup:
    """What it learns of the endpoint replaces what `ledger` remembers. Nothing else is stored."""
    found = Checkup(version.model, version.rubric, _shown(address(config)))
    # In an empty ledger, no stored verdict or earlier rejection can stand in for the request.
    with tempfile.TemporaryDirectory() as folder, Ledger(Path(folder, "ledger.sqlite")) as empty:
        only = JudgeVersion({version.rubric: version})
        runner = Runner(only, config, empty, root=Path(folder), budget=budget, notify=notify)
        context = runner.context
        judge = context.judges[version.rubric]
        try:
            outcome = next(iter(await runner.grade([CASE]))).judgment
        except RelevanceError as error:
            found.problem = error.problem if isinstance(error, EndpointError) else str(error)
        else:
            if verdict := outcome.verdict:
                scale = judge.prompt.rubric.scale
                found.grade = scale.level(verdict.score).name if verdict.score else "none"
                found.rationale = verdict.rationale
            else:
                found.problem = f"It gave no verdict ({outcome.failure}: {outcome.failure_detail})."
        calls = [call for page in empty.calls_after(0) for call in page]
    for call in calls:
        if call["http_status"] == 200:
            found.served_model, found.accepted = call["served_model"], _settings(call["request"])
    found.rejected, found.batch_only = judge.dialect.changes(), judge.dialect.batch_only
    if judge.dialect.tried or judge.dialect.batch_only:
        ledger.set_note(context.note_name(judge), judge.dialect.to_note())
    found.requests, found.cost = runner.usage.requests, runner.usage.cost
    if calls:
        # For a thousand tokens, since list prices rise for very long prompts.
        prices = (context.meter.price(version.model, *both) for both in ((1000, 0), (0, 1000)))
        found.input_price, found.output_price = (p and round(p * 1000, 6) for p in prices)
    return found


def _settings(request: str) -> dict[str, object]:
    settings = json.loads(request)
    if "response_format" in settings:
        settings["response_format"] = settings["response_format"]["type"]
    return {name: value for name, value in settings.items() if name not in ("model", "messages")}


def _shown(url: str) -> str:
    if not is_address(url):
        return "not an address"
    parts = urlsplit(url)
    path = (part if len(part) <= _LONGEST_PLAIN_PART else "…" for part in parts.path.split("/"))
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{'/'.join(path)}"
