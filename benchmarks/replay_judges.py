"""Calibration, promotion, fitting and the corrected mean, on real judges' recorded grades.

    python -m benchmarks.replay_judges LLMJUDGE.csv PUBLISHED.csv TREC_DL.csv

The first and the last have a row for each passage: its query, `passage_id`, NIST's label as
`human`, then a column for each judge, all on our scale. PUBLISHED.csv has the columns `judge`,
`kappa`, `binary_kappa` and `alpha`. docs/measurements.md names the sources.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from relevance_assets.domain.cases import Label
from relevance_assets.domain.review import CASES_FOR_MEAN
from relevance_assets.rubrics import BUILT_IN
from relevance_assets.rubrics.builtin.passage import SCALE
from relevance_assets.stats.agreement import Pairs, agreement, alpha
from relevance_assets.stats.paired import mean_interval
from relevance_assets.stats.ppi import corrected_mean
from relevance_assets.trust.fitting import fit_mapping
from relevance_assets.trust.promotion_test import LabelledGrade, compare, pairs_of
from tests.support.endpoint import ScriptedEndpoint
from tests.support.marked_cases import recorded
from tests.support.project import Workspace

GOOD, POOR = "gpt4o_0513__basic", "claude3_haiku__basic"
REPLAYED = ["willia-umbrela1", "RMITIR-llama38b", "TREMA-nuggets"]
DRAWS = 1000
FITS, FITTED_LABELS = 20, 100


def statistics(path, published):
    grades, matched = pd.read_csv(path), 0
    for judge, expected in published.iterrows():
        found = agreement(
            Pairs(grades.iloc[:, 0], grades.human, grades.human, grades[judge], SCALE)
        )
        if gaps := _gaps({name: figure.value for name, figure in found.items()}, expected):
            print(f"{judge} differs: {gaps}")
        matched += not gaps
    print(f"{matched} of {len(published)} judges match the paper to 4 decimals.")


def _gaps(found, expected):
    return {k: (found[k], v) for k, v in expected.items() if f"{found[k]:.4f}" != f"{v:.4f}"}


def calibrated(workspace, judge):
    workspace.configure(judge={"model": judge})
    workspace.cli("run")
    return workspace.cli("calibrate", "--json")["rubrics"]["passage"]


def runs(workspace, path, published):
    workspace.write(recorded(path, REPLAYED))
    for judge in REPLAYED:
        found = calibrated(workspace, judge)
        gaps = _gaps(found, published.loc[judge])
        print(f"relevance run, {judge}, {found['n']} passages: {gaps or 'matches the paper'}")


def promotions(workspace, path):
    cases = recorded(path, [GOOD, POOR])
    workspace.write(case | {"split": "holdout" if n % 2 else None} for n, case in enumerate(cases))
    for judge in (GOOD, POOR):
        print(f"{judge}: {calibrated(workspace, judge)['verdict']}")
    for judge, status in ((GOOD, 0), (POOR, 1)):
        found = workspace.cli("promote", "--model", judge, "--json", status=status)
        print(f"promote {judge}: {found['accepted']}. {found['rubrics']['passage']['reason']}")


def coverage(path):
    grades = pd.read_csv(path)
    grades["a grade too kind"] = grades[GOOD] + 1
    grades["a grade too kind, capped at 5"] = (grades[GOOD] + 1).clip(upper=5)
    means = grades.drop(columns="passage_id").groupby(grades.columns[0]).mean()
    labels = means.pop("human").to_numpy()
    print(f"NIST's mean is {labels.mean():.2f}, over {len(labels)} cases.")
    print("judge, its mean, coverage, width, width from the labels alone")
    for judge, column in means.items():
        judged, random, rows = column.fillna(column.mean()).to_numpy(), np.random.default_rng(0), []
        for _ in range(DRAWS):
            drawn, rest = np.split(random.permutation(len(labels)), [CASES_FOR_MEAN])
            found = corrected_mean(labels[drawn], judged[drawn], judged[rest], SCALE.bounds)
            covered = found.low <= labels.mean() <= found.high
            rows.append((covered, found.high - found.low, np.ptp(mean_interval(labels[drawn]))))
        print(judge, f"{judged.mean():.2f}", *(f"{one:.3f}" for one in np.mean(rows, 0)), sep=", ")


def fitting(path, draws=FITS):
    """Fitted to labels from half of the queries, and put to promotion's test on the other half."""
    table, rubric, rows = pd.read_csv(path), BUILT_IN["passage"], []
    queries = table.iloc[:, 0]
    for draw in range(draws):
        random = np.random.default_rng(draw)
        shuffled = random.permutation(queries.unique())
        known = queries.isin(shuffled[: len(shuffled) // 2])
        for judge in table.columns[3:]:
            graded = table[judge].notna()
            sample = table[graded & known].sample(FITTED_LABELS, random_state=random)
            fitted = fit_mapping(rubric, _graded(sample, judge))
            raw = _graded(table[graded & ~known], judge)
            mapped = [one._replace(grade=fitted[one.grade - 1]) for one in raw]
            found = compare(rubric, raw, mapped).figures
            # The same with a smaller holdout, and measured on queries that the test never saw.
            held = set(shuffled[len(shuffled) * 3 // 4 :])
            sides = ([one for one in side if one.group in held] for side in (raw, mapped))
            small = compare(rubric, *sides).figures
            was, now = (
                alpha(pairs_of([one for one in side if one.group not in held], SCALE))
                for side in (raw, mapped)
            )
            kept = found.candidate_alpha if found.accepted else found.current_alpha
            unseen = now - was if small.accepted else np.nan
            rows.append((judge, found.current_alpha, found.candidate_alpha, kept, unseen))
    results = pd.DataFrame(rows, columns=["judge", "raw", "fitted", "promoted", "unseen"])
    means = results.groupby("judge").mean()
    for name in ("raw", "fitted", "promoted"):
        print(f"{name}: mean alpha {means[name].mean():.3f}, {(means[name] >= 0.4).sum()} at 0.4")
    unseen = results.unseen.dropna()
    print(
        f"Accepted on a quarter of the queries, then on the last quarter: {len(unseen)} fits, mean "
        f"gain {unseen.mean():+.3f}; {(unseen < -0.05).sum()} lost over 0.05, the worst "
        f"{unseen.min():+.3f}; the worst judge's mean {means.unseen.min():+.3f}."
    )


def _graded(table, judge):
    rows = zip(table.iloc[:, 0], table.human, table[judge], strict=True)
    return [LabelledGrade(query, Label(label, label), int(grade)) for query, label, grade in rows]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("llmjudge", "published", "trec_dl"):
        parser.add_argument(name)
    files = parser.parse_args()
    published = pd.read_csv(files.published, index_col="judge")
    statistics(files.llmjudge, published)
    coverage(files.trec_dl)
    fitting(files.trec_dl)
    with ScriptedEndpoint() as endpoint:
        with tempfile.TemporaryDirectory() as folder:
            promotions(Workspace(Path(folder), endpoint), files.trec_dl)
        with tempfile.TemporaryDirectory() as folder:
            runs(Workspace(Path(folder), endpoint), files.llmjudge, published)


if __name__ == "__main__":
    main()
