"""Puts the embedded judge behind the ledger: each verdict is a logged call, like any other."""

import asyncio
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from datetime import UTC, datetime

from relevance_assets import embedded
from relevance_assets.domain.calls import Call, Order, ParsedReply, Request
from relevance_assets.domain.verdicts import Verdict
from relevance_assets.domain.versions import JudgeVersion
from relevance_assets.engine.attempts import Done, Outcome
from relevance_assets.engine.journal import Journal
from relevance_assets.engine.openai.responses import Fault
from relevance_assets.engine.prompt import to_json
from relevance_assets.ledger.ledger import Ledger
from relevance_assets.rubrics import rubric_of


async def grade_locally(
    judge: embedded.EmbeddedJudge,
    version: JudgeVersion,
    ledger: Ledger,
    evaluation_id: str | None,
    orders: Iterable[Order],
    done: Done,
) -> None:
    queue, journal, loop = iter(orders), Journal(ledger), asyncio.get_running_loop()
    threads = ThreadPoolExecutor(judge.WORKERS, "embedded")
    graders = {name: rubric_of(own).embedded for name, own in version.items()}

    async def work() -> None:
        for request, _ in queue:
            grade, reply = graders[request.rubric], None
            assert grade  # any other rubric is refused when the version is resolved
            call = _call(journal.uid(), evaluation_id, version, request)
            try:
                verdicts = await loop.run_in_executor(threads, grade, judge, request)
            except embedded.Unreadable as error:
                fault = Fault("unreadable", str(error))
                outcomes: dict[int, Outcome] = dict.fromkeys(call.positions, fault)
                call = replace(call, error=str(fault))
            else:
                outcomes = dict(enumerate(verdicts))
                call = replace(call, raw_reply=_raw_reply(verdicts))
                reply = ParsedReply(call, verdicts)
            await journal.store(call, reply)
            done(request.key, outcomes)

    # Twice the threads, so that none idles while a verdict goes to disk.
    workers = [asyncio.create_task(work()) for _ in range(2 * judge.WORKERS)]
    try:
        await asyncio.gather(*workers)
    finally:
        for worker in workers:
            worker.cancel()
        threads.shutdown(wait=False, cancel_futures=True)
        journal.close()


def _raw_reply(verdicts: Sequence[Verdict]) -> str:
    said = [{k: v for k, v in asdict(verdict).items() if v is not None} for verdict in verdicts]
    return to_json(said[0] if len(said) == 1 else said)


def _call(uid: str, evaluation_id: str | None, version: JudgeVersion, request: Request) -> Call:
    model = version[request.rubric].model_version
    texts = {
        "query": request.query,
        "passages": request.texts if request.context_recorded else None,
        "answer": request.answer,
        "gold_answer": request.gold_answers or request.gold_answer,
        "history": request.history or None,
        "sentences": request.spans or None,
    }
    return Call(
        uid=uid,
        request_key=request.key,
        epoch=0,
        attempt=1,
        evaluation_id=evaluation_id,
        rubric=request.rubric,
        case_id=request.case_id,
        passage_ids=request.passage_ids,
        positions=range(request.size),
        high_risk=False,
        purpose=request.purpose,
        request_head=f'{{"model": {to_json(model)}, ',
        request_tail=to_json({name: text for name, text in texts.items() if text is not None})[1:],
        created_at=datetime.now(UTC),
        cost=0.0,
    )
