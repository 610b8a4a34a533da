"""How a rubric's judge has fared against people's labels, or else against planted faults."""

from dataclasses import dataclass
from typing import Literal

from relevance_assets.rubrics import Rubric
from relevance_assets.stats.agreement import share_agreed
from relevance_assets.text.plain import count, share
from relevance_assets.trust.report import Trust

State = Literal[
    "agrees", "disagrees", "catches_faults", "misses_faults", "too_few_labels", "never_checked"
]


@dataclass(frozen=True)
class JudgeCheck:
    rubric: Rubric
    state: State
    labels: int  # by people
    agreement: float | None  # the share of them that both pass, or both fail
    between_people: float | None = None  # the same for two people who labelled one item

    @classmethod
    def of(cls, rubric: Rubric, trust: Trust) -> "JudgeCheck":
        state: State = "too_few_labels" if trust.by_people else "never_checked"
        if trust.calibrated or trust.disagrees:
            state = "agrees" if trust.calibrated else "disagrees"
        elif trust.proof and trust.proof.gross.is_tested:
            state = "catches_faults" if trust.proof.stands else "misses_faults"
        if not trust.by_people or not trust.confusion:
            return cls(rubric, state, 0, None)
        agreed = share_agreed(trust.confusion, rubric.scale)
        return cls(rubric, state, trust.by_people, agreed, trust.people_agreement)

    @property
    def lacks_labels(self) -> bool:
        return self.state not in ("agrees", "disagrees")

    @property
    def finding(self) -> str:
        subject = self.rubric.subject
        if self.agreement is None:
            return f"The judge's grades of {subject} were never checked against people's."
        agrees = (
            f"agrees with your reviewers on {share(self.agreement)} of "
            f"{count(self.labels, self.rubric.item_noun)}, as to {passing(self.rubric)}"
        )
        if self.state == "disagrees":
            finding = (
                f"Don't rely on the judge's grades of {subject}. It {agrees}, but its grades "
                "match theirs too loosely."
            )
        else:
            few = "" if self.state == "agrees" else " It takes more labels to rely on that."
            finding = f"The judge {agrees}.{few}"
        if self.between_people is not None:
            finding += f" Two reviewers agree with each other on {share(self.between_people)}."
        return finding


def passing(rubric: Rubric) -> str:
    """What it is that two sides agree on."""
    scale = rubric.scale
    if len(scale.levels) == 2:
        return f"whether each is {scale.names[1]} or {scale.names[0]}"
    return f"whether each is good ({' or '.join(scale.names[scale.passing - 1 :])})"
