import asyncio
from datetime import UTC, datetime

import pytest

from relevance_assets.domain import keys
from relevance_assets.domain.calls import Look
from relevance_assets.domain.cases import Case
from relevance_assets.domain.verdicts import Judgment, Verdict
from relevance_assets.engine.requests import median

FAILED = "failed"


@pytest.mark.parametrize(
    ("grades", "chosen"),
    [
        ([2, 4, 4], 1),
        ([5, 1, 3], 2),
        ([1, 5, 2, 4, 4], 3),
        ([4, FAILED, 2], 0),  # of two, the earlier: neither side is favoured
        ([2, FAILED, 4], 0),
        ([5, 3, 2, 1, FAILED], 1),
        ([FAILED, 3, FAILED], 1),
        ([FAILED, FAILED, FAILED], 0),
        ([3, None, None], 1),
        ([None, 3, 3], 1),
        ([None, FAILED, 3], 0),
        ([3, FAILED, None], 0),
    ],
)
def test_the_median_is_a_look_that_gave_the_middle_grade(grades, chosen):
    looks = [
        Judgment(None if grade == FAILED else Verdict(grade, "Why."), datetime.now(UTC))
        for grade in grades
    ]
    assert median(looks) is looks[chosen]


def test_a_repeat_is_the_same_message_under_another_key_and_is_sent_once(bench):
    work = {"answer": [Case("1", "Why?", answer="[[answer 4]]")]}
    [first] = asyncio.run(bench.runner().grade(work))
    key = first.judgment.request_key
    repeats = [Look(keys.repeat_key(key, [key], [], n), "second_look") for n in (1, 2)]
    looks = {"answer": [{key: [Look(key), *repeats]}]}
    bench.endpoint.script(harsher=1)
    assert bench.runner().estimate(work, looks=looks).purposes["second_look"].requests == 2
    for _ in range(2):
        [found] = asyncio.run(bench.runner().grade_in_epoch(work, looks=looks))
        assert (found.judgment.verdict.score, found.judgment.request_key) == (3, repeats[0].key)
    assert [call["purpose"] for call in bench.calls] == ["judge", "second_look", "second_look"]
    assert len({call["request"] for call in bench.calls}) == 1
