"""Which epoch a reply belongs to, going by the name of the model that served it."""

from collections.abc import Callable

from relevance_assets.ledger.ledger import Ledger

MOST_MOVES = 3  # in one run; names that keep changing are pooled, like those that alternate


class Epochs:
    """One model's epoch, as one run sees it."""

    def __init__(self, model: str, ledger: Ledger, warn: Callable[[str], None]) -> None:
        self._model, self._ledger, self._warn = model, ledger, warn
        self.current = ledger.epoch(model)
        self._names = ledger.served_names(model)
        self.left: set[int] = set()  # epochs that this run has left because the served name changed

    def of(self, name: str | None, sent_in: int) -> int:
        """The epoch to file a reply under. It may become the current one."""
        if name is None:
            return sent_in
        if name not in self._names:  # another worker may have met it first
            self._names = self._ledger.served_names(self._model) | self._names
        known = self._names.get(name)
        if known == self.current:
            return known
        if known in self.left and sent_in != self.current:
            return known  # it was in flight when the model changed
        if known in self.left or len(self.left) >= MOST_MOVES:
            self._pool(name)
            return self.current
        epoch = self._ledger.follow(self._model, name)
        self._names[name] = epoch
        if epoch != self.current:
            self.left.add(self.current)
            self.current = epoch
            self._warn(
                f"{self._model} is now served as {name}. That is judge epoch {epoch}, and "
                "verdicts of other epochs are not reused."
            )
        return epoch

    def of_batched(self, name: str | None, sent_in: int) -> int:
        """A batch may have been sent long ago, and must not bring a past epoch back."""
        if sent_in != self.current:
            if sent_in not in self._names.values():
                return sent_in  # a canary ended it, so a name can't tell which model replied
            if name in self._names:
                return self._names[name]
        return self.of(name, sent_in)

    def catch_up(self) -> None:
        """Takes up the epoch and served names that other processes have stored."""
        if (current := self._ledger.epoch(self._model)) != self.current:
            self.left.add(self.current)
        self.current, self._names = current, self._ledger.served_names(self._model)

    def _pool(self, name: str) -> None:
        names = {name} | {old for old, epoch in self._names.items() if epoch in self.left}
        self._ledger.pool(self._model, names, self.current)
        self._names |= dict.fromkeys(names, self.current)
        self._warn(
            f"The endpoint alternates between served names for {self._model}. They are pooled as "
            f"one judge, in epoch {self.current}. Pin a dated model to get a steady judge."
        )

    def start(self, reason: str) -> int:
        self.current = self._ledger.new_epoch(self._model, reason)
        self._names = self._ledger.served_names(self._model)
        return self.current
