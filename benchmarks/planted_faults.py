"""What the embedded judge, a constant one and a random one catch of the planted faults.

    python -m benchmarks.planted_faults CASES.jsonl... [--cases 60]

Each file is judged by all five rubrics, as far as it has their fields, and then tested as a first
gate would test it. It prints a table for each file, in which * marks what is reliably caught.
"""

import argparse
import json
import random
import tempfile
from pathlib import Path

import tomlkit

from relevance_assets.evaluation.planting import prove_judge
from relevance_assets.evaluation.run import Run
from relevance_assets.evaluation.steps import STEPS, run_steps
from relevance_assets.present.planted import DAMAGES
from relevance_assets.project.folder import Project
from relevance_assets.rubrics import BUILT_IN
from relevance_assets.warehouse import proofs
from tests.support.endpoint import ScriptedEndpoint
from tests.support.word_judge import Judge


def unlabelled_sample(path, size):
    """One case for each query. Labels would stand in for the planted faults."""
    cases = {case["query"]: case for case in map(json.loads, path.read_text("utf-8").splitlines())}
    for case in random.Random(0).sample(list(cases.values()), min(size, len(cases))):
        kept = {key: case[key] for key in ("id", "query", "gold_answer", "answer") if key in case}
        yield kept | {"passages": [passage["text"] for passage in case["passages"]]}


def proved(cases, judge):
    with tempfile.TemporaryDirectory() as folder:
        root, dataset = Path(folder), {"path": "cases.jsonl", "rubrics": list(BUILT_IN)}
        config = {"judge": judge, "datasets": {"cases": dataset}}
        (root / "relevance.toml").write_text(tomlkit.dumps(config))
        (root / "cases.jsonl").write_text("".join(json.dumps(case) + "\n" for case in cases))
        with Run(Project.load(root), "cases", "benchmark").exclusive() as run:
            evaluation = run_steps(run, [step.name for step in STEPS if step.name != "report"])
            prove_judge(run, evaluation)
            with run.warehouse() as db:
                return proofs.load(db, evaluation)


def proved_at_endpoint(cases, grade):
    served = ScriptedEndpoint()
    served.endpoint = Judge(grade)
    with served:
        return proved(cases, {"model": "scripted", "base_url": served.url, "concurrency": 1})


def column(found):
    cells = {}
    for name, proof in found.items():
        for one in proof.catches:
            caught = f"{one.caught} of {one.planted}{' *' if one.seen else ''}"
            cells[name, DAMAGES[one.damage]] = caught if one.planted else "-"
        cells[name, "harmless changes"] = f"{proof.gross.controls_fell} of {proof.gross.controls}"
        cells[name, "**stands**"] = "yes" if proof.stands else "no"
    return cells


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--cases", type=int, default=60)
    options = parser.parse_args()
    for path in options.files:
        cases, dice = list(unlabelled_sample(path, options.cases)), random.Random(0)
        columns = [
            column(proved(cases, {"model": "embedded"})),
            column(proved_at_endpoint(cases, lambda *_: 5)),
            column(proved_at_endpoint(cases, lambda *_, dice=dice: dice.randint(1, 5))),
        ]
        print(f"\n| {path.stem} | marks down | embedded | constant | random |\n" + "|---" * 5 + "|")
        for row in columns[1]:
            print(f"| {' | '.join([*row, *(one.get(row, '-') for one in columns)])} |", flush=True)
