"""In words: what a judge caught of the faults that were planted for it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from relevance_assets.domain.cases import RubricName
from relevance_assets.domain.proofs import FEWEST_PLANTED, Catch, Damage, Proof
from relevance_assets.present.wording import Statement
from relevance_assets.rubrics import Rubric
from relevance_assets.text.plain import listed

DAMAGES: dict[Damage, str] = {
    "other_answer": "answers to other questions",
    "other_passages": "passages for other questions",
    "invented_sentence": "invented sentences",
    "altered_number": "altered numbers",
    "dropped_fact": "dropped facts",
    "refusal": "needless refusals",
}


def catches(rubric: Rubric, proof: Proof) -> Statement:
    """All that one rubric's judge was found to see, and to miss."""
    if not proof.stands:
        return Statement(_why_not(rubric, proof.gross))
    seen = _counts(one for one in proof.catches if one.seen)
    missed = _counts(one for one in proof.catches if one.is_tested and not one.seen)
    untested = listed([DAMAGES[one.damage] for one in proof.catches if not one.is_tested])
    rest = (
        missed and f"Blind spots: it catches {missed}.",
        missed and _by_chance(proof.gross, least=proof.gross.controls / 4),
        untested and f"Too few items to test it on {untested}.",
    )
    return Statement(f"{rubric.title}: the judge catches {seen}.", " ".join(filter(None, rest)))


def blind_spots(proofs: Mapping[RubricName, Proof]) -> str:
    """One sentence for all rubrics. It is empty if their judges saw every kind of fault."""
    missed, untested = defaultdict(list), defaultdict(list)
    for name, proof in proofs.items():
        for one in proof.catches:
            if not one.is_tested:
                untested[one.damage].append(name)
            elif not one.seen:
                missed[one.damage].append(f"{name} catches {one.caught} of {one.planted}")
    parts = [
        f"{verb} {_kinds(found)}"
        for verb, found in (("may miss", missed), ("is untested on", untested))
        if found
    ]
    return f"Blind spots: the judge {', and '.join(parts)}." if parts else ""


def _kinds(found: Mapping[Damage, list[str]]) -> str:
    return listed([f"{DAMAGES[kind]} ({', '.join(own)})" for kind, own in found.items()])


def _why_not(rubric: Rubric, gross: Catch) -> str:
    if not gross.is_tested:
        return (
            f"{rubric.title}: too few items to plant faults in. It takes {FEWEST_PLANTED} cases of "
            f"the baseline, on different subjects, with {rubric.item_noun}s that the judge graded "
            "well."
        )
    found = f"{rubric.title}: the judge is not shown to see damage. It catches {_counts([gross])}."
    return f"{found} {_by_chance(gross)}".rstrip()


def _by_chance(catch: Catch, least: float = 1) -> str:
    if catch.controls_fell < max(least, 1):
        return ""
    return f"It also marks down {catch.controls_fell} of {catch.controls} harmless changes."


def _counts(some: Iterable[Catch]) -> str:
    return listed(
        [
            f"{one.caught} of {one.planted} {DAMAGES[one.damage]}"
            + (f" ({one.failed} got no verdict)" if one.failed else "")
            for one in some
        ]
    )
