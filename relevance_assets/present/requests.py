"""What requests were sent for, and what they cost."""

from collections.abc import Mapping

from relevance_assets.domain.calls import Purpose
from relevance_assets.present.wording import price
from relevance_assets.text.plain import count

PURPOSES: Mapping[Purpose, str] = {
    "judge": "to grade outputs",
    "baseline": "to grade the baseline's again beside them",
    "second_look": "for another look at close calls",
    "canary": "to check that the model has not changed",
    "planted": "to test the judge on planted faults",
    "generate": "to write and check questions",
}


def cost(purposes: Mapping[Purpose, int], tokens: int, dollars: float | None) -> str:
    sent = {words: purposes[name] for name, words in PURPOSES.items() if purposes.get(name)}
    if not sent:
        return "no request, no cost"
    parts = ", ".join(f"{number:,} {words}" for words, number in sent.items())
    why = f"({parts})" if len(sent) > 1 else next(iter(sent))
    requests = count(sum(sent.values()), "request")
    return f"{requests} {why}, {count(tokens, 'token')}, {price(dollars)}"
