import json

import pytest

from relevance_assets.rubrics import BUILT_IN
from relevance_assets.trust.verdict import WORTH_FITTING
from tests.support.labelled import polite, with_labels, with_politeness
from tests.support.project import case

LABELS = [2, 3, 4, 5]
# judge-a is a grade too kind, `exact` agrees, and `backwards` has the scale the wrong way round.
MARKS = [f"{min(g + 1, 5)} exact={g} backwards={7 - g}" for g in LABELS]


def cases(answer=None):
    return [
        with_labels(case(f"q{n}", answer, *MARKS, split="holdout" if n else None), *LABELS)
        for n in range(11)
    ]


@pytest.fixture
def config(workspace):
    workspace.write(cases())
    path = workspace.root / "relevance.toml"
    path.write_text("# Ours.\n" + path.read_text().replace('"judge-a"', '"judge-a"  # since May'))
    return path


def test_a_better_judge_is_written_to_the_config_which_keeps_its_comments(workspace, config):
    before = config.read_text()
    found = workspace.cli("promote", "--model", "exact", "--json")
    assert config.read_text() == before.replace("judge-a", "exact")
    assert found["usage"]["requests"] == 2 * 10 * 4  # the holdout alone, by both judges
    record = "SELECT rubric, accepted, current_model, candidate_alpha, n, cases FROM promotions"
    assert workspace.sql(record) == [("passage", True, "judge-a", 1, 40, 10)]
    assert workspace.sql("SELECT count(*) FROM judge_calls") == [(80,)]


def test_a_worse_judge_is_refused_on_the_record(workspace, config):
    before = config.read_text()
    shown = workspace.cli("promote", "--model", "backwards", status=1).stdout
    assert config.read_text() == before
    ((*record, reason),) = workspace.sql("SELECT accepted, candidate_model, reason FROM promotions")
    assert record == [False, "backwards"]
    assert reason in " ".join(shown.split())


def test_a_rubric_without_labels_keeps_its_judge(workspace):
    workspace.write(cases(answer=5))
    (warning,) = workspace.cli("promote", "--model", "exact", "--json")["warnings"]
    assert "answer" in warning
    judge = workspace.project.config.judge
    assert (judge.model, judge.passage_model) == ("judge-a", "exact")


def test_a_prompt_that_does_as_well_is_accepted(workspace, config):
    prompt = workspace.root / "strict.md"
    prompt.write_text("Be strict. " + BUILT_IN["passage"].prompt)
    found = workspace.cli("promote", "--prompt", prompt, "--json")
    assert found["written"] == {"passage_prompt": "strict.md"}
    workspace.cli("promote", "--prompt", prompt, status=2)  # it is now the current judge


def test_examples_from_the_holdout_are_refused_before_anything_is_paid(workspace, config):
    example = {"query": "Why?", "passage": cases()[1]["passages"][0]["text"], "score": 2}
    path = workspace.root / "examples.json"
    path.write_text(json.dumps([example | {"rationale": "Noise."}] * 2))
    assert "q1" in workspace.cli("promote", "--examples", path, status=1).stdout
    assert not workspace.endpoint.stats


def test_promotion_takes_a_holdout_that_people_labelled(workspace, config):
    workspace.configure(support={"labelled_by": "model"})
    assert (
        BUILT_IN["passage"].title in workspace.cli("promote", "--model", "exact", status=2).stderr
    )


def test_both_judges_share_one_budget(workspace, config):
    workspace.configure(budget={"requests": 50})
    workspace.cli("promote", "--model", "exact", status=3)
    assert workspace.sql("SELECT count(*) FROM judge_calls")[0][0] <= 50
    assert workspace.project.config.judge.model == "judge-a"


def test_a_rubric_of_ones_own_gets_its_own_model_and_file(workspace):
    with_politeness(workspace, "answer")
    labels = ["pass", "fail"] * 10
    workspace.write(
        polite(f"q{n}", f"{'pass' if n < 8 else label} exact={label}", label, split="holdout")
        for n, label in enumerate(labels)
    )
    found = workspace.cli("promote", "--model", "exact", "--json")
    assert found["written"] == {"rubrics.polite.model": "exact"}
    assert workspace.project.judge_version("support").models == ["judge-a", "exact"]
    text, new = (workspace.root / "polite.md").read_text(), workspace.root / "new.md"
    new.write_text(text.replace("fail =", "rude ="))
    assert "new.md" in workspace.cli("promote", "--prompt", new, status=2).stderr
    new.write_text(text.replace("Is the answer", "Be strict. Is the answer"))
    assert '[rubrics.polite] file = "new.md"' in workspace.cli("promote", "--prompt", new).stdout


def test_fitting_maps_a_kind_judge_and_sends_nothing(workspace):
    def kind(name, split):
        found = case(name, None, 1, 3, 4, 5, split=split)
        return with_labels(found, 2, 2, 3, 5)

    workspace.configure(support={"rubrics": ["passage"]})
    before = workspace.evaluate([kind(f"q{n}", "holdout" if n % 2 else None) for n in range(20)])
    assert before.trust["passage"].fit_gain >= WORTH_FITTING
    calls = dict(workspace.endpoint.stats)
    found = workspace.cli("promote", "--fit", "--json")
    assert found["written"]["rubrics.passage.mapping"] == {"3": 2, "4": 3}
    assert "mapping = {3 = 2, 4 = 3}" in (workspace.root / "relevance.toml").read_text()

    after = workspace.evaluate(probe="mixed")
    assert workspace.endpoint.stats == calls
    (change,) = (one for one in after.drift.reports if one.metric == "passage_score")
    assert (change.judge_effect, change.system_effect) == (-0.5, 0)
    assert after.trust["passage"].fit_gain < WORTH_FITTING
    again = workspace.cli("promote", "--fit", "--json", status=1)
    assert (again["rubrics"]["passage"]["n"], again["written"]) == (0, {})  # nothing to test
    grades = "SELECT DISTINCT raw_score, score, is_distractor FROM validated_scores"
    assert workspace.sql(
        f"{grades} WHERE evaluation_id = ? ORDER BY 1", after.evaluation.evaluation_id
    ) == [(1, 1, True), (3, 2, False), (4, 3, False), (5, 5, False)]

    probed = workspace.up_to("judge_canary", probe="always")
    assert probed.same_judge(after.evaluation)
    assert not workspace.up_to("judge_canary", model="judge-b").version["passage"].mapping
