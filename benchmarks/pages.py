"""How long each page of the web app takes, with many cases and many evaluations.

    python -m benchmarks.pages FOLDER [--cases 100000] [--evaluations 50]

Three releases of 100 cases are really evaluated, against the scripted endpoint. SQL then multiplies
their cases, each copy with its own ids, texts, judgments and calls, and repeats the last two
evaluations, one a day. FOLDER is built once; the full size takes some gigabytes and minutes.
"""

import argparse
import subprocess
import sys
import time
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from urllib.parse import quote, urlencode

from fastapi.testclient import TestClient

from relevance_assets.present.changed_cases import named
from relevance_assets.present.summary import summarize
from relevance_assets.project.folder import Project
from relevance_assets.warehouse import evaluations, means
from relevance_assets.warehouse import findings as stored_findings
from relevance_assets.web.app.access import Site
from relevance_assets.web.app.routes import application
from tests.support.endpoint import ScriptedEndpoint
from tests.support.marked_cases import synthetic
from tests.support.project import Workspace

SEED_CASES = 100
DIGESTS = {
    *("case_key", "outputs_key", "text_key", "text_id", "query_id", "answer_id"),
    *("gold_answer_id", "judgment_id", "request_key", "call_key"),
}
# What a run does to the pages: it holds the warehouse, and keeps a core busy.
RUN = """
import sys
from relevance_assets.project.folder import Project
with Project.load(sys.argv[1]).warehouse.open() as db:
    db.execute("UPDATE internal.evaluations SET reason = reason")
    print(flush=True)
    while True:
        pass
"""


def build(folder, cases, count):
    folder.mkdir(parents=True)
    with ScriptedEndpoint() as endpoint:
        workspace = Workspace(folder, endpoint)
        made = [
            workspace.evaluate(release(**change), name=f"v{number}").evaluation
            for number, change in enumerate([{}, {"churn": 0.3}, {"churn": 0.3, "drop": 0.2}])
        ]
    warehouse, copies = workspace.project.warehouse, cases // SEED_CASES
    with warehouse.open() as db:
        for table, columns in tables(db).items():
            if table == "texts" or {"case_id", "judgment_id"} & set(columns):
                multiply(db, table, columns, copies)
        for place, one in enumerate(made):
            sizes = {name: getattr(one, name) * copies for name in ("cases", "items", "scored")}
            began = one.created_at - timedelta(days=count - place)
            made[place] = evaluations.save(db, replace(one, created_at=began, **sizes))
            means.store(db, made[place])
    for number in range(len(made), count):
        with warehouse.open() as db:
            repeat(db, made[2 if number == count - 1 else 1 + number % 2], made[0], number)
    warehouse.publish()


def release(**change):
    return [
        case | {"tags": {"topic": f"t{number % 7}"}}
        for number, case in enumerate(synthetic(SEED_CASES, **change))
    ]


def tables(db):
    found = db.execute(
        """SELECT table_name, list(column_name) FROM duckdb_columns()
        WHERE database_name = current_database() AND schema_name = 'internal'
            AND table_name NOT IN ('labels', 'review_queue', 'ledger_position') GROUP BY ALL"""
    )
    return dict(found.fetchall())


def multiply(db, table, columns, copies):
    changes = {name: f"left(md5({name} || n), length({name}))" for name in DIGESTS} | {
        "case_id": "case_id || '-' || n",
        "position": f"position + n * {SEED_CASES}",
        "text": "text || ' ' || n",
    }
    own = ", ".join(f"{sql} AS {name}" for name, sql in changes.items() if name in columns)
    # As runs write them: one evaluation's rows, or one snapshot's, lie together.
    parts = [name for name in ("evaluation_id", "snapshot_id") if name in columns]
    db.execute(f"CREATE OR REPLACE TEMP TABLE seed AS FROM internal.{table}")
    db.execute(f"DELETE FROM internal.{table}")
    key = parts[0] if parts else "''"
    for (part,) in db.execute(f"SELECT DISTINCT {key} FROM seed ORDER BY ALL").fetchall():
        db.execute(
            f"""INSERT INTO internal.{table} FROM seed WHERE {key} = $part UNION ALL
            SELECT seed.* REPLACE ({own}) FROM range(1, {copies}) copies(n), seed
            WHERE {key} = $part""",
            part=part,
        )


