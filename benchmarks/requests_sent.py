"""Requests and prompt characters for each case of the sample: ours, ragas' and DeepEval's.

    python -m benchmarks.requests_sent [--peers PYTHON]
    python -m benchmarks.requests_sent --changes

Every tool really runs, against an endpoint on loopback that counts. It installs the others in a
temporary environment, unless --peers names the interpreter of one that has them.

The endpoint's replies are as short as a schema allows: one statement, of one word. The other tools
send replies back in later prompts, so their characters are too few. Ours don't depend on replies.

With --changes, it counts by purpose what `relevance gate` sends for changes to 200 cases instead.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import tomlkit

from relevance_assets.rubrics.builtin import BUILT_IN
from tests.support.endpoint import ScriptedEndpoint
from tests.support.marked_cases import synthetic
from tests.support.processes import RELEVANCE, environment
from tests.support.scripted_endpoint import Endpoint, Script, example_of

HERE = Path(__file__).parent
# ragas 0.4.3 imports a module that later releases of langchain-community lack.
PEERS = ("ragas==0.4.3", "deepeval==4.3.1", "langchain-community<0.4.2")


class Counter(Endpoint):
    """Also answers the other tools, and counts the schemas that go beside the messages."""

    def verdict(self, request, texts):
        asked = request.get("response_format", {}).get("json_schema", {})
        self.stats["schema_chars"] += len(json.dumps(asked["schema"])) if asked else 0
        if asked.get("name", "").endswith("_verdict"):
            self.stats["fixed_chars"] += len(texts[0])
            return super().verdict(request, texts)
        if asked:
            return example_of(asked["schema"], asked["schema"])
        if request.get("logprobs"):  # G-Eval
            return {"reason": "Scripted.", "score": 5}
        schema, _ = json.JSONDecoder().raw_decode(texts[0], texts[0].index("{"))  # ragas
        reply = example_of(schema, schema)
        return reply | {"rating": 2} if "rating" in reply else reply

    async def route(self, path, body):
        if not path.endswith("/embeddings"):
            return await super().route(path, body)
        self.stats["embeddings"] += 1
        texts = json.loads(body)["input"]
        count = 1 if isinstance(texts, str) else len(texts)
        return 200, {"data": [{"index": n, "embedding": [1.0]} for n in range(count)]}, {}


def ours(scratch, url, path, passages_per_request):
    root = Path(tempfile.mkdtemp(dir=scratch))
    judge = {"model": "gpt-4.1", "base_url": url, "passages_per_request": passages_per_request}
    dataset = {"path": str(path), "rubrics": list(BUILT_IN)}
    (root / "relevance.toml").write_text(
        tomlkit.dumps({"judge": judge, "datasets": {"d": dataset}})
    )
    return RELEVANCE, "run", "--project", root


def changes(scratch):
    """Each release meets a copy of the same project, which holds only its baseline."""
    cases = list(synthetic(202))
    old, added = cases[:200], cases[200:]

    def reworded(count):
        return [c | {"answer": f"Well: {c['answer']}"} for c in old[:count]] + old[count:]

    releases = {
        "unchanged outputs": old,
        "2 answers reworded": reworded(2),
        "50 answers reworded": reworded(50),
        "all answers reworded": reworded(200),
        "2 cases added": old + added,
    }
    purposes = "judge", "baseline", "canary", "second_look"

    def send(command, root, cases):
        (root / "cases.jsonl").write_text("".join(json.dumps(case) + "\n" for case in cases))
        given = RELEVANCE, command, "--json", "--project", root
        done = subprocess.run(given, capture_output=True, text=True)
        if not done.stdout:
            sys.exit(done.stderr)
        return json.loads(done.stdout)["usage"]

    with ScriptedEndpoint() as served:
        (first := scratch / "first").mkdir()
        config = {
            "judge": {"model": "gpt-4.1", "base_url": served.url},
            "datasets": {"d": {"path": "cases.jsonl", "rubrics": list(BUILT_IN)}},
            "gate": {"require_calibration": False},
        }
        (first / "relevance.toml").write_text(tomlkit.dumps(config))
        print(f"The baseline took {send('run', first, old)['requests']:,} requests.\n")
        print(f"| release | requests | {' | '.join(purposes)} | gated again |\n" + "|---" * 7 + "|")
        for name, cases in releases.items():
            root = shutil.copytree(first, scratch / name, symlinks=True)
            usage, again = send("gate", root, cases), send("gate", root, cases)
            parts = (usage["purposes"].get(purpose, 0) for purpose in purposes)
            counts = usage["requests"], *parts, again["requests"]
            print(f"| {name} | {' | '.join(f'{count:,}' for count in counts)} |", flush=True)


def main(scratch, python):
    python = python or environment(scratch / "peers", *PEERS) / "python"
    lines = (HERE.parent / "data" / "golden.jsonl").read_text("utf-8").splitlines()
    # The other tools refuse a case that lacks one of these.
    cases = [
        c for c in map(json.loads, lines) if c["answer"] and c["gold_answer"] and c["passages"]
    ]
    path = scratch / "cases.jsonl"
    path.write_text("".join(json.dumps(case) + "\n" for case in cases))
    passages = [len(case["passages"]) for case in cases]
    print(f"{len(cases)} cases, with {sum(passages) / len(cases):.1f} passages on average.\n")
    columns = {
        "requests": "requests",
        "embeddings": "requests for embeddings",
        "prompt_chars": "characters in messages",
        "schema_chars": "in schemas beside them",
        "fixed_chars": "in our fixed instructions",
    }
    print(f"| for each case | {' | '.join(columns.values())} |\n" + "|---" * 6 + "|")
    served = ScriptedEndpoint()
    served.endpoint = Counter(Script())
    with served:
        tools = {
            "ours, passages grouped": ours(scratch, served.url, path, max(passages)),
            "ours, a passage a request": ours(scratch, served.url, path, 1),
        }
        for peer in ("ragas", "DeepEval"):
            script = HERE / f"{peer.lower()}_peer.py"
            for choice in ("nearest", "fewest"):
                tools[f"{peer}, {choice}"] = python, script, served.url, path, choice
        for name, command in tools.items():
            served.script()
            done = subprocess.run(command, cwd=scratch, capture_output=True, text=True)
            if done.returncode:
                sys.exit(f"{name} failed:\n{done.stdout}{done.stderr}")
            each = (f"{served.stats[key] / len(cases):,.1f}" for key in columns)
            print(f"| {name} | {' | '.join(each)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--peers", type=lambda path: Path(path).absolute(), metavar="PYTHON")
    parser.add_argument("--changes", action="store_true")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if asked.changes:
            changes(Path(folder))
        else:
            main(Path(folder), asked.peers)
