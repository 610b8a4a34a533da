import asyncio
import re
import subprocess
import sys
from contextlib import chdir
from functools import partial

import pandas as pd
import pytest

import relevance_assets as relevance
from tests.support.endpoint import ScriptedEndpoint
from tests.support.project import Workspace, case, without_dagster, without_suites


@pytest.fixture(autouse=True)
def in_the_project(workspace, monkeypatch):
    monkeypatch.chdir(workspace.root)
    with without_dagster(), without_suites():
        yield


def test_an_answer_in_a_test_suite():
    found = relevance.judge_answer("How long?", "30 days. [[answer 4]]", ["Returns take 30 days."])
    assert (found.score, found.normalized_score, found.failure) == (4, 0.75, None)
    assert relevance.judge_answer("How long?", "").score == 1


def test_passages_are_texts_or_records_and_share_the_ledger_with_runs(workspace):
    workspace.up_to("judge_scores", [judged := case("a", None, 5, 1)])
    workspace.endpoint.script()
    records = relevance.judge_passages(judged["query"], judged["passages"], "Gold.")
    assert [(s.passage_id, s.score, s.is_distractor) for s in records] == [
        ("d1", 5, False),
        ("d2", 1, True),
    ]
    texts = [passage["text"] for passage in judged["passages"]]
    assert [s.score for s in relevance.judge_passages(judged["query"], texts, "Gold.")] == [5, 1]
    assert relevance.judge_passages("Why?", []) == []
    assert not workspace.endpoint.stats


def test_a_failed_judgment_has_no_score(workspace):
    workspace.endpoint.script(faults={"prose": 1})
    found = relevance.judge_answer("Why?", "Because.")
    assert (found.score, found.failure) == (None, "invalid_reply")


def test_both_forms_work_under_a_running_loop_and_equal_calls_pay_once(workspace):
    async def notebook():
        calls = [relevance.ajudge_answer("Why?", f"[[answer {n % 2 + 1}]]") for n in range(6)]
        return [*await asyncio.gather(*calls), relevance.judge_answer("Why?", "[[answer 3]]")]

    workspace.endpoint.script(latency=0.05)
    assert [found.score for found in asyncio.run(notebook())] == [1, 2, 1, 2, 1, 2, 3]
    assert workspace.endpoint.stats["requests"] == 3


@pytest.fixture(scope="module")
def notebook(tmp_path_factory):
    """A project, and the results of a good DataFrame and a worse one under a running loop."""

    def frame(grade):
        return pd.DataFrame(
            {
                "user_input": [f"<script>{n}</script>?" for n in range(20)],
                "response": f"[[answer {grade}]]",
                "retrieved_contexts": [["[[passage 4]]"]] * 20,
            }
        )

    async def cells():
        return relevance.evaluate(frame(5)), await relevance.aevaluate(frame(2), name="worse")

    with ScriptedEndpoint() as endpoint, without_dagster(), without_suites():
        workspace = Workspace(tmp_path_factory.mktemp("notebook"), endpoint)
        with chdir(workspace.root):
            return workspace, *asyncio.run(cells())


def test_a_dataframe_is_evaluated_stored_compared_and_shown(notebook):
    workspace, first, second = notebook
    assert (first.means["answer_score"], first.coverage, len(first.scores)) == (5, 1, 40)
    assert second.cause == "system"
    assert workspace.sql("SELECT dataset FROM evaluations WHERE name = 'worse'") == [("python",)]
    shown = second._repr_html_()
    assert "<td>2.00</td>" in shown
    assert "<td>5.00</td>" in shown
    assert "&lt;script&gt;" in shown
    assert "<script>" not in shown


@pytest.mark.wording
def test_a_notebook_shows_the_headline(notebook):
    *_, worse = notebook
    assert "Your system got worse" in worse._repr_html_()


def test_bad_cases_name_their_record():
    with pytest.raises(relevance.RelevanceError, match="record 2"):
        relevance.evaluate([case("a", 5), case("b", 5, answer_label=9)])


