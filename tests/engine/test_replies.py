import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relevance_assets.config.judge import JudgeConfig
from relevance_assets.domain.verdicts import Verdict
from relevance_assets.engine import replies
from relevance_assets.engine.openai.responses import Fault, understand
from relevance_assets.engine.openai.throttle import Throttle
from relevance_assets.rubrics import BUILT_IN
from relevance_assets.rubrics.replies import Expected

FOUR = '{"score": 4, "rationale": "Fine."}'


def parse(text, rubric, size=1, **expected):
    return replies.parse(text, BUILT_IN[rubric].reader, Expected(size, **expected), [])


@pytest.mark.parametrize(
    "text",
    [
        FOUR.replace("4", '"4"'),
        FOUR.replace("4", "4.0"),
        FOUR.replace("Fine.", "Fine.\nIt has <think> and {braces}."),
        f"```json\n{FOUR}\n```",
        f'Of {{"this": kind}}: {FOUR} Anything else?',
        f"<think>{FOUR.replace('4', '1')}</think>{FOUR}",
        f"<reasoning>Draft: {FOUR.replace('4', '3')}. No, 4.</reasoning>{FOUR}",
        FOUR.replace("{", '{"partial_relevance": [{"part": "a", "score": 0.5}], "off_topic": 2, '),
        f"Hmm, {FOUR.replace('4', '1')}? No.</think>{FOUR}",
    ],
)
def test_one_clear_verdict_is_read(text):
    assert [verdict.score for verdict in parse(text, "answer")] == [4]


@pytest.mark.parametrize(
    "text",
    [
        *(FOUR.replace("4", bad) for bad in ("0.8", "7", "true", "1.0", '"1.0"', "NaN", "[4]")),
        FOUR.replace("Fine.", " "),
        FOUR.replace("score", "grade"),
        FOUR.replace("{", '{"score": 2, '),
        FOUR + FOUR.replace("4", "5"),
        f"<think>{FOUR}",
        '{"score": 2, "partial_relevance": [{"part": "a", "score": 5, "rationale": "So."}',
        "Your score: 5",
        "",
        pytest.param('{"a":' * 100_000, id="deep"),
    ],
)
def test_nothing_is_clamped_or_guessed(text):
    with pytest.raises(Fault, match="invalid_reply"):
        parse(text, "answer")


def test_an_answers_flags_and_parts_are_kept():
    reply = json.loads(FOUR) | {
        "distraction_resistance": {"distracted": True, "rationale": "Strays."},
        "off_topic": False,
        "partial_relevance": [{"part": "when", "score": 2}],
    }
    expected = Verdict(4, "Fine.", None, None, True, "Strays.", False, None, (("when", 2),))
    assert parse(json.dumps(reply), "answer") == [expected]


@pytest.mark.parametrize(("score", "grade"), [(0, 1), (0.3, 2), (0.5, 3), ('"0.8"', 4), (1.0, 5)])
def test_a_score_from_0_to_1_is_read_where_the_prompt_declares_it(score, grade):
    assert parse(FOUR.replace("4", str(score)), "answer", fractions=True)[0].score == grade
    with pytest.raises(Fault, match="invalid_reply"):
        parse(FOUR, "answer", fractions=True)


def sentences(*levels):
    entry = {"quote": " in May ", "rationale": "So."}
    return json.dumps({f"s{n}": entry | {"grade": level} for n, level in enumerate(levels, 1)})


def test_each_sentence_gets_its_level_or_none():
    found = parse(sentences("Supported", "no_claim", "contradicted"), "faithfulness", 3)
    assert [(one.score, one.quote) for one in found] == [
        (3, "in May"),
        (None, "in May"),
        (1, "in May"),
    ]


@pytest.mark.parametrize(
    "levels", [["supported"], ["supported", "true"], ["supported", 3], ["supported"] * 3]
)
def test_a_sentence_too_few_or_an_unknown_level_is_invalid(levels):
    with pytest.raises(Fault, match="invalid_reply"):
        parse(sentences(*levels), "faithfulness", 2)


def passages(*ids):
    rows = [{"passage_id": f"p{n}", "relevance_score": n, "rationale": "So."} for n in ids]
    return json.dumps({"passage_scores": rows, "aggregate": {"average_relevance": 1.0}})


def test_passages_are_matched_by_id():
    found = parse(passages(2, 1), "passage", 2)
    assert [(verdict.score, verdict.is_distractor) for verdict in found] == [(1, True), (2, False)]


@pytest.mark.parametrize("ids", [(1,), (1, 1), (1, 3), (1, 2, 2), (1, 2, 3)])
def test_missing_extra_or_repeated_ids_are_invalid(ids):
    with pytest.raises(Fault, match=r"invalid_reply.*p1, p2"):
        parse(passages(*ids), "passage", 2)


@pytest.mark.parametrize(
    ("status", "error", "code"),
    [
        (400, {"code": 400, "message": "Too big", "type": "exceed_context_size_error"}, "too_long"),
        (400, {"code": 400, "message": "response_format is of no known type"}, "rejected"),
        (503, {"code": 503, "message": "Loading model"}, "rate_limit"),
        (429, {"code": "insufficient_quota"}, "no_quota"),
        (429, {"message": "You exceeded your current quota"}, "rate_limit"),
        (429, {"message": "Request too large for m on tokens per min"}, "too_long"),
        (400, {"message": "Your credit balance is too low"}, "no_quota"),
        (400, {"message": "API key not valid."}, "bad_key"),
        (404, "model 'x' not found", "unknown_model"),
        (200, {"code": 502, "message": "Upstream failed"}, "endpoint_error"),
        (200, {"code": 429}, "rate_limit"),
    ],
)
def test_errors_are_told_apart(status, error, code):
    for body in ({"error": error}, [{"error": error}]):
        assert understand(status, json.dumps(body)).fault.code == code


def test_a_completion_is_read_with_or_without_usage():
    choice = {"finish_reason": "length", "message": {"content": '{\n  "score":'}}
    body = {"choices": [choice], "model": "small", "timings": {}}
    found = understand(200, json.dumps(body))
    assert (found.finish_reason, found.served_model, found.input_tokens) == (
        "length",
        "small",
        None,
    )
    usage = {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 50}
    assert understand(200, json.dumps(body | {"usage": usage})).output_tokens == 40
    assert understand(200, "<html>Sign in</html>").fault.code == "endpoint_error"


NAMES = st.sampled_from(["choices", "message", "content", "usage", "error", "code", "model"])
BODIES = st.recursive(
    st.sampled_from([None, 429, "a"]),
    lambda x: st.lists(x, max_size=1) | st.dictionaries(NAMES, x),
    max_leaves=8,
)


@given(BODIES)
def test_any_body_is_a_fault_or_a_text(body):
    found = understand(200, json.dumps(body))
    assert found.fault or isinstance(found.text, str)


def test_the_throttle_obeys_retry_after_and_recovers():
    throttle = Throttle(JudgeConfig(concurrency=64), lambda _: None, lambda: 0)
    for _ in range(56):
        throttle.refused(7)
    assert (throttle.limit, throttle.delay()) == (8, 7)
    for _ in range(400):
        throttle.answered()
    assert throttle.limit == 64


def test_the_throttle_keeps_to_the_stricter_rate():
    config = JudgeConfig(requests_per_minute=60, tokens_per_minute=6000)
    throttle = Throttle(config, lambda _: None, lambda: 0)
    assert [throttle.sent(tokens) or throttle.delay() for tokens in (10, 500)] == [1, 5]
