"""Verdicts that were paid for when an unrecorded context was still sent as an empty one.

That could only lower the grade of an answer, and raise that of a refusal. So the best grade, for
an answer that does not decline, was right, and is not asked for again.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from relevance_assets.domain.cases import Case
from relevance_assets.domain.spool import Spool, batched
from relevance_assets.engine.prompt import Prompt
from relevance_assets.ledger.ledger import Ledger
from relevance_assets.text.languages import is_english
from relevance_assets.text.refusals import is_refusal


def as_already_graded(
    prompt: Prompt, cases: Sequence[Case], ledger: Ledger, epoch: int
) -> Sequence[Case]:
    """The cases, with an empty context for those that have such a verdict."""
    rubric = prompt.rubric
    may_lack = "passages" in rubric.shows - rubric.needs and not prompt.version.embedded
    if not may_lack or all(case.passages is not None for case in cases):
        return cases
    return Spool(case for batch in batched(cases) for case in _marked(prompt, batch, ledger, epoch))


def _marked(prompt: Prompt, batch: Sequence[Case], ledger: Ledger, epoch: int) -> Iterator[Case]:
    def slots(case: Case) -> list[tuple[str, int]]:
        if case.passages is not None:
            return []
        empty = replace(case, passages=())
        requests = prompt.requests(empty, list(prompt.rubric.items(empty)))
        return [(request.key, at) for request, _ in requests for at in range(request.size)]

    wanted = list(map(slots, batch))
    held = ledger.judgments({key for own in wanted for key, _ in own}, epoch)
    top = len(prompt.rubric.scale.levels)
    best = {slot for slot, one in held.items() if one.verdict and one.verdict.score == top}
    for case, own in zip(batch, wanted, strict=True):
        answer = case.answer or ""
        # Only an English refusal can be told by its words.
        is_right = own and best.issuperset(own) and is_english(answer) and not is_refusal(answer)
        yield replace(case, passages=()) if is_right else case
