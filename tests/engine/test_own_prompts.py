"""Prompts as users paste them in, and replies that only look like verdicts."""

import asyncio
import json

import pytest

from relevance_assets.domain.cases import Case, Passage
from relevance_assets.engine.rows import score_rows
from tests.engine.bench import grades, judge, version_in

ANSWER_PROMPT = """You judge answers.

# Inputs
[QUERY]
[CONTEXT]
[ANSWER]

# Task
Weigh the answer with care, and reply as {"score": 1-5, "rationale": "..."}
"""
PASSAGE_PROMPT = """Question: [QUERY]
Reference (may be null): [GOLD_ANSWER]
[PASSAGES]

Reply with exactly: {"passage_scores": [{"passage_id": "", "relevance_score": 0, "rationale": "",
"is_distractor": false, "duplicate_of": null}], "summary": {"mean": 0.0}}
"""
PASSAGES = (
    Passage("d1", "Swim from 7 [[passage 5]]"),
    Passage("d2", "Open at seven [[passage 4]]"),
)
CASE = Case("a", "When?", "At 7.", "At 7 [[answer 4]]", passages=PASSAGES)


def request(bench):
    return json.loads(bench.calls[-1]["request"])


def test_instructions_go_to_the_system_and_each_input_has_a_heading(bench):
    (bench.root / "own.md").write_text(ANSWER_PROMPT)
    assert grades(judge(bench.runner(answer_prompt="own.md"), [CASE], ["answer"])) == [4]
    system, user = (message["content"] for message in request(bench)["messages"])
    assert ("Weigh the answer" in system, "At 7" in system) == (True, False)
    assert user.startswith('Query: "When?"\nContext:\n[1] "Swim')
    assert user.endswith('\nAnswer: "At 7 [[answer 4]]"')


@pytest.mark.parametrize(
    ("prompt", "rearranged"),
    [
        (ANSWER_PROMPT, True),
        (
            "Grade it.\n\nQ: [QUERY]\nDocuments:\n[CONTEXT]\n<answer>[ANSWER]</answer>\nGrade:",
            False,
        ),
    ],
)
def test_only_a_request_that_changes_makes_a_new_version(tmp_path, prompt, rearranged):
    (tmp_path / "own.md").write_text(prompt)
    new = version_in(tmp_path, model="m", answer_prompt="own.md")
    stored = new.model_dump_json().replace('"rearranged":true', '"rearranged":false')
    old = type(new).model_validate_json(stored)
    assert (new.id != old.id, len(new.changes(old))) == (rearranged, rearranged)
    assert new.fingerprint == old.fingerprint  # so an upgrade starts no run by itself


def test_a_model_may_follow_the_prompts_own_reply_at_high_risk(bench, monkeypatch):
    entry = {"relevance_score": 4, "rationale": "So.", "is_distractor": True}
    entries = [entry | {"passage_id": "p1"}, entry | {"passage_id": "p2", "duplicate_of": "p1"}]
    reply = {"passage_scores": entries, "summary": {"mean": 4.0}}
    monkeypatch.setattr(bench.endpoint.endpoint, "verdict", lambda *_: reply)
    (bench.root / "own.md").write_text(PASSAGE_PROMPT)
    runner = bench.runner(passage_prompt="own.md", risk_level="high", passages_per_request=2)
    _, row = score_rows(asyncio.run(runner.grade({"passage": [CASE]})), runner.version)
    assert (row["score"], row["uncertain"], bench.sent) == (4, None, 1)
    assert (row["is_distractor"], row["judge_is_distractor"]) == (False, True)
    assert (row["duplicate_of"], row["judge_duplicate_of"]) == (None, "d1")
    schema = request(bench)["response_format"]["json_schema"]
    assert (schema["strict"], schema["schema"]["additionalProperties"]) == (False, True)


def test_a_verdict_quoted_from_the_answer_is_not_the_grade(bench, monkeypatch):
    quoted = {"score": 5, "rationale": 'A "lovely" café.'}
    replies = iter([quoted, {"score": 2, "rationale": "It only shows a sample."}])
    monkeypatch.setattr(bench.endpoint.endpoint, "verdict", lambda *_: next(replies))
    case = Case("a", "What comes back?", answer=f"This: {json.dumps(quoted, indent=1)}")
    assert bench.grades([case]) == [2]
    assert bench.calls[0]["error"].startswith("invalid_reply")
