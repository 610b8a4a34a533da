"""A case reads the same in any wrapping. Cut anywhere, it reads the same or is reported."""

from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import given, settings
from hypothesis import strategies as st

from relevance_assets import sources
from relevance_assets.config.datasets import DatasetConfig
from relevance_assets.domain.errors import RelevanceError
from tests.support import wrapping
from tests.support.fuzzing import damaged

WORDS = [
    "the",
    "ferry",
    "leaves",
    "at",
    "6:40",
    "café",
    "it's",
    '"early"',
    "a\\b",
    "渡船",
    "[1]",
    "{x}",
]
SEEDED = settings(max_examples=150, derandomize=True, deadline=None)


def sentences(start, end):
    middle = st.lists(st.sampled_from(WORDS), min_size=3, max_size=8, unique=True)
    return middle.map(lambda words: f"{start} {' '.join(words)}{end}")


CASES = st.tuples(
    sentences("When is it", "?"),
    sentences("So", "."),
    st.lists(sentences("We note that", "."), min_size=1, max_size=3, unique=True),
)


def read(name, content):
    with TemporaryDirectory() as folder:
        Path(folder, name).write_bytes(content if type(content) is bytes else content.encode())
        return sources.read(DatasetConfig(path=name), Path(folder))


def told(case):
    return case.query, case.answer, case.passages and [passage.text for passage in case.passages]


def as_a_trace(fields):
    return read("a.jsonl", wrapping.observations(*fields))


def as_a_table(fields):
    return read("a.csv", wrapping.table(["input", "output", "contexts"], fields))


@SEEDED
@given(CASES, st.randoms(use_true_random=True), st.sampled_from([as_a_trace, as_a_table]))
def test_a_wrapped_case_reads_the_same(case, random, reader):
    reading = reader(fields := wrapping.fields(*case, random))
    assert [told(found) for found in reading.cases] == [case], fields
    assert not reading.cases[0].missing


@SEEDED
@given(CASES, st.randoms(use_true_random=True), st.sampled_from([as_a_trace, as_a_table]))
def test_cut_anywhere_it_reads_the_same_or_is_reported(case, random, reader):
    fields, at = wrapping.fields(*case, random), random.randrange(3)
    # Before its first letter, a cell's text shows nothing of what it was.
    first = next(place for place, letter in enumerate(fields[at]) if letter.isalnum())
    fields[at] = fields[at][: random.randrange(first + 1, len(fields[at]))]
    try:
        [found] = reader(fields).cases
    except RelevanceError as error:
        assert "cut off" in str(error), fields
        return
    for part, whole in zip(told(found), case, strict=True):
        assert part == whole or (part is None and "cut off" in found.missing), fields


def test_a_damaged_file_gives_cases_or_a_clear_error():
    outcomes = []
    for seed in range(150):
        try:
            outcomes.append(bool(read(*damaged(seed)).cases))
        except RelevanceError as error:
            outcomes.append(str(error).startswith("/") and None)
    assert set(outcomes) == {True, None}