def test_judging_one_item_imports_neither_dagster_nor_great_expectations():
    script = """import sys, relevance_assets
print(relevance_assets.judge_answer("Why?", "[[answer 4]]").score)
print({"dagster", "great_expectations"} & sys.modules.keys())"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "4\nset()\n"


def test_a_passage_that_is_json_gets_one_score():
    assert len(relevance.judge_passages("Which colours?", ['["red", "green"]'])) == 1


def test_outputs_for_a_configured_dataset_need_only_an_id_or_the_query(workspace):
    workspace.write([{"id": "a", "query": "Why?"}])
    workspace.configure(datasets={"support": {"path": "golden.jsonl", "columns": {"answer": "A"}}})
    workspace.write([{"id": "a", "query": "Why?", "A": "Old."}])
    by_id = pd.DataFrame([{"id": "a", "A": "[[answer 4]]"}]).set_index("id")
    assert relevance.evaluate(by_id, dataset="support").means["answer_score"] == 4
    by_query = [{"query": "Why?", "answer": "[[answer 2]]"}]
    assert relevance.evaluate(by_query, dataset="support").means["answer_score"] == 2
    with pytest.raises(
        relevance.RelevanceError,
    ) as raised:
        relevance.evaluate([{"id": "b", "answer": "No."}], dataset="support")
    assert "cases.jsonl" not in str(raised.value)  # the file that they were handed over in


QUESTIONS = [{"id": f"q{n}", "query": f"Question {n}?"} for n in range(20)]


def system(query, broken=()):
    return f"About {query} [[answer {1 if query in broken else 5}]]"


def test_a_gate_in_a_test_goes_green_then_red_and_names_the_cases(workspace):
    relevance.evaluate(QUESTIONS, dataset="other", system=system, trial=True)
    assert relevance.gate(QUESTIONS, dataset="other", system=system).outcome == "inconclusive"

    workspace.configure(gate={"require_calibration": False})
    relevance.evaluate(QUESTIONS, dataset="faq", system=system)
    relevance.gate(QUESTIONS, dataset="faq", system=system).assert_passed()
    broken = [case["query"] for case in QUESTIONS[5:17]]
    worse = relevance.gate(QUESTIONS, dataset="faq", system=partial(system, broken=broken))
    assert worse.outcome == "fail"
    assert ("answer_score regression", "fail") in [(c.name, c.outcome) for c in worse.conditions]
    with pytest.raises(AssertionError) as raised:
        worse.assert_passed()
    named = set(re.findall(r"\bq\d+\b", str(raised.value)))
    assert named == {f"q{n}" for n in range(5, 17)}


def test_only_a_gate_that_passed_can_be_asserted(workspace):
    with pytest.raises(AssertionError):
        relevance.gate(QUESTIONS[:1], dataset="new", system=system).assert_passed()
    with pytest.raises(relevance.RelevanceError):
        relevance.evaluate(QUESTIONS[:1], dataset="new", system=system).assert_passed()


def test_unrelated_calls_are_not_each_others_baseline(workspace, monkeypatch):
    def is_its_own_baseline(test, name):
        monkeypatch.setenv("PYTEST_CURRENT_TEST", f"{test} (call)")
        made = relevance.evaluate([case(name, 5)]).evaluation_id
        return workspace.sql("FROM baselines WHERE evaluation_id = ?", made) != []

    assert is_its_own_baseline("test_one", "a")
    assert is_its_own_baseline("test_two", "a")
    assert is_its_own_baseline("test_one", "b")
    assert not is_its_own_baseline("test_two", "a")


def test_a_configured_dataset_lends_its_settings_but_for_those_that_are_bound(workspace):
    workspace.write(QUESTIONS[:1])
    workspace.configure(support={"function": "absent:ask", "settings": {"grade": 2, "k": 1}})

    async def graded(query, grade=5):
        return f"[[answer {grade}]]"

    def mean(system, cases=None):
        result = asyncio.run(relevance.aevaluate(cases, dataset="support", system=system))
        return result.means["answer_score"]

    assert (mean(graded), mean(partial(graded, grade=4), QUESTIONS[:1])) == (2, 4)
    with pytest.raises(relevance.RelevanceError, match="support"):
        mean(graded, QUESTIONS)