def repeat(db, source, first, number):
    began = first.created_at + timedelta(days=number)
    own = f"{began:%Y%m%d-%H%M%S}-{number:04x}"
    evaluations.save(db, replace(source, evaluation_id=own, name=f"v{number}", created_at=began))
    for table, columns in tables(db).items():
        if "evaluation_id" in columns and table not in (
            *("evaluations", "calls", "baselines", "alerts", "staged_scores"),
        ):
            db.execute(
                f"""INSERT INTO internal.{table} SELECT * REPLACE ($own AS evaluation_id)
                FROM internal.{table} WHERE evaluation_id = $source""",
                own=own,
                source=source.evaluation_id,
            )


@contextmanager
def during_a_run(folder):
    with subprocess.Popen([sys.executable, "-c", RUN, folder], stdout=subprocess.PIPE) as run:
        run.stdout.readline()
        try:
            yield
        finally:
            run.kill()


def timed(client, address):
    """Seconds to the first answer and to the finished page, and the CPU seconds of all of it."""
    began, cpu = time.perf_counter(), time.process_time()
    response = client.get(address)
    first = time.perf_counter() - began
    while "refresh" in response.headers:
        time.sleep(1)
        response = client.get(address)
    assert response.status_code == 200, response.text
    return first, time.perf_counter() - began, time.process_time() - cpu


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cases", type=int, default=100_000)
    parser.add_argument("--evaluations", type=int, default=50)
    args = parser.parse_args()
    if not args.folder.exists():
        build(args.folder, args.cases, args.evaluations)
    project = Project.load(args.folder)
    with project.warehouse.open_published() as db:
        last, other, *rest = (one.evaluation_id for one in evaluations.everything(db))
        fix = next(one.filter for one in summarize(project, last).fixes.top if one.filter)
        findings = stored_findings.load(db, last)
    own, failing = f"/evaluations/{last}", named(findings)[0][-1].case_id
    six = f"{own}/cases?" + urlencode({"beside": [other, *rest[:3]]}, doseq=True)
    pages = {
        "front page": "/",
        "dataset": "/datasets/support",
        "evaluation": own,
        "grid of six": six,
        "grid, sorted, page 40": f"{six}&page=40&order=best:passage:{other}",
        "grid, filtered": f"{six}&show=newly_failing&tag=%5B%22topic%22,%22t3%22%5D",
        "grid, of the top fix": f"{six}&show={quote(fix)}",
        "grid, searched": f"{six}&search=q7-1",
        "grid and panel": f"{six}&show=newly_failing&case={failing}",
        "grid against another": f"{own}/cases?against={other}",
        "its newly failing cases": f"{own}/cases?against={other}&show=newly_failing",
        "one case through time": f"{own}/case?id={failing}",
        "the judge": "/datasets/support/judge",
        "comparison": f"/compare?before={other}&after={last}",
        "leaderboard of five": "/datasets/support/leaderboard",
    }
    client = TestClient(application(Site(project)), base_url="http://127.0.0.1")
    for title, setting in (("First visit", nullcontext), ("Again, during a run", during_a_run)):
        print(f"{title:<26}{'answers':>9}{'ready':>9}{'CPU':>9}  (seconds)")
        with setting(args.folder):
            for name, address in pages.items():
                figures = "".join(f"{seconds:9.2f}" for seconds in timed(client, address))
                print(f"  {name:<24}{figures}", flush=True)


if __name__ == "__main__":
    main()
