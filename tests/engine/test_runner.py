import asyncio
import json
from dataclasses import replace

import pytest

from relevance_assets import embedded
from relevance_assets.config.judge import BudgetConfig, JudgeConfig
from relevance_assets.domain.calls import BudgetSpent
from relevance_assets.domain.cases import Case, Passage
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.verdicts import Verdict
from relevance_assets.engine.budget import Meter
from tests.engine.bench import cautions, grades, judge, marked, scripted

PRICES = {"m": {"input": 10, "output": 10}}


@pytest.mark.parametrize(("group", "requests"), [(1, 60), (2, 40), (5, 20)])
def test_cases_get_their_scripted_grades_and_a_repeat_sends_nothing(bench, group, requests):
    cases = marked(10)
    first = judge(bench.runner(passages_per_request=group), cases)
    assert grades(first) == scripted(cases)
    # The default address would need a key, if anything were to be sent.
    assert judge(bench.runner(passages_per_request=group, base_url=None), cases) == first
    assert bench.sent == requests


def test_one_text_under_many_ids_is_bought_once(bench):
    twins = (Passage("a", "[[passage 4]]"), Passage("b", "[[passage 4]]"))
    cases = [Case("1", "Why?", passages=twins), Case("2", "Why?", passages=twins[::-1])]
    assert (bench.grades(cases), bench.sent) == ([4, 4, 4, 4], 1)


def test_a_blank_answer_is_graded_1_without_a_request(bench):
    cases = [Case("1", "Why?", answer=" \n"), Case("2", "How?", answer="[[answer 5]]")]
    assert (bench.grades(cases), bench.sent) == ([1, 5], 1)


def test_only_the_rubrics_asked_for_are_judged_each_by_its_model(bench):
    case = Case("1", "Why?", None, "[[answer 5 big=2]]", passages=(Passage("a", "[[passage 3]]"),))
    runner = bench.runner(answer_model="big")
    assert grades(judge(runner, [case], ["passage"])) == [3]
    assert grades(judge(runner, [case])) == [2, 3]
    assert runner.usage.requests == 2


def test_a_score_leads_to_the_exact_request_and_reply(bench):
    case = Case("c", "Qué?", passages=(Passage("d7", "日本 \ud800 [[passage 4]]"),))
    [found] = judge(bench.runner(params={"seed": 7}), [case])
    [call] = bench.calls
    assert call["request"].encode() == bench.endpoint.endpoint.last_request[1]
    assert "日本" in call["request_tail"]
    assert json.loads(call["request"])["seed"] == 7
    assert (call["request_key"], call["passage_ids"]) == (found.request_key, ["d7"])
    assert "relevance_score" in call["raw_reply"]


def test_high_risk_needs_gold_answers_and_asks_for_doubt(bench):
    [case] = marked(1)
    with pytest.raises(RelevanceError, match=r"q0.*gold_answer"):
        bench.runner(risk_level="high").require_gold([replace(case, gold_answer=None)])
    assert judge(bench.runner(risk_level="high"), [case])[1].verdict.uncertain is False


def test_a_constant_judge_and_missing_gold_answers_draw_warnings(bench):
    passages = tuple(Passage(str(n), f"{n} [[passage 3]]") for n in range(20))
    assert len(cautions(bench.runner(), [Case("1", "Why?", passages=passages)])) == 2
    assert cautions(bench.runner(), marked(5)) == []


def test_an_estimate_counts_what_is_still_to_pay(bench):
    bench.grades(marked(1))
    runner = bench.runner(prices=PRICES)
    estimate = runner.estimate(marked(3))
    assert (estimate.items, estimate.cached, estimate.requests, bench.sent) == (18, 6, 12, 6)
    answers = runner.cache(marked(3))["answer"]
    assert (answers.missing, answers.cached) == (2, 1)
    judge(runner, marked(3))
    assert estimate.cost == pytest.approx(runner.usage.cost, rel=0.6)
    assert bench.runner().estimate(marked(4)).cost is None


