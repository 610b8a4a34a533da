import pytest

from tests.support.project import case


def test_the_doctor_shows_what_each_model_accepts_and_its_verdict(workspace, endpoint):
    prices = {"judge-a": {"input": 2, "output": 8}}
    workspace.configure(judge={"passage_model": "judge-b", "prices": prices})
    endpoint.script(rejects=("temperature",))
    first, second = workspace.cli("doctor", "--json")["models"]
    assert (first["served_model"], second["served_model"]) == ("judge-a", "judge-b")
    assert first["accepted"] == {"max_tokens": 1024, "response_format": "json_schema"}
    assert (first["input_price"], first["output_price"], second["input_price"]) == (2, 8, None)
    shown = workspace.cli("doctor").stdout
    for part in ("judge-a", endpoint.url, "temperature", "Scripted."):
        assert part in shown
    assert endpoint.stats["billed"] == 4  # never from the ledger


def test_the_doctor_learns_afresh_for_later_runs(workspace, endpoint):
    endpoint.script(rejects=("temperature",))
    workspace.cli("doctor")
    endpoint.script()
    workspace.up_to("judge_scores", [case("a", 4, 5)])
    assert endpoint.stats["refused"] == 0
    endpoint.script(rejects=())
    workspace.cli("doctor")
    workspace.up_to("judge_scores", [case("b", 4, 5)])
    assert endpoint.stats["temperature=None"] == 0


def test_the_doctor_gives_the_providers_reason(workspace, endpoint):
    endpoint.script(faults={"no_quota": 1})
    assert "The account has no quota left." in workspace.cli("doctor", status=2).stdout


@pytest.mark.wording
def test_the_doctor_says_whether_a_model_works(workspace, endpoint):
    endpoint.script(rejects=("temperature",))
    shown = workspace.cli("doctor").stdout
    assert "judge-a works." in shown and "rejects temperature" in shown
    endpoint.script(faults={"prose": 1})
    assert "no JSON object" in workspace.cli("doctor", status=2).stdout


def test_the_doctor_shows_no_secret_of_the_address(workspace, endpoint):
    url = endpoint.url.replace("/v1", "/a-long-made-up-secret/v1")
    workspace.configure(judge={"base_url": url})
    assert workspace.cli("doctor", "--json")["models"][0]["address"].endswith("/…/v1")


@pytest.mark.wording
def test_the_embedded_judge_has_no_endpoint(workspace):
    workspace.configure(judge={"model": "embedded"})
    assert "no endpoint to check" in workspace.cli("doctor").stdout
