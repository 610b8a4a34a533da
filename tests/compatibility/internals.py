"""All that these tests know of the package's private parts. When those move, change this file.

Everything else goes through what docs/compatibility.md promises, or reads the ledger's file.
"""

from contextlib import contextmanager
from unittest.mock import patch

import duckdb

from relevance_assets import config, embedded, sources
from relevance_assets.cli import main
from relevance_assets.config.datasets import DatasetConfig
from relevance_assets.config.rubrics import DEFAULT_RUBRICS
from relevance_assets.drift import upgrade
from relevance_assets.engine import version as version_module
from relevance_assets.engine.version import judge_version
from relevance_assets.project.folder import Project
from relevance_assets.warehouse import evaluations, findings
from tests.support.project import without_dagster, without_suites

COMMAND_LINE = main


@contextmanager
def steps_alone():
    """Runs skip Dagster and the suites. Each release also gets one run with all."""
    with without_dagster(), without_suites():
        yield


@contextmanager
def upgrade_watched(faults):
    """Gives the names of the evaluations that an upgrade takes up. `faults` has errors by name."""
    names, decide = [], upgrade.decide

    def watched(facts):
        names.append(name := facts.evaluation.name)
        if name in faults:
            raise faults[name]
        return decide(facts)

    with patch.object(upgrade, "decide", watched):
        yield names


def recorded_gates(root):
    """Each gated evaluation's conditions, by its name."""
    with Project.load(root).warehouse.open() as db:
        names = {one.evaluation_id: one.name for one in evaluations.everything(db)}
        return {names[own]: found for own, found in findings.recorded_gates(db, [*names]).items()}


def add_old_conditions(root, evaluation, names):
    """To a warehouse that is not yet upgraded, as if that evaluation had been gated."""
    with duckdb.connect(root / ".relevance" / "warehouse.duckdb") as db:
        db.execute(
            """INSERT INTO internal.gate_results BY NAME
            SELECT evaluation_id, unnest(range(len($names))) AS position, unnest($names) AS name,
                'inconclusive' AS outcome, 'It fell by 0.5. Look. Again.' AS reason
            FROM internal.evaluations WHERE name = $evaluation""",
            {"names": list(names), "evaluation": evaluation},
        )


GATED = "SELECT name FROM internal.evaluations WHERE gated IS NOT false"
PINS = """SELECT name, by_hand FROM internal.baselines
    JOIN internal.evaluations USING (evaluation_id) ORDER BY pinned_at"""


def judge_as_released(monkeypatch, judge):
    """Undoes the two changes that make a new judge version on purpose, and say so in a run: the
    embedded judge's new rules, and a prompt's bare inputs getting headings. What is stored must
    still be found under the old version."""
    monkeypatch.setattr(version_module, "_needs_rearranging", lambda *_: False)
    monkeypatch.setattr(
        embedded, "weights_version", lambda _, __, rubric: judge[f"{rubric} model_version"]
    )


def config_schema():
    return config.Config.model_json_schema()


def read_cases(folder, settings):
    return [sources.to_record(one) for one in sources.read(DatasetConfig(**settings), folder).cases]


def judge_digests(root):
    """The names of the judge that a project's config describes."""
    loaded = config.load(root)
    version = judge_version(loaded, root, DEFAULT_RUBRICS)
    unread = judge_version(loaded, root, DEFAULT_RUBRICS, weights=False)
    found = {
        "id": version.id,
        "fingerprint": version.fingerprint,
        # A sensor never reads the embedded judge's weights.
        "fingerprint for sensors": unread.fingerprint,
    }
    for rubric in ("answer", "passage"):
        found[f"{rubric} id"] = version[rubric].id
        found[f"{rubric} prompt_version"] = version[rubric].prompt_version
        found[f"{rubric} model_version"] = version[rubric].model_version
    return found


_OF_EVALUATION = "JOIN internal.evaluations USING (snapshot_id) WHERE evaluation_id = $id"
DIGEST_QUERIES = {
    "snapshot_id, files_digest": """SELECT snapshot_id, files_digest
        FROM internal.evaluations WHERE evaluation_id = $id""",
    "case_key, outputs_key, text_key": f"""SELECT case_id, case_key, outputs_key, text_key
        FROM internal.cases {_OF_EVALUATION}""",
    "query_id, gold_answer_id, answer_id": f"""SELECT case_id, query_id, gold_answer_id, answer_id
        FROM internal.cases {_OF_EVALUATION}""",
    "passage text_id, text_key": f"""SELECT case_id, passage_id, text_id, text_key
        FROM internal.passages {_OF_EVALUATION}""",
    # A blank answer has no request, and its judgment is dated by the run.
    "request_key, judgment_id": """SELECT case_id, passage_id, request_key, judgment_id
        FROM internal.scores JOIN internal.judgments USING (judgment_id)
        SEMI JOIN internal.evaluations USING (evaluation_id, snapshot_id)
        WHERE evaluation_id = $id AND request_key IS NOT NULL""",
    "call_key, request_hash, head_id": """SELECT call_key, request_hash, head_id
        FROM internal.calls WHERE purpose = 'judge' AND request_key IN (
            SELECT request_key FROM validated_scores WHERE evaluation_id = $id)""",
}


def warehouse_digests(root, evaluation_id):
    """The digests that the warehouse's private tables hold for one evaluation."""
    with duckdb.connect(root / ".relevance" / "relevance.duckdb", read_only=True) as db:
        return {
            name: sorted(
                " ".join(map(str, row))
                for row in db.execute(query, {"id": evaluation_id}).fetchall()
            )
            for name, query in DIGEST_QUERIES.items()
        }
