"""The embedded judge's networks in numpy and in ONNX Runtime, on the same pairs, on one thread.

    python -m benchmarks.runtimes [--onnx PYTHON]

The pairs are those that every fourth case of the sample asks about, under all five rubrics. It
installs the runtime in a temporary environment, unless --onnx names the interpreter of one.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from unittest.mock import patch

import numpy as np

from relevance_assets.config.embedded import EmbeddedConfig
from relevance_assets.embedded import EmbeddedJudge
from relevance_assets.embedded.files import CONFIG
from relevance_assets.embedded.models import CrossEncoder, Models
from relevance_assets.embedded.network import Network
from relevance_assets.text.sentences import sentences
from tests.support.processes import environment

HERE = Path(__file__).parent
ONNX = ("onnxruntime==1.32.0", "onnx==1.24.0", "safetensors")


def pairs_asked():
    """For each model, the token sequences, shortest first."""
    asked, forward = defaultdict(list), CrossEncoder._logits

    def recorded(model, *pair):
        tokens = model._encode(pair, add_special_tokens=True)
        asked[model.files.where].append((list(tokens.ids), list(tokens.type_ids)))
        return forward(model, *pair)

    lines = (HERE.parent / "data" / "golden.jsonl").read_text("utf-8").splitlines()
    with patch.object(CrossEncoder, "_logits", recorded):
        judge = EmbeddedJudge(EmbeddedConfig(), HERE)
        for case in map(json.loads, lines[::4]):
            query, answer, gold = case["query"], case["answer"], case["gold_answer"]
            passages = [passage["text"] for passage in case["passages"]]
            judge.answer(query, passages, answer)
            for passage in passages:
                judge.passage(query, passage, gold)
            judge.faithfulness(query, answer, sentences(answer), passages)
            judge.correctness(query, gold, sentences(gold), answer)
            judge.recall(query, gold, sentences(gold), passages)
    return {model: sorted(own, key=lambda one: len(one[0])) for model, own in asked.items()}


def main(scratch, python):
    python = python or environment(scratch / "onnx", *ONNX) / "python"
    asked, models = pairs_asked(), Models(EmbeddedConfig(), HERE)
    print("| model | runtime | CPU seconds to load | to run | speed | largest change in a logit |")
    print("|---" * 6 + "|")
    for role, model in (
        ("relevance", models.relevance_model),
        ("entailment", models.entailment_model),
    ):
        files, sequences = model.files, asked[model.files.where]
        start = time.process_time()
        network, loaded = Network(files), time.process_time()
        logits = [network.logits(*one) for one in sequences]
        ours = {"load": loaded - start, "run": time.process_time() - loaded, "logits": logits}
        found = {"numpy": ours}
        for name, batch in ("ONNX Runtime", 1), ("the same, in batches of 8 by length", 8):
            job = {"folder": str(files.paths[CONFIG].parent), "sequences": sequences}
            (scratch / "job.json").write_text(json.dumps(job | {"batch": batch}))
            command = python, HERE / "onnx_peer.py", scratch / "job.json"
            found[name] = json.loads(subprocess.check_output(command))
        for name, one in found.items():
            change = np.abs(np.subtract(one["logits"], logits)).max()
            print(
                f"| {role}, {len(sequences)} pairs | {name} | {one['load']:.1f} | {one['run']:.1f} "
                f"| {ours['run'] / one['run']:.2f} | {change:.4f} |"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--onnx", type=lambda path: Path(path).absolute(), metavar="PYTHON")
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), parser.parse_args().onnx)
