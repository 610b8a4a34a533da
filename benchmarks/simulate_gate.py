"""How often the gate decides rightly, on the simulated grades of simulate_drift.py.

    python -m benchmarks.simulate_gate [--trials 500] [--seed 0]

Each release is also put through a plain gate, of only the two mean grades and the hit rate.
"""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.releases import ABSENT, Release, findings, gate_outcome
from benchmarks.simulate_drift import EFFECT, Array, World, arguments, table
from relevance_assets.domain.metrics import HITS
from relevance_assets.drift.comparison import CANARY_ALPHA
from relevance_assets.rubrics.metrics import Metrics
from relevance_assets.stats.canary import judge_moved
from relevance_assets.stats.regression import check

OUTCOMES = ("pass", "inconclusive", "fail")


def collapse_a_slice(random: np.random.Generator, grades: Array) -> None:
    grades[: len(grades) // 20, 0] = 1


def lose_evidence(random: np.random.Generator, grades: Array) -> None:
    """A fifth of the relevant passages go, and more of the others, so the mean grade rises."""
    passages = grades[:, 1:]
    lost = random.random(passages.shape) < np.where(passages >= 4, 0.2, 0.4)
    lost[lost.all(1), 0] = False
    order = np.argsort(lost, axis=1, kind="stable")
    grades[:, 1:] = np.take_along_axis(np.where(lost, ABSENT, passages), order, axis=1)


SCENARIOS = {
    "harmless, 200 cases": {},
    "harmless, 50 cases": {"cases": 50},
    "harmless, 40 conversations of five turns": {"turns": 5},
    "harmless, 50 new outputs, silently harsher judge": {
        "cases": 50,
        "harsher": EFFECT,
        "churn": 1,
    },
    "0.3 worse, 200 cases": {"drop": EFFECT},
    "the 10 answers of one topic fall to 1": {"harm": collapse_a_slice},
    "a fifth of the relevant passages lost": {"harm": lose_evidence},
}


def plain_gate(old: Release, new: Release) -> str:
    def outcome(name: str, alpha: float) -> str:
        sides: list[pd.Series] = [each.graded.by_metric[name]["value"] for each in (old, new)]
        about = Metrics()[name]
        return check(*sides, metric=about, margin=about.margin, alpha=alpha).outcome

    found = {outcome("answer_score", 0.025), outcome("passage_score", 0.025)}
    found |= {outcome(HITS, 0.001)} & {"fail"}
    return max(found, key=OUTCOMES.index)


def trial(
    random: np.random.Generator, cases=200, turns=1, drop=0.0, harsher=0.0, churn=0.3, harm=None
) -> list[str]:
    world, shifts = World(random, cases, turns), {}
    world.change_silently(harsher)
    replay = world.replays(1)[0]
    if world.canary_moved(replay):
        world.new_epoch()
    else:
        stored = world.ledger.ravel()[world.canary]
        for rubric, *grades in zip(("answer", "passage"), stored, replay, strict=True):
            shift = judge_moved(*(each[:, None].tolist() for each in grades), CANARY_ALPHA)
            if shift.moved:
                shifts[rubric] = shift.mean
    grades = world.outputs(1, drop, churn)[0]
    if harm:
        harm(random, grades)
    old, new = world.release(world.ledger), world.release(grades)
    if churn == 1:
        new = replace(new, wording=new.wording + 1)
    return [gate_outcome(findings(old, new, shifts=shifts)), f"plain {plain_gate(old, new)}"]


def row(name: str, trials: int, seed: int) -> list[str]:
    random = np.random.default_rng([seed, list(SCENARIOS).index(name)])
    tally = Counter(key for _ in range(trials) for key in trial(random, **SCENARIOS[name]))
    keys = (*OUTCOMES, "plain pass", "plain fail")
    return [name, str(trials), *(f"{tally[key] / trials:.1%}" for key in keys)]


if __name__ == "__main__":
    args = arguments(__doc__)
    header = ["release", "trials", *OUTCOMES, "plain gate: pass", "plain gate: fail"]
    print(table(header, []), end="")
    for number, name in enumerate(SCENARIOS):
        trials = (
            max(args.trials // 5, 1) if number else args.trials
        )  # the first is the closest call
        print(f"| {' | '.join(row(name, trials, args.seed))} |", flush=True)
