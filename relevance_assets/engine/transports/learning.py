"""Before a batch: a direct request shows in seconds what a batch would take hours to reject."""

from collections import Counter
from collections.abc import Iterable

from relevance_assets.domain.calls import BudgetSpent, Order
from relevance_assets.domain.cases import RubricName
from relevance_assets.engine.attempts import FATAL, TRIES, Done, JudgingContext, Outcome
from relevance_assets.engine.openai.endpoint import EndpointError
from relevance_assets.engine.openai.responses import Fault
from relevance_assets.engine.transports.live import MOST_ALONE, LiveTransport


async def learn_directly(
    context: JudgingContext, orders: Iterable[Order], done: Done
) -> tuple[list[Order], set[RubricName]]:
    """Sends the first request of each rubric that its model has not yet answered.

    Returns the orders that are left for a batch, and the rubrics that got a reply.
    """
    sent, rejected, answered = Counter[RubricName](), Counter[RubricName](), set[RubricName]()
    rest = []
    for order in orders:
        rubric = order[0].rubric
        judge = context.judges[rubric]
        if rubric not in sent:
            context.recall(judge)
        outcomes: dict[int, Outcome] = {}
        known = rubric in judge.dialect.tried or judge.dialect.batch_only
        if not known and sent[rubric] < MOST_ALONE:
            live = LiveTransport(context, tolerate_outage=True)
            outcomes = await _send(live, order)
            answered |= live.answered
        faults = [found for found in outcomes.values() if isinstance(found, Fault)]
        if not outcomes or any(fault.code in TRIES for fault in faults):
            sent[rubric] = MOST_ALONE
            rest.append(order)
            continue
        sent[rubric] += 1
        done(order[0].key, outcomes)
        if faults and faults[0].code in ("rejected", "blocked"):
            rejected[rubric] += 1
            if rejected[rubric] == MOST_ALONE:
                raise live.endpoint.explain(faults[0], judge.prompt.version.model)
    return rest, answered


async def _send(live: LiveTransport, order: Order) -> dict[int, Outcome]:
    """Empty if the request couldn't go directly, but may still go in a batch."""
    outcomes: dict[int, Outcome] = {}
    try:
        await live.send([order], lambda _, found: outcomes.update(found))
    except BudgetSpent:
        pass  # half the price may still fit
    except EndpointError as error:
        if error.code in FATAL and error.code != "batch_only":
            raise
    return outcomes
