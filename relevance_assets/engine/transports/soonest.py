"""For requests that shouldn't wait for a batch, such as the canary's."""

from collections.abc import Sequence

from relevance_assets.domain.calls import Order
from relevance_assets.engine.attempts import Done, JudgingContext
from relevance_assets.engine.openai.endpoint import EndpointError
from relevance_assets.engine.transports.batch import BatchTransport
from relevance_assets.engine.transports.live import LiveTransport


async def send_soonest(context: JudgingContext, orders: Sequence[Order], done: Done) -> None:
    """Sends one model's orders directly, or in a batch if its endpoint takes nothing else."""
    judge = context.judges[orders[0][0].rubric]
    context.recall(judge)
    if not (context.config.batch and judge.dialect.batch_only):
        try:
            return await LiveTransport(context).send(orders, done)
        except EndpointError as error:
            if error.code != "batch_only" or not context.config.batch:
                raise
    return await BatchTransport(context, done).send(orders, tolerate_outage=False)
