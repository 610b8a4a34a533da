"""How often drift and the canary decide rightly, on simulated grades.

    python -m benchmarks.simulate_drift [--trials 500] [--seed 0]

The grades are drawn as tests/support/marked_cases.py and scripted_endpoint.py draw them. Every
decision is made by the product's own code. It prints the tables of docs/measurements.md.
"""

import argparse
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from benchmarks.releases import Release, compare
from relevance_assets.drift.losses import losses
from relevance_assets.rubrics.metrics import Metrics
from relevance_assets.stats.attribution import Cause, alert_alpha, attribute, join_causes
from relevance_assets.stats.canary import model_moved

Array = NDArray[np.float64]  # grades end in (case, item), and item 0 is the answer
Tally = Counter[str]

NOISE, CHURN, EFFECT, CANARY = 0.1, 0.3, 0.3, 100
METRICS = Metrics()
HEADLINE = ["answer_score", "passage_score", "noise_ratio", "distractor_count"]
CANARY_ALPHA = alert_alpha(365, 6)
ALPHA = alert_alpha(365, len(HEADLINE) + 1) * 2 / 3
ALIKE = 0.8  # the chance that a turn's grade is that of its conversation
# Quiet days are tested only past this many standard errors. An alert takes about four.
SCREEN = 3.0


def metrics(grades: Array) -> dict[str, Array]:
    passages = grades[..., 1:]
    return {
        "answer_score": grades[..., 0],
        "passage_score": passages.mean(-1),
        "noise_ratio": (passages <= 2).mean(-1),
        "distractor_count": (passages == 1).sum(-1).astype(float),
    }


def all_metrics(grades: Array) -> dict[str, Array]:
    """With those that raise no alert, but have a say in an evaluation's cause."""
    found = metrics(grades) | {"answer_pass_rate": (grades[:, 0] >= 4).astype(float)}
    for k in (1, 3, 5):  # of five passages, the top ten are the top five
        hits = (grades[:, 1 : k + 1] >= 4).astype(float)
        found[f"precision_at_{k}"], found[f"hit_rate_at_{k}"] = hits.mean(-1), hits.max(-1)
        found[f"reciprocal_rank_at_{k}"] = hits.max(-1) / (hits.argmax(-1) + 1)
    return found