def test_a_budget_stops_the_run_and_the_next_run_resumes(bench):
    runner = bench.runner(budget={"requests": 10})
    judge(runner, marked(1))
    with pytest.raises(BudgetSpent, match=r"budget\.requests"):
        judge(runner, marked(3))
    assert bench.sent == 10
    assert (bench.grades(marked(3)), bench.sent) == (scripted(marked(3)), 18)


def test_a_dollar_budget_is_never_passed(bench):
    runner = bench.runner(budget={"dollars": 0.1}, prices=PRICES)
    with pytest.raises(BudgetSpent):
        judge(runner, marked(10))
    assert 0.06 < runner.usage.cost <= 0.1  # the worst case of one more request is about 0.035
    assert sum(call["cost"] for call in bench.calls) == pytest.approx(runner.usage.cost)


def test_replies_without_usage_still_use_up_a_dollar_budget(bench):
    bench.endpoint.script(faults={"no_usage": 1})
    runner = bench.runner(budget={"dollars": 0.1}, prices=PRICES)
    with pytest.raises(BudgetSpent):
        judge(runner, marked(10))
    assert runner.usage.cost is None


def test_a_list_price_is_for_its_provider_alone(bench):
    with pytest.raises(RelevanceError, match=r"gpt-4o.*judge\.prices"):
        bench.grades(marked(1), model="gpt-4o", budget={"dollars": 5})
    assert bench.sent == 0
    meter = Meter(JudgeConfig(), BudgetConfig(), ["gpt-4o"], unattended=False)
    assert meter.price("gpt-4o", 1000, 100) == pytest.approx(0.0035)


def test_an_unattended_run_is_bounded_even_at_an_unknown_price(bench):
    budget = {"unattended_requests": 4, "unattended_dollars": 0}
    with pytest.raises(BudgetSpent, match="unattended_dollars"):
        bench.grades(marked(1), unattended=True, budget=budget, prices=PRICES)
    with pytest.raises(BudgetSpent, match="unattended_requests"):
        bench.grades(marked(1), unattended=True, budget=budget)
    assert bench.sent == 4


def test_azure_is_asked_by_deployment_with_its_own_header(bench, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-key")
    url = bench.endpoint.url.removesuffix("/v1")
    assert bench.grades(marked(1), base_url=url, azure_api_version="v") == scripted(marked(1))
    head = bench.endpoint.endpoint.last_request[0].lower()
    assert "/openai/deployments/m/chat/completions?api-version=v " in head
    assert "api-key: made-up-key" in head


def test_the_embedded_judge_goes_through_the_ledger_too(bench, monkeypatch):
    graded = []

    def answer(self, query, passages, answer, gold_answers, history):
        graded.append(answer)
        raise embedded.Unreadable("No words.")

    def passage(self, query, passage, gold_answer, history):
        graded.append(passage)
        return Verdict(4, "Evidence.")

    monkeypatch.setattr(embedded, "weights_version", lambda *_: "embedded-1")
    monkeypatch.setattr(embedded.EmbeddedJudge, "answer", answer)
    monkeypatch.setattr(embedded.EmbeddedJudge, "passage", passage)
    monkeypatch.setattr(embedded.EmbeddedJudge, "caveats", lambda *_: ["A first look."])
    cases = marked(1)
    for _ in range(2):
        runner = bench.runner(model="embedded", passages_per_request=5)
        assert grades(judge(runner, cases)) == ["unreadable", 4, 4, 4, 4, 4]
    assert set(graded) == {cases[0].answer, *(passage.text for passage in cases[0].passages)}
    assert (len(graded), len(bench.calls), cautions(runner, cases)) == (7, 7, ["A first look."])
    assert json.loads(bench.calls[0]["request"])["model"] == "embedded-1"
    assert asyncio.run(runner.probe("passage", cases)) is None


def test_calls_carry_their_purpose_and_their_verdicts_serve_any_other(bench):
    cases = [Case("1", "Why?", answer="[[answer 4]]")]
    asyncio.run(bench.runner().grade(cases, "planted"))
    assert bench.grades(cases) == [4]
    assert [call["purpose"] for call in bench.calls] == ["planted"]
