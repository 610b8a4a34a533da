"""Against a real endpoint and webhook, if the environment names them.

It checks the protocol, and not how well the model judges. It may cost a few cents.

    export RELEVANCE_TEST_MODEL=NAME RELEVANCE_TEST_API_KEY=KEY
    export RELEVANCE_TEST_BASE_URL=URL               # leave out for OpenAI
    export RELEVANCE_TEST_JUDGE='{"timeout": 300}'   # optional: more keys of [judge]
    export RELEVANCE_TEST_WEBHOOK_URL=URL            # optional: it gets one alert
    pytest -m system tests/system/test_real_services.py
"""

import json
import os

import pytest

from tests.support.project import case

pytestmark = pytest.mark.system

MODEL = os.environ.get("RELEVANCE_TEST_MODEL")
WEBHOOK = "RELEVANCE_TEST_WEBHOOK_URL"
CASES = [
    {
        "id": "ferry",
        "query": "When does the first ferry leave?",
        "gold_answer": "At seven.",
        "answer": "The first ferry leaves at seven.",
        "passages": ["Ferries leave every hour from seven.", "The café sells scones."],
    }
]


@pytest.fixture
def real(workspace):
    if not MODEL:
        pytest.skip("RELEVANCE_TEST_MODEL is not set")
    judge = {"model": MODEL, "api_key_env": "RELEVANCE_TEST_API_KEY", "concurrency": 1}
    if url := os.environ.get("RELEVANCE_TEST_BASE_URL"):
        judge["base_url"] = url
    workspace.config["judge"] = judge | json.loads(os.environ.get("RELEVANCE_TEST_JUDGE", "{}"))
    workspace.configure(budget={"requests": 30})
    workspace.write(CASES)
    return workspace


def test_the_doctor_gets_a_verdict(real):
    print(real.cli("doctor").stdout)
    assert real.cli("run", "--dry-run", "--json")["requests"] == 3


def test_a_run_grades_every_item_and_a_repeat_sends_nothing(real):
    real.whole = True
    real.cli("run")
    assert real.sql("SELECT count(score) FROM validated_scores") == [(3,)]
    calls = real.sql("SELECT served_model, input_tokens FROM judge_calls WHERE error IS NULL")
    assert len(calls) == 3
    assert all(model and tokens for model, tokens in calls)
    assert real.cli("run", "--json")["usage"]["requests"] == 0


def test_an_alert_reaches_the_webhook(workspace):
    if not os.environ.get(WEBHOOK):
        pytest.skip(f"{WEBHOOK} is not set")
    workspace.configure(alerts={"webhook_url_env": WEBHOOK}, gate={"min": {"answer_score": 4}})
    workspace.write([case("a-test-of-the-webhook", 2)])
    workspace.cli("run")
    assert workspace.sql("SELECT DISTINCT delivery FROM alerts") in ([("sent",)], [("accepted",)])
