import sys

import pytest

# Each query holds the grades of its answers, in the order in which it is asked.
SYSTEM = """
import json, pathlib, sys
with pathlib.Path("asked").open("a+") as log:
    log.seek(0)
    attempt = len(log.read())
    log.write(".")
for line in sys.stdin:
    case = json.loads(line)
    answer = f"Attempt {attempt} [[answer {case['query'].split()[attempt]}]]"
    print(json.dumps({"id": case["id"], "answer": answer, "passages": []}))
"""


@pytest.fixture(autouse=True)
def system(workspace):
    (workspace.root / "system.py").write_text(SYSTEM)
    workspace.configure(
        support={"command": [sys.executable, "system.py"]}, answers={"action": "regenerate"}
    )


def test_poor_answers_are_asked_for_again_and_the_headline_stays_with_the_first(workspace):
    queries = {"good": "5", "mends": "2 4", "never": "2 2 3 5"}
    summary = workspace.summarized(
        [{"id": name, "query": query} for name, query in queries.items()]
    )
    assert workspace.sql("SELECT case_id, attempt, score FROM regenerations ORDER BY ALL") == [
        ("mends", 2, 4),
        ("never", 2, 2),
        ("never", 3, 3),
    ]
    assert (summary.means["answer_score"].mean, summary.regenerated) == (3, (2, 1))


def test_a_system_that_crashes_when_asked_again_does_not_cost_the_evaluation(workspace):
    assert workspace.complete([{"id": "a", "query": "2"}]).coverage == 1
    assert workspace.sql("SELECT score, failure FROM regenerations") == [(None, "no_output")]


def test_all_attempts_share_the_runs_budget(workspace):
    workspace.configure(budget={"requests": 2})
    assert workspace.complete([{"id": "a", "query": "1 2 3"}]).coverage == 1
    attempts = "SELECT score, failure FROM regenerations ORDER BY attempt"
    assert workspace.sql(attempts) == [(2, None), (None, "not_judged")]
