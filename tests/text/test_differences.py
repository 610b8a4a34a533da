import pytest
from hypothesis import given
from hypothesis import strategies as st

from relevance_assets.present.report.marked_text import MarkedText
from relevance_assets.text.differences import changed_words

TEXTS = st.text("ab <&. \n日ि😀", max_size=30)


@pytest.mark.parametrize(
    ("before", "after", "gone", "added"),
    [
        ("It costs €8.40 a month.", "It  costs\n€9.40 a month.", ["€8.40"], ["€9.40"]),
        ("You can go.", "You can't go, sadly.", ["can"], ["can't", ", sadly"]),
        ("यह काम है।", "यह कम है।", ["काम"], ["कम"]),
        ("退款需要三天。", "退款需要五天。", ["三"], ["五"]),
    ],
)
def test_whole_words_are_marked(before, after, gone, added):
    spans = zip((before, after), changed_words(before, after), strict=True)
    assert [[text[start:end] for start, end in own] for text, own in spans] == [gone, added]


@given(TEXTS, TEXTS, st.integers(0, 30), st.integers(0, 30))
def test_the_pieces_are_the_text_and_what_is_unmarked_is_shared(before, after, start, end):
    unmarked = []
    for text, spans in zip((before, after), changed_words(before, after), strict=True):
        pieces = MarkedText(text, spans, [(start, end, "key")]).pieces()
        assert "".join(one.text for one in pieces) == text
        assert "".join(one.text for one in pieces if one.evidence_for) == text[start:end]
        unmarked.append("".join("".join(one.text for one in pieces if not one.is_changed).split()))
    assert unmarked[0] == unmarked[1]
