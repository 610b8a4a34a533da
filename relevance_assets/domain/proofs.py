"""What a judge made of the faults that were planted in outputs which it had graded well."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

Damage = Literal[
    "other_answer",
    "other_passages",
    "invented_sentence",
    "altered_number",
    "dropped_fact",
    "refusal",
]
FEWEST_PLANTED = 6  # fewer can't tell a judge from luck


@dataclass(frozen=True)
class Catch:
    """One kind of damage under one rubric: a row of the table `planted_faults`."""

    damage: Damage
    gross: bool
    planted: int
    caught: int
    failed: int
    missed_ids: tuple[str, ...]
    controls: int
    controls_fell: int
    p_value: float
    seen: bool

    @property
    def is_tested(self) -> bool:
        return self.planted >= FEWEST_PLANTED


@dataclass(frozen=True)
class Proof:
    """Of one rubric's judge, in one epoch."""

    catches: tuple[Catch, ...]

    @property
    def gross(self) -> Catch:
        return next(one for one in self.catches if one.gross)

    @property
    def stands(self) -> bool:
        return self.gross.seen

    def as_json(self) -> list[dict[str, Any]]:
        return list(map(asdict, self.catches))
