"""The canary: stored requests, asked again to show a model that changed behind its name."""

import heapq
import json
from collections.abc import Sequence

from relevance_assets.domain.calls import BudgetSpent, Probe, Replay, Request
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


def draw(
    prompt: Prompt, pools: Sequence[Sequence[Case]], ledger: Ledger, epoch: int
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
            ledger.set_note(name, json.dumps(drawn))
    return drawn


async def replay(
    context: JudgingContext, rubric: RubricName, *pools: Sequence[Case]
) -> Probe | None:
    prompt, _, epochs = context.judges[rubric]
    epoch = epochs.current
    drawn = draw(prompt, pools, context.ledger, epoch)
    stored = context.ledger.judgments((request.key for request in drawn), epoch)
    grades = {slot: found.verdict.score for slot, found in stored.items() if found.verdict}
    drawn = [r for r in drawn if all((r.key, at) in grades for at in range(r.size))]
    if not drawn:
        return None
    replays: list[Replay] = []
    failed: list[str] = []
    by_key = {request.key: request for request in drawn}

    scale = prompt.rubric.scale
    sign = 1 if scale.higher_is_better else -1  # so that a positive shift is always a kinder judge

    def done(key: str, outcomes: dict[int, Outcome]) -> None:
        request = by_key[key]
        fresh = {at: found.score for at, found in outcomes.items() if isinstance(found, Verdict)}
        if len(fresh) < request.size:
            failed.append(request.key)
            return
        # An item on which the judge abstained, then or now, has no pair of values to compare.
        pairs = [
            (old, new) for at, new in sorted(fresh.items()) if new and (old := grades[key, at])
        ]
        before = tuple(sign * scale.level(old).value for old, _ in pairs)
        after = tuple(sign * scale.level(new).value for _, new in pairs)
        replays.append(Replay(request.key, request.case_id, before, after))

    unsent = 0
    try:
        with context.meter.rationed(BUDGET_SHARE):
            orders = [(r._replace(purpose="canary"), range(r.size)) for r in drawn]
            await send_soonest(context, orders, done)
    except BudgetSpent:
        unsent = len(drawn) - len(replays) - len(failed)
        context.warn(
            f"The budget let the {rubric} canary replay only {len(replays)} of {len(drawn)} "
            "requests, so a changed judge is harder to see. Raise the budget."
        )
    if failed:
        context.warn(f"{len(failed)} of the {rubric} canary's requests got no valid verdict.")
    return Probe(rubric, epoch, epochs.current != epoch, sorted(replays), len(failed) + unsent)
