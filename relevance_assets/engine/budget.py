"""Prices, what a run has paid, and its budget."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from relevance_assets.config.judge import BudgetConfig, JudgeConfig
from relevance_assets.domain.calls import BudgetCounter, BudgetSpent, Spending, Usage
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.engine.openai.endpoint import address
from relevance_assets.engine.openai.responses import Response

BATCH_RATE = 0.5  # of the price
STANDARD = "default"  # the service tier
# Its other names. A batch's discount is `BATCH_RATE`.
_ALSO_STANDARD = ("auto", "standard", "standard_only", "on_demand", "batch")
_GAVE_UP = (408, 504, 524)  # statuses of a gateway that stopped waiting for the model


def tokens_in(text: str) -> int:
    """A rough count: tokenizers differ, and none is at hand."""
    return len(text.encode()) // 4 + 1


def _tier(name: object) -> str:
    tier = str(name or STANDARD).lower()
    # OpenAI's replies say priority where a request said fast.
    return STANDARD if tier in _ALSO_STANDARD else {"fast": "priority"}.get(tier, tier)


@dataclass
class LocalBudgetCounter:
    dollars: float = 0.0  # known costs, and the worst case of each request whose cost is not
    requests: int = 0
    total: Spending | None = None  # a wider tally, to which each change is added too

    def take(self, dollars: float, most_dollars: float | None, most_requests: int | None) -> bool:
        if most_requests is not None and self.requests >= most_requests:
            return False
        if most_dollars is not None and self.dollars + dollars > most_dollars:
            return False
        self.adjust(dollars, 1)
        return True

    def adjust(self, dollars: float, requests: int = 0) -> None:
        self.dollars += dollars
        self.requests += requests
        if self.total:
            self.total.dollars += dollars
            self.total.requests += requests

    def spent(self) -> tuple[float, int]:
        return self.dollars, self.requests


class Meter:
    def __init__(
        self, config: JudgeConfig, budget: BudgetConfig, models: Collection[str], unattended: bool
    ) -> None:
        self._config, self._budget, self._models = config, budget, models
        self._by_default = unattended and budget.dollars is None and budget.requests is None
        self._asked = _tier(config.params.get("service_tier"))
        # Those that may serve the next request: an account's settings can choose one too.
        self._tiers = {model: {self._asked, STANDARD} for model in models}
        self._unlisted: set[str] = set()  # models
        self._halted: BudgetSpent | None = None
        self.missing_prices: list[str] = []  # advice, for prices that only a reply showed to lack
        self.usage = Usage()
        self.unmetered = 0  # replies that gave no token counts
        self._metered = 0
        self._known: float | None = 0.0  # dollars, until a reply's price is unknown
        self._share = 1.0  # of the budget, that may be spent for now
        self.counter: BudgetCounter = LocalBudgetCounter()

    def price(
        self,
        model: str,
        sent: int,
        written: int,
        cached: int = 0,
        cache_writes: int = 0,
        *,
        tier: str | None = None,
    ) -> float | None:
        """`cached` and `cache_writes` are parts of `sent`. By default, in the tier asked for."""
        tier, prices = tier or self._asked, self._config.prices
        if own := prices.get(f"{model}@{tier}") or (tier == self._asked and prices.get(model)):
            if cache_writes and own.cache_write is None:
                return None
            dollars = (sent - cached - cache_writes) * own.input + written * own.output
            dollars += cached * (own.input if own.cache_read is None else own.cache_read)
            return (dollars + cache_writes * (own.cache_write or 0)) / 1e6
        if model in prices or model in self._unlisted:
            return None
        import genai_prices

        usage = genai_prices.Usage(
            input_tokens=sent,
            output_tokens=written,
            cache_read_tokens=cached,
            cache_write_tokens=cache_writes,
        )
        try:
            # By address, so that a provider's price is never put on another's server.
            found = genai_prices.calc_price(
                usage,
                model,
                provider_api_url=address(self._config),
                price_context={"service_tier": tier},
            )
        except LookupError:
            self._unlisted.add(model)
            return None
        # For a tier that it doesn't list, the table gives the standard price.
        listed = [variant.when.get("service_tier") for variant in found.model.price_variants or ()]
        return float(found.total_price) if tier in (STANDARD, *listed) else None

    def _no_price(self, model: str, tier: str) -> str:
        where = "at this endpoint" if tier == STANDARD else f"in the service tier {tier}"
        key = model if tier == self._asked else f"{model}@{tier}"
        return (
            f"the price of {model} {where} is unknown. Set input and output under "
            f'[judge.prices."{key}"], in dollars for a million tokens'
        )

    def _cannot_keep(self, model: str, tier: str) -> str:
        problem = self._no_price(model, tier)
        return f"The budget is in dollars, but {problem}, or set budget.requests instead."

    @cached_property
    def limits(self) -> tuple[float | None, int | None]:
        budget = self._budget
        if budget.dollars is None and not self._by_default:
            return None, budget.requests
        unpriced = [model for model in self._models if self.price(model, 1, 1) is None]
        if self._by_default:
            return (
                (None, budget.unattended_requests)
                if unpriced
                else (budget.unattended_dollars, None)
            )
        if unpriced:
            raise RelevanceError(self._cannot_keep(unpriced[0], self._asked))
        return budget.dollars, budget.requests

    def worst_case(self, model: str, sent: int, limit: int) -> float:
        """Dollars to set aside for a request. Its tokens are a guess, so they count double."""
        if self.limits[0] is None:
            return 0.0
        return max(self.price(model, 2 * sent, limit, tier=t) or 0.0 for t in self._tiers[model])

    @contextmanager
    def rationed(self, share: float) -> Iterator[None]:
        """Meanwhile, only this share of the budget may be spent."""
        self._share = share
        try:
            yield
        finally:
            self._share = 1.0

    def reserve(self, dollars: float) -> BudgetSpent | None:
        """Counts a request as sent, unless it would break the budget."""
        if self._halted:
            return self._halted
        most_dollars, most_requests = self.limits
        ration = most_requests and int(most_requests * self._share)
        if self.counter.take(dollars, most_dollars and most_dollars * self._share, ration):
            self.usage.requests += 1
            return None
        if ration is not None and self.counter.spent()[1] >= ration:
            return self._spent(f"{most_requests:,} requests", "requests")
        return self._spent(f"${most_dollars:g}", "dollars")

    def affords(self, wanted: Usage) -> bool:
        """Whether what is left of the budget covers an estimate."""
        (most_dollars, most_requests), (dollars, requests) = self.limits, self.counter.spent()
        too_many = most_requests is not None and requests + wanted.requests > most_requests
        too_dear = most_dollars is not None and dollars + (wanted.cost or 0) > most_dollars
        return not (wanted.requests and (too_many or too_dear))

    def release(self, dollars: float) -> None:
        """Takes back a request that never reached the model."""
        self.usage.requests -= 1
        self.counter.adjust(-dollars, -1)

    def _spent(self, amount: str, unit: str) -> BudgetSpent:
        key = f"unattended_{unit}" if self._by_default else unit
        budget = f"The budget of {amount}"
        if self._budget.per == "command" and not self._by_default:
            budget = f"What the command's budget had left for this dataset, {amount},"
        return BudgetSpent(
            f"{budget} allows no further request. All verdicts so far are kept: "
            f"run again to go on from here, or raise budget.{key}."
        )

    def settle(
        self, model: str, reserved: float | None, response: Response, rate: float = 1
    ) -> float | None:
        """Returns what the response cost, where that is known.

        `reserved` is None for a request that an earlier run sent, on its own budget.
        """
        self.usage.requests += reserved is None
        if response.fault and not response.generated:
            # A reply that was lost on the way may have been billed.
            lost = response.status in (None, *_GAVE_UP) and response.fault.code != "unreachable"
            if reserved and not lost:
                self.counter.adjust(-reserved)
            return None
        cache = response.cached_tokens, response.cache_write_tokens
        sent, written, cost = response.input_tokens, response.output_tokens, None
        self.usage.input_tokens += sent or 0
        self.usage.output_tokens += written or 0
        if sent is None or written is None:
            self.unmetered += 1
        else:
            tier = _tier(response.service_tier or self._asked)
            self._tiers[model].add(tier)
            self._metered += 1
            if (cost := self.price(model, sent, written, *cache, tier=tier)) is None:
                self._known = None
                self._note_missing_price(model, tier)
            else:
                cost *= rate
                self._known = None if self._known is None else self._known + cost
                if reserved is not None:
                    self.counter.adjust(cost - reserved)
        self.usage.cost = self._known if self._metered else None
        return cost

    def _note_missing_price(self, model: str, tier: str) -> None:
        if self.price(model, 1, 1, tier=tier) is not None:
            # What was set aside stays charged, and its doubled input covers the writes.
            advice = (
                f"The cost is unknown, since {model} wrote to its provider's cache. Set "
                "cache_write beside its input under [judge.prices]."
            )
        elif self.price(model, 1, 1) is not None:
            advice = f"The cost is unknown, since {self._no_price(model, tier)}."
            if self._by_default:
                self.limits = None, self._budget.unattended_requests
            elif self._budget.dollars is not None:  # no worst case is known for this tier
                self._halted = BudgetSpent(self._cannot_keep(model, tier))
        else:
            return  # it was unknown before anything was sent
        if advice not in self.missing_prices:
            self.missing_prices.append(advice)
