import pytest

from relevance_assets.config import Config
from relevance_assets.domain.cases import Case, Label, NamedLabel, Passage
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.engine.version import judge_version
from relevance_assets.rubrics import BUILT_IN
from relevance_assets.rubrics.files import EXAMPLE, read_rubric
from relevance_assets.rubrics.labels import labels_of

SCALE = 'scale = { fail = "Rude, curt or blaming.", pass = "Courteous throughout." }'


@pytest.fixture
def read(tmp_path):
    def read(old="", new=""):
        assert old in EXAMPLE
        (tmp_path / "polite.md").write_bytes(EXAMPLE.replace(old, new).encode())
        return read_rubric("polite", tmp_path / "polite.md")

    return read


def values(rubric):
    return [(level.name, level.value) for level in rubric.scale.levels]


def test_named_levels_are_evenly_spaced_and_numbers_are_worth_themselves(read):
    assert values(read()) == [("fail", 0), ("pass", 1)]
    assert values(read(SCALE, 'scale = { no = "a", so = "b", yes = "c" }'))[1] == ("so", 0.5)
    numbered = read(SCALE, 'scale = { 0 = "a", 3 = "b", 10 = "c" }')
    assert values(numbered) == [("0", 0), ("3", 3), ("10", 10)]
    assert (numbered.all_metrics["polite"].bounds, numbered.scale.passing) == ((0, 10), 3)


def test_falling_numbers_make_lower_better(read):
    rubric = read(SCALE, 'scale = { 3 = "Many faults.", 1 = "One.", 0 = "None." }')
    assert not rubric.all_metrics["polite"].higher_is_better


def test_a_file_saved_on_windows_is_the_same_rubric(read, tmp_path):
    plain = read()
    (tmp_path / "polite.md").write_text(EXAMPLE, encoding="utf-8-sig", newline="\r\n")
    assert read_rubric("polite", tmp_path / "polite.md") == plain


BAD_FILES = [
    ("+++\ntitle", "title", "has no header"),
    ('"Politeness"', "Politeness", "not valid TOML.*line 2"),
    ("title", "titel", "Did you mean title"),
    ('"case"', '"answer"', "is not a unit"),
    (SCALE, "", "2 to 11 levels"),
    (SCALE, 'scale = { pass = "a", Pass = "b" }', "the same name"),
    (SCALE, 'scale = { 1 = "a", good = "b" }', "every level by a number, or none"),
    (SCALE, 'scale = { 1 = "a", 3 = "b", 2 = "c" }', "rise or fall"),
    (SCALE, 'scale = { fail = "", pass = "b" }', "fail has no meaning"),
    ("[ANSWER]", "[ANSWR]", r"line 12.*Did you mean \[ANSWER\]"),
    ("[ANSWER]", "[SENTENCES]", "has no place in a rubric of the unit case"),
    ("Query: [QUERY]\nAnswer: [ANSWER]", "", "nothing of the case"),
]


@pytest.mark.parametrize(("old", "new"), [one[:2] for one in BAD_FILES])
def test_a_bad_file_is_refused_by_name(read, old, new):
    with pytest.raises(RelevanceError, match=r"polite\.md"):
        read(old, new)


@pytest.mark.wording
@pytest.mark.parametrize(("old", "new", "message"), BAD_FILES)
def test_a_bad_files_cause_is_given(read, old, new, message):
    with pytest.raises(RelevanceError, match=message):
        read(old, new)


def test_the_embedded_judge_refuses_a_rubric_that_it_cannot_read(read, tmp_path):
    read()
    with pytest.raises(RelevanceError, match=r"\[rubrics.polite\]"):
        judge_version(Config(rubrics={"polite": {"file": "polite.md"}}), tmp_path, ["polite"])


def test_a_case_without_what_the_prompt_shows_has_no_item(read):
    case = Case("a", "Why?", answer="So.")
    assert [item.id for item in read().items(case)] == ["case"]
    assert not list(read("[ANSWER]", "[ANSWER] [GOLD_ANSWER]").items(case))


def test_a_label_outlives_new_wording_but_not_new_levels_or_new_text(read):
    def key(rubric, answer="So.", **more):
        return rubric.text_keys(list(rubric.items(Case("a", "Why?", answer=answer, **more))))

    first = key(read())
    assert key(read("Is the answer polite?", "Is it civil?")) == first
    assert key(read("Rude, curt", "Rude")) == key(read(), passages=(Passage("d", "x"),)) == first
    assert first not in (key(read("fail =", "rude =")), key(read(), "Go away."))


def labels(*given, answer="It opens at 7. It is free. Dogs may swim."):
    named = tuple(NamedLabel("faithfulness", *label) for label in given)
    rubric = BUILT_IN["faithfulness"]
    case = Case("a", "When?", answer=answer, passages=(), labels=named)
    return labels_of(rubric, list(rubric.items(case)))


def test_a_sentence_takes_the_worst_label_that_overlaps_it():
    found = labels(("supported", 0, 26), ("Contradicted", 21, 25))
    assert found == [Label(3, 3), Label(1, 1), None]
    assert labels(("supported",)) == [Label(3, 3)] * 3


BAD_LABELS = {
    ("true", 0, 5): "'true' is not a level. Use one of: contradicted",
    ("supported", 90, 95): "past the end",
    ("unsupported",): "say which are meant",
}


@pytest.mark.parametrize("label", BAD_LABELS)
def test_a_label_that_fits_no_item_is_refused(label):
    with pytest.raises(RelevanceError, match=r" a\b.*labels\.faithfulness"):
        labels(label)


@pytest.mark.wording
@pytest.mark.parametrize(("label", "message"), BAD_LABELS.items())
def test_a_refused_label_is_explained(label, message):
    with pytest.raises(RelevanceError, match=message):
        labels(label)
