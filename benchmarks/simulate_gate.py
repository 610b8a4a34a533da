"""How often the whole gate, with its defaults, decides rightly. It prints a table for the docs.

    python -m benchmarks.simulate_gate [--trials 400] [--seed 0] [--trec SYSTEMS.csv GRADES.csv]

The files are those of replay_systems.py. Each ordered pair of their systems is one release, under
the judge's recorded grades, and people's labels say how much worse it is.

A simulated release has all five rubrics and ten topics. Every output is new text, and the judge is
off by one level in 15% of its readings of any item. Close calls get their second look, as in a run.
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from benchmarks.releases import ABSENT, Release, compare, findings, gate_outcome
from relevance_assets.drift.close_calls import close_calls
from relevance_assets.rubrics import BUILT_IN

Truth = dict[str, NDArray[np.float64]]  # by rubric, the right grade of each case's items
Random = np.random.Generator

OUTCOMES = ("pass", "inconclusive", "fail")
NOISE, TOPICS = 0.15, 10
LOOKS = (3, 5)  # in all, after each round of close calls
# For each rubric: a case's items, and how common each grade is, from the worst.
ITEMS = {
    "answer": (1, [0, 0.1, 0.2, 0.3, 0.4]),
    "passage": (5, [0, 0.1, 0.2, 0.3, 0.4]),
    "faithfulness": (3, [0.02, 0.08, 0.9]),
    "correctness": (2, [0.02, 0.1, 0.13, 0.75]),
    "recall": (2, [0.1, 0.1, 0.8]),
}


def draw(random: Random, cases: int) -> Truth:
    return {
        name: random.choice(len(shares), (cases, items), p=shares) + 1.0
        for name, (items, shares) in ITEMS.items()
    }


def reworded(random: Random, truth: Truth) -> None:
    """Nothing but the words."""


def twice_the_margin(rubric: str) -> Callable[[Random, Truth], None]:
    def harm(random: Random, truth: Truth) -> None:
        """Random items fall by one level, until the mean has lost that much."""
        about, grades = BUILT_IN[rubric], truth[rubric].reshape(-1)
        values = np.array([np.nan, *(level.value for level in about.scale.levels)])
        target = values[grades.astype(int)].mean() - 2 * about.all_metrics[about.mean_metric].margin
        for at in random.permutation(len(grades)):
            if values[grades.astype(int)].mean() > target + 1e-9:
                grades[at] = max(grades[at] - 1, 1)

    return harm


def collapse_a_slice(random: Random, truth: Truth) -> None:
    """The answers of one topic fall to 1, and others rise until the mean has lost nothing."""
    grades = truth["answer"][:, 0]
    total, size = grades.sum(), len(grades) // TOPICS
    grades[:size] = 1
    for at in random.permutation(np.arange(size, len(grades))):
        grades[at] += grades.sum() < total and grades[at] < 5


def lose_evidence(random: Random, truth: Truth) -> None:
    """A fifth of the relevant passages go, and more of the others, so the mean grade rises."""
    passages = truth["passage"]
    lost = np.zeros(passages.size, dtype=bool)
    for among, share in ((passages >= 4, 0.2), (passages < 4, 0.4)):
        places = np.flatnonzero(among)
        lost[random.choice(places, round(share * len(places)), replace=False)] = True
    lost = lost.reshape(passages.shape)
    lost[lost.all(1), 0] = False
    order = np.argsort(lost, axis=1, kind="stable")
    passages[:] = np.take_along_axis(np.where(lost, ABSENT, passages), order, axis=1)


def invent(random: Random, truth: Truth) -> None:
    """Four answers gain an unsupported sentence, which only faithfulness sees."""
    added = np.full((len(truth["answer"]), 1), ABSENT)
    added[random.choice(len(added), 4, replace=False)] = 2
    truth["faithfulness"] = np.hstack([truth["faithfulness"], added])


def double_top_k(random: Random, truth: Truth) -> None:
    """The further passages are irrelevant, one slip away from misleading."""
    truth["passage"] = np.hstack([truth["passage"], np.full_like(truth["passage"], 2)])


def answered_anew(random: Random, truth: Truth) -> None:
    """No worse on average, but the system's own noise, which no second look removes."""
    other, chosen = draw(random, len(truth["answer"])), random.random(len(truth["answer"])) < 0.3
    for name in ("answer", "faithfulness", "correctness"):
        truth[name][chosen] = other[name][chosen]


