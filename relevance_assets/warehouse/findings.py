"""An evaluation's findings, and what an explicit gate said of them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from relevance_assets.domain.findings import Finding, Kind, Outcome
from relevance_assets.warehouse.database import Database


@dataclass(frozen=True)
class Condition:
    """A row of `gate_results`: one or more findings of a kind, in the words that the gate used."""

    kind: Kind
    subject: str
    name: str
    outcome: Outcome
    lead: str  # the first sentence of its reason
    rest: str

    @property
    def reason(self) -> str:
        return f"{self.lead} {self.rest}".rstrip()


def save(db: Database, evaluation_id: str, found: Iterable[Finding]) -> None:
    db.replace("findings", evaluation_id, _numbered(found))


def load(db: Database, evaluation_id: str) -> list[Finding]:
    """Of a complete evaluation. Those of calibration follow the labels as they are now."""
    rows = db.rows(
        """SELECT * EXCLUDE (evaluation_id, position, settings) FROM findings
        WHERE evaluation_id = $id ORDER BY position""",
        id=evaluation_id,
    )
    return [
        Finding(case_ids=tuple(row.pop("case_ids")), fixed_ids=tuple(row.pop("fixed_ids")), **row)
        for row in rows
    ]


def record_gate(db: Database, evaluation_id: str, conditions: Iterable[Condition]) -> None:
    db.replace("gate_results", evaluation_id, _numbered(conditions))


def recorded_gates(db: Database, evaluation_ids: Sequence[str]) -> dict[str, list[Condition]]:
    """For those of the evaluations that were gated."""
    found = defaultdict(list)
    for row in db.rows(
        """SELECT * EXCLUDE position FROM internal.gate_results
        WHERE list_contains($ids::VARCHAR[], evaluation_id) ORDER BY position""",
        ids=list(evaluation_ids),
    ):
        found[row.pop("evaluation_id")].append(Condition(**row))
    return dict(found)


def _numbered(records: Iterable[Finding | Condition]) -> list[dict[str, object]]:
    return [{"position": place, **vars(one)} for place, one in enumerate(records)]