class World:
    """A dataset with its baseline, a judge, and the ledger of the judge's epoch."""

    def __init__(self, random: np.random.Generator, cases: int = 200, turns: int = 1) -> None:
        self.turns = turns
        self.random, self.harsher, self.judge_changed = random, 0.0, False
        self.truth = self.draw((cases, 6))
        # A changed model is harsher on the same texts each time. An item that lost a grade is
        # another text, with a verdict of its own.
        self.luck, self.dropped_luck = random.random((2, cases, 6))
        self.fill_ledger()
        self.stored = self.ledger

    def draw(self, shape: tuple[int, ...]) -> Array:
        grades = np.array([2.0, 3, 3, 4, 4, 4, 5, 5, 5, 5])[self.random.integers(10, size=shape)]
        if self.turns == 1:
            return grades
        shared = grades[:: self.turns].repeat(self.turns, axis=0)
        return np.where(self.random.random(shape) < ALIKE, shared, grades)

    def release(self, grades: Array) -> Release:
        """With 22 slices: 20 topics of equal size, and two languages."""
        places = np.arange(len(grades))
        tags = {"topic": (places * 20 // len(places)).astype(str), "lang": (places % 2).astype(str)}
        return Release.of(grades, tags=tags, turns=self.turns)

    def judge(self, truth: Array, luck: Array) -> Array:
        slip = self.random.random(truth.shape)
        grades: Array = truth - (luck < self.harsher) - (slip < NOISE / 2) + (slip > 1 - NOISE / 2)
        return grades.clip(1, 5)

    def fill_ledger(self) -> None:
        self.ledger = self.judge(self.truth, self.luck)
        self.dropped_ledger = self.judge(self.truth - 1, self.dropped_luck)
        items = np.arange(self.truth.size).reshape(self.truth.shape)
        self.canary = np.stack(
            [
                self.random.permutation(rubric.ravel())[: min(CANARY, len(items))]
                for rubric in (items[:, 0], items[:, 1:])
            ]
        )

    def new_epoch(self) -> None:
        self.fill_ledger()
        self.judge_changed = True

    def change_silently(self, harsher: float) -> None:
        self.harsher = harsher
        self.dropped_ledger = self.judge(self.truth - 1, self.dropped_luck)  # not yet bought

    def outputs(self, days: int, drop: float = 0, churn: float = CHURN) -> Array:
        """Each day's grades: from the ledger for texts that it holds, else from today's judge."""
        shape = (days, *self.truth.shape)
        dropped = self.random.random(shape) < drop
        grades = np.where(dropped, self.dropped_ledger, self.ledger)
        new = (self.random.random((days, shape[1] // self.turns)) < churn).repeat(self.turns, 1)
        truth = self.draw((int(new.sum()), 6)) - dropped[new]
        grades[new] = self.judge(truth, self.random.random(truth.shape))
        return grades

    def replays(self, days: int) -> Array:
        truth = np.broadcast_to(self.truth.ravel()[self.canary], (days, *self.canary.shape))
        return self.judge(truth, self.luck.ravel()[self.canary])

    def canary_moved(self, replay: Array, rubrics: slice = slice(2)) -> bool:
        stored = self.ledger.ravel()[self.canary]
        canaries = [
            (old[:, None].astype(int).tolist(), new[:, None].astype(int).tolist())
            for old, new in zip(stored[rubrics], replay[rubrics], strict=True)
        ]
        return model_moved(canaries, CANARY_ALPHA * len(canaries)).moved

    def probe(self) -> None:
        if self.canary_moved(self.replays(1)[0]):
            self.new_epoch()

    def causes(self, grades: Array, new_cases: bool = False, of=metrics) -> dict[str, Cause]:
        stored, rescored, current = of(self.stored), of(self.ledger), of(grades)
        keys = pd.RangeIndex(len(grades)) + new_cases * len(grades)
        groups = np.arange(keys.stop) // self.turns if self.turns > 1 else None
        return {
            name: attribute(
                pd.Series(stored[name]),
                pd.Series(rescored[name]),
                pd.Series(current[name], index=keys),
                judge_changed=self.judge_changed,
                alpha=ALPHA,
                groups=groups,
            ).cause
            for name in stored
        }


def drift_tools(before: Array, after: Array) -> dict[str, NDArray[np.bool_]]:
    """For each day of `after`, whether the usual unpaired tests would alert."""
    levels = np.arange(0.1, 5.2, 0.2)  # between all the values that a metric can take
    old, new = ((values[..., None] < levels).mean(-2) for values in (before, after))
    ks = special.kolmogorov(np.abs(new - old).max(-1) * np.sqrt(len(before) / 2))
    # Up to ten bins of about equal size in the baseline, and the customary floor for empty ones.
    cuts = np.unique(np.searchsorted(old, np.arange(1, 10) / 10))
    p, q = (np.diff(each[..., cuts], prepend=0, append=1).clip(1e-4) for each in (old, new))
    psi = ((q - p) * np.log(q / p)).sum(-1)
    return {"KS": ks <= ALPHA, "KS 0.05": ks <= 0.05, "PSI": psi > 0.2}


def tools_alerts(world: World, grades: Array) -> Iterator[tuple[str, NDArray[np.bool_]]]:
    before, after = metrics(world.stored), metrics(grades)
    for name in HEADLINE:
        for tool, alerts in drift_tools(before[name], after[name]).items():
            yield f"{tool} {name}", alerts


def week(
    random: np.random.Generator, drop: float, harsher: float, announced: bool, length: int
) -> set[str]:
    """What was found on the first day after a change, and on any of `length` days."""
    world = World(random)
    world.change_silently(harsher)
    replay = world.replays(1)[0]
    found = {"one canary"} if world.canary_moved(replay, slice(1)) else set()
    if announced:
        world.new_epoch()
    days = []
    for day in range(length):
        world.probe()
        days.append(world.outputs(1, drop)[0])
        causes = world.causes(days[-1], of=metrics if day else all_metrics)
        joined, causes["all"] = join_causes(causes.values()), join_causes(map(causes.get, HEADLINE))
        blamed = {f"system {name}" for name in causes if causes[name] in ("system", "both")}
        now = blamed | ({"epoch"} if world.judge_changed else set())
        found |= {f"week {each}" for each in now}
        if day == 0:
            found |= {f"day {each}" for each in now} | {f"cause {joined}"}
    for key, alerts in tools_alerts(world, np.array(days)):
        found |= {f"{when} {key}" for when, n in (("day", 1), ("week", 7)) if alerts[:n].any()}
    return found


def stands_out(changes: Array, screen: float) -> NDArray[np.bool_]:
    return np.asarray(np.abs(changes.sum(-1)) >= screen * np.sqrt((changes**2).sum(-1)))


def may_have_lost(world: World, grades: Array, screen: float) -> NDArray[np.bool_]:
    """The days on which evidence or a slice fell far enough to be worth the real test."""

    def watched(grades: Array) -> Iterator[tuple[Array, float]]:
        relevant = grades[..., 1:] >= 4
        ranking = (relevant * (grades[..., 1:] - 2) / np.log2(np.arange(2, 7))).sum(-1)
        yield from ((grades[..., 0], 0.5), (grades[..., 1:].mean(-1), 0.5))
        yield from ((relevant.any(-1) * 1.0, 0.12), (relevant.sum(-1) * 1.0, 0.8), (ranking, 1.2))

    days, found = len(grades), np.zeros(len(grades), dtype=bool)
    tags = world.release(world.stored).tags.values()
    for (before, limit), (after, _) in zip(watched(world.stored), watched(grades), strict=True):
        changes = after - before
        whole = changes.reshape(days, -1, world.turns).sum(-1)
        found |= stands_out(whole, screen + 0.5) & (whole.sum(-1) < 0)
        noise = max(2 * before.var(), (limit / 0.5) ** 2) * world.turns
        for own in (changes[:, tag == value] for tag in tags for value in np.unique(tag)):
            by_size = own.sum(-1) <= -(screen + 0.5) * np.sqrt(noise * own.shape[1])
            found |= (own.mean(-1) <= -limit) & (by_size | stands_out(own, screen + 0.5))
    return found


def quiet_year(
    random: np.random.Generator,
    new_cases: bool,
    days: int = 365,
    screen: float = SCREEN,
    turns: int = 1,
) -> set[str]:
    """The false alerts in daily runs of a system and a judge that are as good as ever."""
    world = World(random, turns=turns)
    grades, replays = world.outputs(days, churn=1 if new_cases else CHURN), world.replays(days)
    before, after = metrics(world.stored), metrics(grades)
    found = set()
    changes = [(after[name] - before[name]).reshape(days, -1, turns).sum(-1) for name in HEADLINE]
    for day in np.flatnonzero(np.any([stands_out(each, screen) for each in changes], axis=0)):
        causes = world.causes(grades[day], new_cases)
        found |= {f"system {name}" for name, cause in causes.items() if cause != "none"}
    for day in () if new_cases else np.flatnonzero(may_have_lost(world, grades, SCREEN)):
        seen = losses(compare(world.release(world.stored), world.release(grades[day])))
        found |= {loss.kind for loss in seen if loss.alert}
    stored, suspect = world.ledger.ravel()[world.canary], np.zeros(days, dtype=bool)
    for centre in (0, 3.5, 4, 4.5):  # the distance from 0 is the grade; the rest are for the spread
        shifts = np.abs(replays - centre) - np.abs(stored - centre)
        suspect |= stands_out(shifts, screen).any(-1) | stands_out(shifts.reshape(days, -1), screen)
    if any(world.canary_moved(replay) for replay in replays[suspect]):
        found.add("canary")
    if found:
        found.add("any")
    if turns > 1:  # what the likeliest day alone would raise, if turns counted as independent
        world.turns, change = 1, after["passage_score"] - before["passage_score"]
        day = np.argmax(np.abs(change.sum(-1)) / np.sqrt((change**2).sum(-1)))
        if set(world.causes(grades[day], new_cases).values()) != {"none"}:
            found.add("as independent")
    elif not new_cases:
        found |= {key for key, alerts in tools_alerts(world, grades) if alerts.any()}
    return found


WEEKS = {  # drop, harsher, announced, days
    "nothing": (0, 0, False, 1),
    "the system": (EFFECT, 0, False, 7),
    "the judge, silently": (0, EFFECT, False, 7),
    "the judge, in the config": (0, EFFECT, True, 1),
    "the system and, silently, the judge": (EFFECT, EFFECT, False, 1),
}
YEARS = {  # new cases each day, days, screen, turns
    "year": (False,),
    "unpaired year": (True,),
    "year of conversations": (False, 365, SCREEN, 5),
    "unpaired year of conversations": (True, 365, SCREEN, 5),
}


def simulate(trials: int, seed: int) -> dict[str, Tally]:
    """For each scenario, the number of trials with each finding."""
    scenarios = {
        **{name: (week, settings) for name, settings in WEEKS.items()},
        **{name: (quiet_year, settings) for name, settings in YEARS.items()},
    }
    tallies = {}
    for number, (name, (trial, settings)) in enumerate(scenarios.items()):
        random = np.random.default_rng([seed, number])
        tallies[name] = Counter(key for _ in range(trials) for key in trial(random, *settings))
    return tallies


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|" + "---|" * len(header), *lines[1:], ""])


def report(tallies: dict[str, Tally], trials: int) -> str:
    def share(scenario: str, key: str) -> str:
        return f"{tallies[scenario][key] / trials:.1%}"

    def target(title: str, scenario: str, key: str, percent: float) -> list[str]:
        found, at_least = 100 * tallies[scenario][key] / trials, percent > 50
        met = found >= percent if at_least else found < percent
        wanted = f"{percent:g}% or more" if at_least else f"under {percent:g}%"
        return [title, wanted, share(scenario, key), "met" if met else "**missed**"]

    def power(title: str, key: str) -> list[list[str]]:
        return [
            [title, when, *(share(scenario, f"{prefix}{key} {name}") for name in HEADLINE)]
            for when, scenario, prefix in (
                ("a drop, on the first day", "the system", "day "),
                ("a drop, within 7 days", "the system", "week "),
                ("falsely, in a year", "year", ""),
            )
        ]

    right = dict(zip(WEEKS, ("none", "system", "judge", "judge", "both"), strict=True))
    silent = "the judge, silently"
    targets = [
        *(
            target(
                f"`{cause}` on the first day, after a change in {name}",
                name,
                f"cause {cause}",
                80 if cause == "both" else 90,
            )
            for name, cause in right.items()
        ),
        target("any false alert in a year", "year", "any", 2),
        target("the same, with new cases each day", "unpaired year", "any", 2),
        target("a year with conversations of five turns", "year of conversations", "any", 2),
        target("the same, with new ones each day", "unpaired year of conversations", "any", 2),
        target("a drop found within 7 days", "the system", "week system all", 90),
    ]
    powers = [
        *power("sign flips", "system"),
        *power("KS, same α", "KS"),
        *power("KS, p ≤ 0.05", "KS 0.05"),
        *power("PSI > 0.2", "PSI"),
    ]
    canary = [
        ["found on the first day, both rubrics pooled", share(silent, "day epoch")],
        ["found on the first day, by one rubric's 100 items", share(silent, "one canary")],
        ["found within 7 days, pooled", share(silent, "week epoch")],
        ["the system wrongly blamed within those 7 days", share(silent, "week system all")],
        ["false alert in a year with no change", share("year", "canary")],
    ]
    naive = [[name, share(name, "as independent")] for name in YEARS if "conversations" in name]
    return "\n".join(
        [
            table(["outcome", "target", "measured", ""], targets),
            table(["test", "alerts", *(f"`{name}`" for name in HEADLINE)], powers),
            table(["a silent change of 0.3", "share"], canary),
            table(["if turns counted as independent", "a false alert, at least"], naive),
        ]
    )


def arguments(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--trials", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    return parser.parse_args()


if __name__ == "__main__":
    args = arguments(__doc__)
    print(report(simulate(args.trials, args.seed), args.trials), end="")