SCENARIOS = {
    "reworded, 50 cases": (50, reworded),
    "reworded, 100 cases": (100, reworded),
    "reworded, and top-k doubled, 50 cases": (50, double_top_k),
    "answers lose twice the margin, 50 cases": (50, twice_the_margin("answer")),
    "faithfulness loses twice the margin, 50 cases": (50, twice_the_margin("faithfulness")),
    "one topic collapses and others gain, 50 cases": (50, collapse_a_slice),
    "a fifth of the relevant passages lost, 50 cases": (50, lose_evidence),
    "4 answers gain an invented sentence, 60 cases": (60, invent),
    "30% of the answers drawn anew, no worse, 50 cases": (50, answered_anew),
    "30% of the answers drawn anew, no worse, 200 cases": (200, answered_anew),
}


def read(random: Random, truth: Truth) -> Truth:
    """Every look that the judge may be asked for, along a new first axis."""
    found, chances = {}, [NOISE / 2, 1 - NOISE, NOISE / 2]
    for name, grades in truth.items():
        slips = random.choice([-1, 0, 1], (LOOKS[-1], *grades.shape), p=chances)
        levels = len(BUILT_IN[name].scale.levels)
        found[name] = np.where(grades == ABSENT, ABSENT, (grades + slips).clip(1, levels))
    return found


def release(readings: Truth, looks: dict[str, NDArray[np.int64]], wording: int) -> Release:
    """Each item's grade is the median of the looks that its case has had."""
    grades = {name: own[0].copy() for name, own in readings.items()}
    for name, own in readings.items():
        for count in LOOKS:
            chosen = looks[name] == count
            grades[name][chosen] = np.median(own[:count], axis=0)[chosen]
    both = np.hstack([grades.pop("answer"), grades.pop("passage")])
    places = np.arange(len(both))
    tags = {"topic": (places * TOPICS // len(places)).astype(str)}
    return Release.of(both, tags=tags, sentences=grades, wording=0 * places + wording)


def trial(random: Random, cases: int, change: Callable[[Random, Truth], None]) -> str:
    before = draw(random, cases)
    change(random, after := {name: grades.copy() for name, grades in before.items()})
    readings = read(random, before), read(random, after)
    looks = {name: np.ones(cases, dtype=int) for name in ITEMS}
    for count in (*LOOKS, None):
        old, new = (release(own, looks, wording) for wording, own in enumerate(readings))
        comparison = compare(old, new)
        if count is None or not (close := close_calls(comparison)):
            break
        for name, keys in close.items():
            looks[name][comparison.cases.index.get_indexer(keys)] = count
    return gate_outcome(findings(old, new))


def simulated(trials: int, seed: int) -> Iterator[tuple[str, Counter[str]]]:
    for number, (name, scenario) in enumerate(SCENARIOS.items()):
        random = np.random.default_rng([seed, number])
        yield name, Counter(trial(random, *scenario) for _ in range(trials))


def recorded(systems: str, grades: str) -> Iterator[tuple[str, Counter[str]]]:
    """A passage that nobody judged is noise, as in TREC. A recorded judge has no second look."""
    judged = pd.read_csv(grades)
    judged["grade"] = judged.iloc[:, -1]
    rows = pd.read_csv(systems).merge(judged, "left").fillna({"human": 2, "grade": 2})
    releases, by_people = {}, {}
    for name, own in rows.groupby("system"):
        table = own.pivot(index="query_id", columns="rank", values=["grade", "passage_id"]).fillna(
            ABSENT
        )
        given = np.hstack([np.full((len(table), 1), ABSENT), table["grade"]])
        plain = Release.of(given, texts=table["passage_id"].to_numpy(int))
        releases[name] = replace(plain, wording=plain.wording + len(releases))
        by_people[name] = own.groupby("query_id")["human"].mean().mean()
    edges = {0.3: "0.3 worse or more", 0.2: "0.2 to 0.3 worse", 0.05: "0.05 to 0.2 worse"}
    edges |= {-0.05: "equal, within 0.05", -np.inf: "better by over 0.05"}
    tallies = defaultdict(Counter)
    for old, new in permutations(releases, 2):
        loss = by_people[old] - by_people[new]
        band = next(name for edge, name in edges.items() if loss >= edge)
        tallies[band][gate_outcome(findings(releases[old], releases[new]))] += 1
    for band in reversed(edges.values()):
        yield f"TREC DL 2019, {band}", tallies[band]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=400)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--trec", nargs=2, metavar=("SYSTEMS.csv", "GRADES.csv"))
    args = parser.parse_args()
    print(f"| releases | how many | {' | '.join(OUTCOMES)} |\n{'|---' * 5}|")
    for rows in (recorded(*args.trec) if args.trec else (), simulated(args.trials, args.seed)):
        for name, tally in rows:
            shares = (f"{tally[outcome] / max(tally.total(), 1):.1%}" for outcome in OUTCOMES)
            print(f"| {name} | {tally.total():,} | {' | '.join(shares)} |", flush=True)


if __name__ == "__main__":
    main()
