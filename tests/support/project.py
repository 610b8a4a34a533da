"""A project in a temporary folder, judged by the scripted endpoint."""

import json
import shutil
import uuid
from contextlib import contextmanager, nullcontext
from unittest.mock import patch

import duckdb
import tomlkit
from click.testing import CliRunner

from relevance_assets import quality
from relevance_assets.cli import main
from relevance_assets.evaluation.run import Options, Run
from relevance_assets.evaluation.steps import STEPS, run_steps
from relevance_assets.present.summary import summarize
from relevance_assets.project.folder import Project
from relevance_assets.quality.checks import DATASET_SUITES, SCORES_SUITES, passed

NAMES = [step.name for step in STEPS]
_NOT_FOR_DRIFT = ("calibration_reports", "review_queue", "report")
_STARTS = {}  # what `Workspace.start_with` has made in this process


def case(name, answer, *passages, version="", **more):
    """A case whose answer and passages the scripted endpoint gives these grades."""
    texts = [f"{name}{version}-{rank} [[passage {grade}]]" for rank, grade in enumerate(passages)]
    found = {"id": name, "query": f"About {name}?", "gold_answer": "Gold."}
    found["passages"] = [{"id": f"d{rank}", "text": text} for rank, text in enumerate(texts, 1)]
    return found | ({"answer": f"{name}{version} [[answer {answer}]]"} if answer else {}) | more


def without_suites():
    """Great Expectations takes most of a small run. With this, every row passes."""
    return patch.multiple(
        quality,
        validate_dataset=lambda *_: passed(DATASET_SUITES),
        validate_scores=lambda *_: passed(SCORES_SUITES),
        prepare=lambda: None,
    )


def without_dagster():
    """Commands and the Python API then take the same steps with the plain runner."""
    return patch("relevance_assets.defs.execution.execute", _execute)


def _execute(project, dataset, options, observer, reason, **more):
    run = Run(project, dataset, uuid.uuid4().hex, options, observer, reason, **more)
    with run.exclusive():
        return summarize(project, run_steps(run).evaluation_id)


class Workspace:
    """Runs go through the product's own steps, but without Dagster and the suites.

    Set `whole = True` where either is the point: `cli` then has both, and `evaluate` the suites.
    """

    whole = False

    def __init__(self, root, endpoint, originals=None):
        self.root, self.endpoint, self._originals = root, endpoint, originals
        self._ids = {}  # the evaluation that each step last handed on
        self.config = {
            "judge": {"model": "judge-a", "base_url": endpoint.url},
            "datasets": {"support": {"path": "golden.jsonl"}},
        }
        self.configure()

    def configure(self, **sections):
        """Add keys to sections of relevance.toml. `support` is the dataset's section."""
        for name, keys in sections.items():
            owner = self.config["datasets"] if name == "support" else self.config
            owner[name] = owner.get(name, {}) | keys
        (self.root / "relevance.toml").write_text(tomlkit.dumps(self.config))

    def write(self, cases, name="golden.jsonl"):
        (self.root / name).write_text("".join(json.dumps(case) + "\n" for case in cases))
        return self.root / name

    @property
    def project(self):
        return Project.load(self.root)

    def cli(self, *arguments, status=0):
        """The real command, in this process. With --json, returns what it printed, parsed."""
        given = ["--project", str(self.root), *map(str, arguments)]
        with self._suites(), nullcontext() if self.whole else without_dagster():
            result = CliRunner().invoke(main, given, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return json.loads(result.stdout) if "--json" in given else result

    def _suites(self):
        return nullcontext() if self.whole else without_suites()

    @contextmanager
    def run(self, **options):
        with Run(self.project, "support", uuid.uuid4().hex, Options(**options)).exclusive() as run:
            yield run

    def steps(self, *names, **options):
        """A run of only these steps. Returns the evaluation."""
        with self._suites(), self.run(**options) as run:
            return run_steps(run, names, self._ids)

    def up_to(self, last, cases=None, **options):
        """A run that ends after the step `last`. Up to judge_scores, it takes half the time."""
        if cases is not None:
            self.write(cases)
        return self.steps(*NAMES[: NAMES.index(last) + 1], **options)

    def evaluate(self, cases=None, **options):
        """Every step but the report. Returns the evaluation's summary."""
        made = self.up_to("drift_reports", cases, **options)
        return summarize(self.project, made.evaluation_id)

    def complete(self, cases=None, **options):
        """A run without calibration, the review queue and the report. Returns the evaluation."""
        if cases is not None:
            self.write(cases)
        return self.steps(*(name for name in NAMES if name not in _NOT_FOR_DRIFT), **options)

    def summarized(self, cases=None, **options):
        """As `complete`, but returns the evaluation's summary."""
        return summarize(self.project, self.complete(cases, **options).evaluation_id)

    def start_with(self, cases, **options):
        """As `evaluate`, in a new project.

        If an earlier test started alike, its project and its endpoint's counters are copied. So
        this is for setting a scene: what a test has patched may have no effect on it.
        """
        state, served = self.root / ".relevance", self.endpoint.endpoint
        assert not state.exists() and not served.stats
        files = sorted((p.name, p.read_bytes()) for p in self.root.iterdir() if p.is_file())
        start = repr((files, cases, options, served.script))
        if start in _STARTS:
            folder, summary, stats = _STARTS[start]
            shutil.copytree(folder, state, symlinks=True)
            served.stats.update(stats)
            self._ids = dict.fromkeys(NAMES, summary.evaluation.evaluation_id)
            self.write(cases)
            return summary
        summary = self.evaluate(cases, **options)
        folder = shutil.copytree(state, self._originals / uuid.uuid4().hex, symlinks=True)
        _STARTS[start] = folder, summary, served.stats.copy()
        return summary

    def sql(self, query, *values):
        """As an analyst would: a plain client on the published file."""
        with duckdb.connect(self.root / ".relevance" / "relevance.duckdb", read_only=True) as db:
            return db.execute(query, values).fetchall()
