"""The keys under [judge] that are named after a rubric are that rubric's settings."""

from pathlib import Path

from relevance_assets.config import Config

CONFIG = Config(
    judge={"model": "all", "answer_model": "a", "passage_model": "p", "answer_prompt": "a.md"},
    rubrics={"passage": {"model": "own", "temperatures": [1]}, "recall": {"model": "r"}},
)
NAMES = ("answer", "passage", "recall", "correctness")


def test_a_key_under_the_rubric_stands_above_one_under_judge():
    found = map(CONFIG.rubric, NAMES)
    assert [(one.model, one.prompt, one.temperatures) for one in found] == [
        ("a", Path("a.md"), (0.1, 0, 0)),
        ("own", None, (1,)),
        ("r", None, None),
        (None, None, None),
    ]


def test_a_setting_is_changed_where_the_change_takes_effect():
    assert [CONFIG.key_of(name, "model") for name in NAMES[:3]] == [
        ("judge", "answer_model"),
        ("rubrics", "passage", "model"),
        ("rubrics", "recall", "model"),
    ]
    assert CONFIG.key_of("passage", "prompt") == ("judge", "passage_prompt")


def test_a_trials_model_judges_every_rubric_and_its_prompt_only_one():
    trial = CONFIG.with_judge("new", {"answer": None, "passage": "p.md"})
    assert {trial.rubric(name).model or trial.judge.model for name in NAMES} == {"new"}
    assert [trial.rubric(name).prompt for name in NAMES[:2]] == [Path("a.md"), Path("p.md")]
    assert CONFIG.with_judge(None, {}) == CONFIG
