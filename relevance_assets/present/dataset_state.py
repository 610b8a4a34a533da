"""How a dataset stands: the end of its history, its alerts, and what has been tried since."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.domain.sweeps import Sweep
from relevance_assets.present.alerts import standing_now
from relevance_assets.present.page import History, Tone
from relevance_assets.present.report import history
from relevance_assets.warehouse import alerts, evaluations, report_queries, sweeps
from relevance_assets.warehouse.database import Database


@dataclass(frozen=True)
class State:
    name: str
    latest: Evaluation | None  # the end of its history; with no history, the last one made
    history: History | None
    alerts: list[alerts.Alert]
    candidate: Evaluation | None = None  # the last that a gate has tested since
    sweeps: Sequence[Sweep] = ()  # the last one

    def place_by_trouble(self, tones: Mapping[str, Tone]) -> tuple[bool, ...]:
        """A key that sorts the dataset in the worst trouble first. `tones` are by evaluation."""
        released, gated = (
            one and tones.get(one.evaluation_id) for one in (self.latest, self.candidate)
        )
        troubles = (released == "bad", self.alerts, gated == "bad", "doubt" in (released, gated))
        return (*(not one for one in troubles), self.latest is None)


def state_of(db: Database, name: str) -> State:
    every, released = report_queries.of_dataset(db, name), evaluations.history_ids(db)
    if not every:
        return State(name, None, None, alerts.raised(db, name))
    place = next((at for at, one in enumerate(every) if one.evaluation_id in released), 0)
    latest, candidate = every[place], next((one for one in every[:place] if one.gated), None)
    standing = standing_now(db, name, latest)
    past = history.history(db, latest, fewest=1)
    return State(name, latest, past, standing, candidate, sweeps.recent(db, name, 1))


def last_judged(db: Database, name: str) -> Evaluation | None:
    """The latest that was no experiment, or else any."""
    return evaluations.latest(db, name) or next(iter(report_queries.of_dataset(db, name)), None)
