"""How the engine words what it tells a user. The other files here test what it does."""

import pytest

from relevance_assets.config.judge import BudgetConfig, JudgeConfig
from relevance_assets.domain.cases import Case, Passage
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.engine.budget import Meter
from relevance_assets.engine.openai.endpoint import Endpoint
from relevance_assets.engine.openai.responses import Fault
from tests.engine.bench import cautions, judge, marked

pytestmark = pytest.mark.wording


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("bad_key", "refused the key"),
        ("no_quota", "no quota"),
        ("no_access", "denies access"),
        ("blocked", "blocks the requests"),
        ("batch_only", "judge.batch = true"),
        ("queue_full", "no room in its queue"),
        ("unknown_model", "doesn't know m"),
        ("unreachable", "can't be reached"),
        ("rate_limit", "keeps asking us to wait"),
        ("rejected", "rejects the requests"),
        ("endpoint_error", "keeps failing"),
    ],
)
def test_a_fault_that_ends_a_run(endpoint, code, words):
    explained = Endpoint(JudgeConfig(base_url=endpoint.url)).explain(Fault(code, "No."), "m")
    assert words in str(explained)


def test_a_constant_judge_and_missing_gold_answers(bench):
    passages = tuple(Passage(str(n), f"{n} [[passage 3]]") for n in range(20))
    constant, gold = cautions(bench.runner(), [Case("1", "Why?", passages=passages)])
    assert ("every passage 3" in constant, "no gold answer" in gold) == (True, True)


def test_names_that_alternate(bench):
    bench.endpoint.script(served_in_turn=("a", "b"))
    judge(runner := bench.runner(concurrency=1), marked(1))
    assert any("alternates" in warning for warning in runner.warnings)


def test_a_rejected_parameter(bench):
    bench.endpoint.script(rejects=("temperature",))
    judge(runner := bench.runner(), marked(1), ["answer"])
    assert "m rejects temperature" in runner.warnings[0]


def test_a_spent_budget_that_datasets_share(bench):
    with pytest.raises(RelevanceError, match="left for this dataset, 0 requests"):
        bench.grades(marked(1), budget={"requests": 0, "per": "command"})


def test_an_unknown_price():
    config = JudgeConfig(params={"service_tier": "scale"})
    meter = Meter(config, BudgetConfig(dollars=5), ["gpt-6-sol"], unattended=False)
    with pytest.raises(RelevanceError, match="gpt-6-sol in the service tier scale is unknown"):
        meter.worst_case("gpt-6-sol", 1, 1)
