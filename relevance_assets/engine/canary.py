"""The canary: stored requests, asked again to show a model that changed behind its name."""

import heapq
import json
from collections.abc import Collection, Sequence
from typing import NamedTuple

from relevance_assets.domain.calls import BudgetSpent, Order, Probe, Replay, Request
from relevance_assets.domain.cases import Case, RubricName
from relevance_assets.domain.spool import batched
from relevance_assets.domain.verdicts import Verdict
from relevance_assets.engine.attempts import JudgingContext, Outcome
from relevance_assets.engine.prompt import Prompt
from relevance_assets.engine.requests import Requests
from relevance_assets.engine.transports.soonest import send_soonest
from relevance_assets.ledger.ledger import Ledger

SIZE = 100
BUDGET_SHARE = 0.75  # with all of a small budget, each run would end before its first verdict


class Repeat(NamedTuple):
    """A request that had its verdicts, and was asked again under another key."""

    case_id: str
    stored_key: str
    fresh_key: str
    size: int


def draw(
    prompt: Prompt,
    pools: Sequence[Sequence[Case]],
    ledger: Ledger,
    epoch: int,
    *,
    keep: bool = True,
) -> list[Request]:
    """The fixed set of a rubric version and epoch, topped up from each pool while it is short."""
    name = f"canary/{prompt.version.raw_id}/{epoch}"
    drawn = [Request(*fields) for fields in json.loads(ledger.note(name) or "[]")]
    for cases in pools:
        if len(drawn) >= SIZE:
            break
        requests = Requests(prompt, cases, ledger, epoch)
        keys, taken = set[str](), {request.key for request in drawn}
        for batch in batched(requests.keys(answered=True)):
            # The smallest of hashes, and so a random sample.
            keys = set(heapq.nsmallest(SIZE - len(drawn), keys.union(batch) - taken))
        if keys:
            drawn += requests.with_keys(keys)
            if keep:
                ledger.set_note(name, json.dumps(drawn))
    return drawn


def orders(
    context: JudgingContext,
    rubric: RubricName,
    pools: Sequence[Sequence[Case]],
    *,
    keep: bool = True,
) -> list[Order]:
    """Those of the fixed set that have all of their verdicts."""
    prompt, _, epochs = context.judges[rubric]
    drawn = draw(prompt, pools, context.ledger, epochs.current, keep=keep)
    held = context.ledger.judged_at((request.key for request in drawn), epochs.current)
    return [
        (request._replace(purpose="canary"), range(request.size))
        for request in drawn
        if all((request.key, at) in held for at in range(request.size))
    ]


async def replay(
    context: JudgingContext, rubric: RubricName, *pools: Sequence[Case]
) -> Probe | None:
    prompt, _, epochs = context.judges[rubric]
    epoch, drawn = epochs.current, orders(context, rubric, pools)
    if not drawn:
        return None
    by_key = {request.key: request for request, _ in drawn}
    stored = context.ledger.judgments(by_key, epoch)
    replays: list[Replay] = []
    failed: list[str] = []

    def done(key: str, outcomes: dict[int, Outcome]) -> None:
        request = by_key[key]
        fresh = {at: found for at, found in outcomes.items() if isinstance(found, Verdict)}
        if len(fresh) < request.size:
            failed.append(request.key)
            return
        verdicts = [(stored[key, at].verdict, new) for at, new in sorted(fresh.items())]
        replays.append(_compared(prompt, key, request.case_id, verdicts))

    unsent = 0
    try:
        with context.meter.rationed(BUDGET_SHARE):
            await send_soonest(context, drawn, done)
    except BudgetSpent:
        unsent = len(drawn) - len(replays) - len(failed)
        context.warn(
            f"The budget let the {rubric} canary replay only {len(replays)} of {len(drawn)} "
            "requests, so a changed judge is harder to see. Raise the budget."
        )
    if failed:
        context.warn(f"{len(failed)} of the {rubric} canary's requests got no valid verdict.")
    return Probe(rubric, epoch, epochs.current != epoch, sorted(replays), len(failed) + unsent)


def of_repeats(context: JudgingContext, rubric: RubricName, repeats: Collection[Repeat]) -> Probe:
    """Repeats that are in the ledger, read as a canary. It sends nothing."""
    prompt, _, epochs = context.judges[rubric]
    keys = {key for one in repeats for key in (one.stored_key, one.fresh_key)}
    held, replays = context.ledger.judgments(keys, epochs.current), []
    for case_id, stored, fresh, size in repeats:
        if all((key, at) in held for key in (stored, fresh) for at in range(size)):
            verdicts = [(held[stored, at].verdict, held[fresh, at].verdict) for at in range(size)]
            replays.append(_compared(prompt, stored, case_id, verdicts))
    return Probe(rubric, epochs.current, False, replays, len(repeats) - len(replays))


def _compared(
    prompt: Prompt,
    key: str,
    case_id: str,
    verdicts: Sequence[tuple[Verdict | None, Verdict | None]],
) -> Replay:
    scale = prompt.rubric.scale
    sign = 1 if scale.higher_is_better else -1  # so that a positive shift is always a kinder judge
    # An item on which the judge abstained, then or now, has no pair of values to compare.
    pairs = [
        (old.score, new.score) for old, new in verdicts if old and new and old.score and new.score
    ]
    before = tuple(sign * scale.level(old).value for old, _ in pairs)
    after = tuple(sign * scale.level(new).value for _, new in pairs)
    return Replay(key, case_id, before, after)
