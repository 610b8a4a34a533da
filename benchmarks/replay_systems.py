"""The leaderboard of real retrievers under a real judge's recorded grades, against people's order.

    python -m benchmarks.replay_systems SYSTEMS.csv GRADES.csv

SYSTEMS.csv has the columns `system`, `query_id`, `rank` and `passage_id`. GRADES.csv has
`query_id`, `passage_id`, NIST's label as `human`, then the judge's grade, both on our scale.
docs/measurements.md names the sources.
"""

import argparse
import tempfile
from pathlib import Path

import ir_measures
import pandas as pd
from scipy.stats import kendalltau

from tests.support.endpoint import ScriptedEndpoint
from tests.support.project import Workspace

KEY = ["query_id", "passage_id"]
UNGRADED = 2  # as in TREC, a passage that nobody judged gains nothing


def cases(retrieved):
    for query, rows in retrieved.sort_values("rank").groupby("query_id"):
        passages = [
            {"id": own, "text": f"Passage {own}. [[passage {grade}]]"}
            for own, grade in zip(rows.passage_id, rows.grade, strict=True)
        ]
        yield {"id": query, "query": f"Query {query}?", "passages": passages}


def by_people(retrieved, grades):
    qrels = grades.assign(doc_id=grades.passage_id, relevance=grades.human - 2)
    run = retrieved.assign(doc_id=retrieved.passage_id, score=-retrieved["rank"].astype(float))
    return (ir_measures.nDCG @ 10).calc_aggregate(qrels, run)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("systems")
    parser.add_argument("grades")
    files, text = parser.parse_args(), dict.fromkeys([*KEY, "system"], str)
    grades = pd.read_csv(files.grades, dtype=text)
    judged = grades[KEY].assign(grade=grades.iloc[:, -1])
    retrieved = pd.read_csv(files.systems, dtype=text).merge(judged, "left", KEY)
    print(f"Passages without a grade: {len(retrieved[retrieved.grade.isna()].groupby(KEY))}")
    retrieved["grade"] = retrieved.grade.fillna(UNGRADED).astype(int)
    systems = dict(iter(retrieved.groupby("system")))
    with ScriptedEndpoint() as endpoint, tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(Path(folder), endpoint)
        workspace.write(cases(retrieved.drop_duplicates("query_id")))
        for name, rows in systems.items():
            outputs = workspace.write(cases(rows), "outputs.jsonl")
            workspace.cli("run", outputs, "--dataset", "support", "--name", name)
        board = workspace.cli("compare", *systems, "--json")
        requests = endpoint.stats["requests"]
    ours = {one["name"]: one["mean"] for one in board["standings"]}
    theirs = [by_people(systems[name], grades) for name in ours]
    ties = sum(len(one["tied_with"]) for one in board["standings"]) // 2
    print(f"Kendall's tau over {len(ours)} systems: {kendalltau([*ours.values()], theirs)[0]:.3f}")
    print(f"Passages retrieved: {len(retrieved):,}. Distinct: {len(retrieved.groupby(KEY)):,}.")
    print(f"Requests sent: {requests:,}. Ties: {ties} of {len(board['pairs'])} pairs.")


if __name__ == "__main__":
    main()
