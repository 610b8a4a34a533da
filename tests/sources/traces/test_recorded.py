"""What real tools wrote about a small application. recorded/recorders/ has the programs."""

import json
import re
from pathlib import Path

import pytest

FOLDER = Path(__file__).with_name("recorded")
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
REDACTED, CUT = "openinference-hide-outputs.json", "openinference-limit-24.json"
# These applications trace no search: their passages are only in the model's instructions.
UNTRACED = re.compile(r"genai-|ai\d-object")


@pytest.mark.parametrize("name", sorted(EXPECTED.keys() - {REDACTED, CUT}))
def test_a_recording_gives_what_the_application_asked_found_and_answered(read, name):
    reading, has_passages = read(FOLDER / f"{name}.gz"), not UNTRACED.match(name)
    assert [
        (case.query, case.answer, case.passages and [passage.text for passage in case.passages])
        for case in reading.cases
    ] == [
        (case["query"], case["answer"], case["passages"] if has_passages else None)
        for case in EXPECTED[name]["cases"]
    ]
    assert all(case.time and not case.missing for case in reading.cases)
    assert has_passages or reading.warnings


def test_what_a_tracer_hid_is_missing(read):
    found = read(FOLDER / f"{REDACTED}.gz").cases
    assert [(case.answer, case.passages, bool(case.missing)) for case in found] == [
        (None, None, True)
    ] * 2


@pytest.mark.wording
def test_questions_that_a_length_limit_cut_are_no_cases(refusal):
    assert "question was cut off" in refusal(FOLDER / f"{CUT}.gz")
