"""The one thing to know about an evaluation, worded once for the terminal and the report."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from relevance_assets.domain.changes import MetricChange, Part
from relevance_assets.domain.findings import GAPS, Outcome
from relevance_assets.domain.verdicts import MIN_COVERAGE
from relevance_assets.present import wording
from relevance_assets.present.drift import Drift
from relevance_assets.present.level import level
from relevance_assets.present.losses import Loss
from relevance_assets.present.page import Tone
from relevance_assets.present.summary import Summary
from relevance_assets.present.wording import Statement

# What a headline can say, each with its label.
LABELS = {
    "low_coverage": "Too little scored",
    "baseline_set": "Baseline set",
    "no_baseline": "No baseline",
    "slice": "A slice collapsed",
    "evidence": "Evidence lost",
    "outputs": "Outputs lost",
    "cases": "Cases missing",
    "not_compared": "Not compared",
    "judge_or_system": "Judge or system",
    "judge": "The judge",
    "mix": "The mix of cases",
    "unsure": "Not sure",
    "unchanged": "Unchanged",
    "no_change_found": "No change found",
    "worse": "Worse",
    "demand": "A demand is not met",
    "allowed_loss": "A change that the gate allows",
    "better_and_worse": "Better and worse",
    "better": "Better",
    "changed": "Changed",
    "system_or_questions": "System or questions",
}
_ALLOWED = "The gate allows that."
_BY_DEPTH = f"The passages' means differ because of {wording.BY_DEPTH}."
_MOVERS: dict[Literal["judge", "mix"], str] = {
    "judge": "A changed judge",
    "mix": "A different mix of cases",
}


@dataclass(frozen=True)
class Headline:
    kind: str  # a key of LABELS
    tone: Tone
    said: Statement
    more: str = ""  # of a loss: its figures, and what the means did
    loss: Loss | None = None  # if it is graver than what the means did
    moves: str = ""  # what the system surely did to the means, with no verdict on it

    @property
    def label(self) -> str:
        return LABELS[self.kind]


def headline(summary: Summary) -> Headline:
    evaluation, drift = summary.evaluation, summary.drift
    if evaluation.coverage < MIN_COVERAGE:
        covered = wording.percent(evaluation.coverage)
        text = f"Coverage is only {covered}, too little to rely on these scores."
        return Headline("low_coverage", "doubt", Statement(text))
    if drift is None:
        kind = "baseline_set" if evaluation.baseline_id else "no_baseline"
        return Headline(kind, "plain", level(summary))
    gate = summary.gate
    found = of_drift(drift, gate.outcome if gate else None)
    if gate and gate.outcome == "fail" and found.tone != "bad":  # by a demand of its own
        more = " ".join(filter(None, [str(found.said), found.more]))
        return Headline("demand", "bad", Statement(gate.deciding[0].lead), more, found.loss)
    return found


def of_drift(drift: Drift, gate: Outcome | None = None) -> Headline:
    """It says "worse" exactly where a finding about the release fails the gate."""
    means = _of_means(drift, gate)
    for loss in sorted(drift.losses, key=lambda loss: not loss.found.is_sure):
        found = loss.found
        # A judge that changed unnoticed can fake a collapse or lost evidence, but not a gap.
        is_gap = found.kind in GAPS
        if found.outcome == "pass" or (drift.doubts and not is_gap):
            continue
        is_traffic = found.kind == "cases" and not all(row.paired for row in drift.reports)
        comes_first = found.is_sure and found.kind in ("slice", *GAPS)
        if not is_traffic and (comes_first or means.tone != "bad"):
            return _of_loss(loss, means)
    if drift.doubts or drift.outcome == "inconclusive":
        return replace(means, tone="doubt") if means.tone == "good" else means
    return means


def _of_loss(loss: Loss, means: Headline) -> Headline:
    found, said = loss.found, loss.as_headline
    kind = found.kind if found.kind in LABELS else "worse"
    # Any other verdict on the means would contradict the loss.
    adds = means.kind in ("worse", "judge", "mix", "judge_or_system", "system_or_questions")
    return Headline(
        kind if found.is_sure or found.kind in GAPS else "unsure",
        "bad" if found.is_sure else "doubt",
        Statement(said.lead),
        " ".join(filter(None, [said.rest, str(means.said) if adds else means.moves])),
        loss,
    )


def _of_means(drift: Drift, gate: Outcome | None) -> Headline:
    rows = drift.headlines
    if not rows:
        text = "No score can be compared with the baseline's."
        return Headline("not_compared", "doubt", Statement(text))
    if any(row.by_system for row in rows):
        return _of_system(drift, gate)
    if doubted := [row for row in rows if row.judge_in_doubt and "system" in row.parts]:
        lead = f"The judge or your system {_moves(doubted)}."
        said = Statement(lead, "The judge's model changed around then.")
        return Headline("judge_or_system", "doubt", said)
    unsure = _unsure(drift, [row for row in rows if row.is_likely or drift.may_be_worse(row)])
    of_system = wording.sentence(f"{_system(rows)} {unsure}") if unsure else ""
    unchanged = drift.same_outputs and not any("system" in row.parts for row in drift.reports)
    for part, mover in _MOVERS.items():
        causes = ("judge", "both") if part == "judge" else ("mix",)
        if moved := [row for row in rows if row.cause in causes]:
            text = f"{mover} {_moves(moved, part)}."
            lead = "Your system is unchanged." if unchanged else of_system
            return Headline(part, "doubt", Statement(lead, text) if lead else Statement(text))
    if drift.regressions and not drift.doubts:
        return Headline("worse", "bad", drift.regressions[0].as_headline)
    if unsure and drift.outcome == "pass":
        return Headline("allowed_loss", "plain", Statement(of_system, _ALLOWED))
    if unsure:
        return Headline("unsure", "doubt", Statement(of_system))
    if unchanged:
        said = Statement("Your system is unchanged.", "Its outputs are the same as the baseline's.")
        return Headline("unchanged", "good", said)
    if any(row.like_for_like is not None for row in rows):
        said = Statement("No score has moved by more than chance, like for like.", _BY_DEPTH)
        return Headline("no_change_found", "good", said)
    beyond = " by more than chance could explain" if any(row.parts for row in drift.reports) else ""
    text = f"No score has moved since the baseline{beyond}."
    return Headline("no_change_found", "good", Statement(text))


def _of_system(drift: Drift, gate: Outcome | None) -> Headline:
    rows = drift.headlines
    losses = [row for row in rows if row.by_system and drift.gain(row) < 0]
    gains = [row for row in rows if row.by_system and drift.gain(row) > 0]
    if any(row.metric == "passage_score" for row in losses):
        # Retrieving less also retrieves fewer distractors, which is no merit.
        gains = [row for row in gains if row.metric != "distractor_count"]
    may_be_worse = [row for row in rows if drift.may_be_worse(row)]
    moves = ", and ".join(_moves(side) for side in (losses, gains) if side)
    also = [row for row in rows if row.is_mean_grade and (row.is_likely or row in may_be_worse)]
    if not losses:
        also += [row for row in may_be_worse if row not in also]
    if unsure := _unsure(drift, also):
        moves += f", and {unsure}"
    tone: Tone = "doubt"
    # Where nothing is tested against the baseline, as with traffic, only an alert's test can tell.
    is_worse = drift.outcome == "fail" if drift.outcome else not gains and gate != "pass"
    if is_worse and losses:
        kind, tone, how = "worse", "bad", "got worse"
    elif drift.regressions:
        return Headline("worse", "bad", drift.regressions[0].as_headline, f"It {moves}.")
    elif not gains and "pass" in (drift.outcome, gate):
        kind, how = "allowed_loss", "changed, within what the gate allows"
    elif not gains:
        kind, how = "unsure", "may have got worse"
    elif losses:
        kind, how = "better_and_worse", "changed, for better and worse"
    elif gate == "fail" or drift.outcome not in (None, "pass") or may_be_worse or drift.doubts:
        kind, how = "changed", "changed"
    else:
        kind, tone, how = "better", "good", "got better"
    also_judge = "The judge moved the scores too." if drift.cause == "both" else ""
    if not all(row.paired for row in (*losses, *gains)):
        said = Statement(f"Your system or the new questions {moves}.", also_judge)
        return Headline("system_or_questions", "doubt" if tone == "good" else tone, said)
    rest = f"It {moves}. {also_judge}".rstrip()
    said = Statement(f"Your system {how}.", rest)
    return Headline(kind, tone, said, moves=f"Your system {moves}. {also_judge}".rstrip())


def _system(rows: Sequence[MetricChange]) -> str:
    return "your system" if all(row.paired for row in rows) else "your system or the new questions"


def _unsure(drift: Drift, rows: Sequence[MetricChange]) -> str:
    """Such as "probably lowered answer relevance by 0.30". Empty for no rows."""
    losses = [row for row in rows if drift.gain(row) < 0]
    rows = losses or rows  # a probable gain must not crowd out a probable loss
    if likely := [row for row in rows if row.is_likely]:
        return f"probably {_moves(likely)}"
    return f"{_moves(rows)}, though with these cases that could be chance" if rows else ""


def _moves(rows: Sequence[MetricChange], part: Part = "system") -> str:
    """The mean grades if they are among the rows: noise and distractors mostly move with them."""
    moves, last_verb = [], ""
    for row in [row for row in rows if row.is_mean_grade] or rows[:2]:
        effect = row.effect(part) or 0.0
        verb = "raised" if effect > 0 else "lowered"
        move = f"{wording.mid_sentence(row.about.title)} by {wording.size(effect)}"
        moves.append(move if verb == last_verb else f"{verb} {move}")
        last_verb = verb
    return wording.listed(moves)
