"""The report's account of how well each judge agrees with the labels, and sees damage."""

from relevance_assets.present.page import Agreement, Tone
from relevance_assets.present.planted import catches
from relevance_assets.present.summary import Summary
from relevance_assets.present.trust import JudgeCheck, State, passing
from relevance_assets.stats.agreement import share_agreed
from relevance_assets.text.plain import count, share
from relevance_assets.trust.report import Trust

_TONES: dict[State, Tone] = {
    "agrees": "good",
    "disagrees": "bad",
    "catches_faults": "good",
    "misses_faults": "bad",
}


def agreements(summary: Summary) -> list[Agreement]:
    return [agreement(*pair) for pair in zip(summary.checks, summary.trust.values(), strict=True)]


def agreement(check: JudgeCheck, found: Trust) -> Agreement:
    return Agreement(
        title=check.rubric.title,
        tone=_TONES.get(check.state, "doubt"),
        is_checked=check.state != "never_checked",
        finding=_finding(check, found),
        planted=str(catches(check.rubric, found.proof)) if found.proof else "",
        verdict=(found.advice or "") if check.labels else "",
        figures=_figures(found),
        labels="People's label" if found.by_people else "A model's label",
        levels=check.rubric.scale.names,
        confusion=found.confusion,
    )


def _finding(check: JudgeCheck, found: Trust) -> str:
    if check.labels or not found.confusion:
        return check.finding
    agreed = share(share_agreed(found.confusion, check.rubric.scale) or 0)
    return (
        f"The judge agrees with a model's labels on {agreed} of "
        f"{count(found.n, check.rubric.item_noun)}, as to {passing(check.rubric)}."
    )


def _figures(found: Trust) -> list[tuple[str, str]]:
    figures = []
    if found.alpha is not None:
        figures.append(("Alpha (0 is chance, 1 is perfect)", f"{found.alpha:.2f}"))
    if found.people_alpha is not None:
        figures.append(("Alpha between reviewers", f"{found.people_alpha:.2f}"))
    if found.corrected_mean is not None:
        mean = f"{found.corrected_mean:.2f}"
        if found.corrected_low is not None:
            mean += f" ({found.corrected_low:.2f} to {found.corrected_high:.2f})"
        figures.append(("Mean, corrected by labels", mean))
    return figures
