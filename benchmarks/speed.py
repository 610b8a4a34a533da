"""Time and memory of whole commands against the scripted endpoint, as ratios within one run.

    python -m benchmarks.speed peers     us, Phoenix and a bare openai client
    python -m benchmarks.speed repeat    a repeat and a gate of 64 cases, against bare imports
    python -m benchmarks.speed scale     a first run and a repeat, at 3,000 and 30,000 cases
    python -m benchmarks.speed history   the 100th evaluation of a dataset against the second

Keep the machine otherwise idle. `peers` installs Phoenix in a temporary environment.
"""

import argparse
import compileall
import json
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import tomlkit

import relevance_assets
from tests.support import scripted_endpoint
from tests.support.marked_cases import synthetic
from tests.support.processes import RELEVANCE, environment

HERE = Path(__file__).parent
CONCURRENCY, LATENCY = 64, 0.2
IMPORTS = "import dagster, duckdb, pandas"
PHOENIX = ("arize-phoenix-evals==3.9.4", "openai")


@dataclass(frozen=True)
class Measured:
    seconds: float
    gigabytes: float  # resident at the peak, child processes included
    counters: dict[str, int]  # the endpoint's
    started: float  # by the clock

    @property
    def requests(self):
        return self.counters.get("requests", 0)

    @property
    def phases(self):
        """The seconds before the first request, from then to the last reply, and after that."""
        first, last = (self.counters[at] / 1000 - self.started for at in ("first_ms", "last_ms"))
        return first, last - first, self.seconds - last


@contextmanager
def endpoint(latency):
    command = [sys.executable, scripted_endpoint.__file__, json.dumps({"latency": latency})]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def measure(url, *command):
    root = url.removesuffix("/v1")
    urllib.request.urlopen(f"{root}/control", b"{}").close()
    with tempfile.TemporaryFile("w+") as log:
        started, start, peak = time.time(), time.perf_counter(), 0
        process = psutil.Popen(command, stdout=log, stderr=log)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(one.memory_info().rss for one in family))
            with suppress(psutil.TimeoutExpired):
                process.wait(0.1)
        seconds = time.perf_counter() - start
        if process.returncode:
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read()}")
    with urllib.request.urlopen(f"{root}/stats") as reply:
        return Measured(seconds, peak / 1e9, json.load(reply), started)


def median(runs):
    return sorted(runs, key=lambda one: one.seconds)[len(runs) // 2]


def write(path, cases):
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(case) + "\n" for case in cases)
    return path


def project(scratch, url, path, **judge):
    """The command that judges the file in a new project."""
    root = Path(tempfile.mkdtemp(dir=scratch))
    judge |= {"model": "scripted", "base_url": url, "concurrency": CONCURRENCY}
    config = {"judge": judge, "datasets": {"cases": {"path": str(path)}}}
    (root / "relevance.toml").write_text(tomlkit.dumps(config))
    return RELEVANCE, "run", "--project", root


def peers(scratch, cases=2000, rounds=3):
    path, python = write(scratch / "cases.jsonl", synthetic(cases)), sys.executable
    theirs = environment(scratch / "phoenix", "--compile-bytecode", *PHOENIX) / "python"
    with endpoint(LATENCY) as url:
        work = url, path, str(CONCURRENCY)
        tools = {
            "Phoenix": lambda: (theirs, HERE / "phoenix_peer.py", *work),
            "bare openai client": lambda: (python, HERE / "bare_client.py", *work),
            "relevance run": lambda: project(scratch, url, path),
            "relevance run, 5 a request": lambda: project(
                scratch, url, path, passages_per_request=5
            ),
        }
        found = {name: [] for name in tools}
        for _ in range(rounds):  # in turn, so that a slow spell of the machine falls on all
            for name, command in tools.items():
                found[name].append(measure(url, *command()))
    middle = {name: median(runs) for name, runs in found.items()}
    print(f"| {cases:,} cases | seconds | of Phoenix's | requests | before | sending | after |")
    print("|---" * 7 + "|")
    for name, one in middle.items():
        times = [each.seconds for each in found[name]]
        print(
            f"| {name} | {one.seconds:.1f} ({min(times):.1f} to {max(times):.1f}) "
            f"| {one.seconds / middle['Phoenix'].seconds:.2f} | {one.requests:,} "
            f"| {' | '.join(f'{seconds:.1f}' for seconds in one.phases)} |"
        )


def repeat(scratch, cases=64, rounds=9):
    """The gate decides as usual, but doesn't ask the scripted judge to prove itself."""
    with endpoint(0) as url:
        run = project(scratch, url, write(scratch / "cases.jsonl", synthetic(cases)))
        with (run[-1] / "relevance.toml").open("a") as config:
            config.write("[gate]\nrequire_calibration = false\n")
        measure(url, *run)
        commands = {
            "importing dagster, duckdb and pandas": (sys.executable, "-c", IMPORTS),
            "relevance run": run,
            "relevance gate": (RELEVANCE, "gate", *run[2:]),
        }
        turns = [[measure(url, *command) for command in commands.values()] for _ in range(rounds)]
    middle = list(map(median, zip(*turns, strict=True)))
    print(f"| {cases:,} cases | seconds | of the imports' | requests |\n" + "|---" * 4 + "|")
    for name, one in zip(commands, middle, strict=True):
        ratio = one.seconds / middle[0].seconds
        print(f"| {name} | {one.seconds:.2f} | {ratio:.2f} | {one.requests} |")


def scale(scratch, cases=None):
    print("| cases | first run: GB | seconds | requests | repeat: GB | seconds | requests |")
    print("|---" * 7 + "|")
    with endpoint(0) as url:
        for size in [cases] if cases else [3_000, 30_000]:
            run = project(scratch, url, write(scratch / "cases.jsonl", synthetic(size)))
            both = measure(url, *run), measure(url, *run)
            cells = (f"{one.gigabytes:.2f} | {one.seconds:.0f} | {one.requests:,}" for one in both)
            print(f"| {size:,} | {' | '.join(cells)} |", flush=True)


def history(scratch, cases=200, rounds=100):
    """Each evaluation has new outputs for 30% of the cases."""
    path, times, sizes = scratch / "cases.jsonl", [], []
    with endpoint(0) as url:
        command = project(scratch, url, path)
        for seed in range(rounds):
            write(path, synthetic(cases, churn=0.3, seed=seed))
            times.append(measure(url, *command).seconds)
            sizes.append((command[-1] / ".relevance" / "warehouse.duckdb").stat().st_size / 1e6)
    print("| evaluation | seconds | of the second's | warehouse MB |\n" + "|---" * 4 + "|")
    for at in (2, rounds // 2, rounds):
        seconds = times[at - 1]
        print(f"| {at} | {seconds:.1f} | {seconds / times[1]:.2f} | {sizes[at - 1]:.0f} |")
    ratio = statistics.median(times[-5:]) / statistics.median(times[1:6])
    print(f"\nThe last five against the second to sixth, by their medians: {ratio:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    benchmarks = {benchmark.__name__: benchmark for benchmark in (peers, repeat, scale, history)}
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("--cases", type=int, default=argparse.SUPPRESS)
    parser.add_argument("--rounds", type=int, default=argparse.SUPPRESS, help="not for scale")
    options = vars(parser.parse_args())
    compileall.compile_dir(*relevance_assets.__path__, quiet=1)  # as an installation does
    with tempfile.TemporaryDirectory() as folder:
        benchmarks[options.pop("benchmark")](Path(folder), **options)
