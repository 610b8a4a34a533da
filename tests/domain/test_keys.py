"""Each formula gives the value that commit ad47e14 gave. Never edit a value to make a test pass."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest

from relevance_assets.domain import keys
from relevance_assets.domain.calls import Request
from relevance_assets.domain.cases import Case, Label, NamedLabel, Passage, Turn
from relevance_assets.domain.scales import Scale
from relevance_assets.domain.versions import JudgeVersion, RubricSpec, RubricVersion

PASSAGE = Passage("d", "Um 7 früh.", Label(4, 5), 0.5)
CASE = Case("a", "When?", "At 7.", "At 7. Daily.", Label(5, 5), (PASSAGE,), {"t": "x"}, {"s": 1.5})
# With every field that a key gained later.
FULL = replace(
    CASE,
    passages=(replace(PASSAGE, labels=(NamedLabel("own", "pass"),)),),
    labels=(NamedLabel("own", "fail", 0, 5),),
    history=(Turn("user", "A pool?"),),
    conversation_id="c",
    trace_id="t",
    evidence_ids=("d",),
    gold_answers=("At 7.", "Early."),
)
OF_SENTENCES = RubricSpec(
    name="own",
    title="Own",
    unit="answer_sentence",
    scale=Scale.of({"fail": "Bad.", "pass": "Good."}),
    needs=("answer",),
    shows=("answer", "passages"),
)
OF_PASSAGES = OF_SENTENCES.model_copy(update={"unit": "passage"})
PLAIN = RubricVersion(
    rubric="answer", model="m", prompt="P", temperatures=(0.1, 0), params={"a": 1}
)
LATER = PLAIN.model_copy(
    update={"rubric": "own", "spec": OF_SENTENCES, "examples": "E", "risk_level": "high"}
    | {"rearranged": True, "fractions": True, "mapping": (2, 2)}
)
EMBEDDED = PLAIN.model_copy(update={"weights": "embedded-1", "rearranged": True})
JUDGE = JudgeVersion({"answer": EMBEDDED, "own": LATER})
REQUEST = Request("", "answer", "a", "When?", "At 7.", "At 7.", [], ())
BARE = REQUEST._replace(gold_answers=FULL.gold_answers, context_recorded=False)
NOON = datetime(2026, 1, 2, 12, tzinfo=UTC)
SETTINGS = {"depth": 5}
THRESHOLDS = {"contradiction_cut": 0.9}

VALUES = {
    "digest": (keys.digest("é", {"b": 1, "a": None}), "8e6fc1e70fd03a555253acecea71d61a"),
    "text_id": (keys.text_id("früh"), "a4fce28c6228b1a78988fb50c764d326"),
    "query_id": (keys.query_id("When?", []), "q-c087a2e1d863"),
    "query_id, follow-up": (keys.query_id("When?", ["A pool?"]), "q-c087a2e1d863-4e577bb0"),
    "conversation_id": (keys.conversation_id("A pool?"), "c-d480eadbd670"),
    "passage_id": (keys.passage_id("früh"), "p-a4fce28c62"),
    "snapshot_id": (keys.snapshot_id([CASE]), "db43832494355b24c16e00829e37d507"),
    "snapshot_id, full": (keys.snapshot_id([CASE, FULL]), "16d795c9608dc6c832c0091917ff518d"),
    "case_key": (keys.case_key(CASE), "8b663f7fb0bf2668e225132db1645485"),
    "case_key, full": (keys.case_key(FULL), "bf09a21845b4217cad19e0cacc42bc80"),
    "outputs_key": (keys.outputs_key(CASE), "ff9f871f66f5622ad9f562f531cc2e89"),
    "answer_key": (keys.answer_key(CASE), "2b929e72677952b26650ee26f57bc371"),
    "answer_key, full": (keys.answer_key(FULL), "305c7363a001f5c018903be44dd36247"),
    "passage_key": (keys.passage_key(CASE, PASSAGE), "257d91d6998df73f06494d0973a035e4"),
    "passage_key, full": (keys.passage_key(FULL, PASSAGE), "f5071bcb1fba2c95fc15a9b6ccdc37a2"),
    "text_keys, sentence": (
        *keys.text_keys(OF_SENTENCES, FULL, [(None, (0, 5))]),
        "b0428caa98a21feffc2cf17b9960d164",
    ),
    "text_keys, passage": (
        *keys.text_keys(OF_PASSAGES, CASE, [(PASSAGE, None)]),
        "a3e2874a16c136a411659de31888ba28",
    ),
    "cut_id": (keys.cut_id(OF_SENTENCES, 2), "own/8a4d1b2edc38b3c3d3fe18dd2d64cdde"),
    "sheet_row_code": (keys.sheet_row_code("e", "k", "audit", NOON), "720cf0d3"),
    "request_settings": (
        keys.request_settings(PLAIN, {"type": "object"}, "S"),
        "34457c2011ddc2de8f1b12f61afbdadc",
    ),
    "request_key": (keys.request_key("s", "U"), "76cea154b82485aeb55e4e14d6713452"),
    "repeat_key": (keys.repeat_key("a" * 32, ["c", "b"], ["d"], 1), "a" * 32 + "c3a9f29b09787a79"),
    "repeated_key": (keys.repeated_key("a" * 32 + "c3a9f29b09787a79"), "a" * 32),
    "embedded_request_key": (
        keys.embedded_request_key(EMBEDDED, REQUEST, ["k"], shows_gold=True),
        "69b7fdf9e93e641160c74c2d24fc820b",
    ),
    "embedded_request_key, bare": (
        keys.embedded_request_key(EMBEDDED, BARE, ["k"], shows_gold=False),
        "3fa355a9d4d369d4fdd41ff38dd8cc63",
    ),
    "call_key": (keys.call_key("h", 2, NOON), "eed7a902e650452d0c414a815dcf7fd1"),
    "dialect_note": (
        keys.dialect_note(PLAIN, "http://127.0.0.1/v1", "2024"),
        "dialect/m/0ae426cad0a21b3c9bc122fb397b91de",
    ),
    "prompt_version": (keys.prompt_version(PLAIN), "9369a8c201f7"),
    "prompt_version, later": (keys.prompt_version(LATER), "a900f8fd14a9"),
    "embedded_weights": (
        keys.embedded_weights("recall", 2, THRESHOLDS, [["h"]]),
        "embedded-bd430ad2529a",
    ),
    "unread_weights": (keys.unread_weights(THRESHOLDS), "unread-c2c639bde600"),
    "raw_id": (keys.raw_id(PLAIN), "7199ab7b83bf"),
    "raw_id, later": (keys.raw_id(LATER), "12697416e047"),
    "raw_id, embedded": (keys.raw_id(EMBEDDED), "c694406a1f40"),
    "rubric_version_id": (keys.rubric_version_id(LATER), "ef194e70d52b"),
    "judge_version_id": (keys.judge_version_id(JUDGE), "f25691b3fd85"),
    "fingerprint": (keys.fingerprint(JUDGE), "9e92d8143779"),
    "config_digest": (keys.config_digest(SETTINGS), "config:5d7db00bdedb2cf05e57dbeeac67b92a"),
    "files_digest": (keys.files_digest(["h"], SETTINGS), "308e5ab241178fb86b93257ab0c5e362"),
    "change_key": (keys.change_key(JUDGE, "f"), "1962bd6b5d7e"),
}


@pytest.mark.parametrize("formula", VALUES)
def test_a_key_never_changes(formula):
    today, released = VALUES[formula]
    assert today == released


def test_every_formula_is_held_to_a_value():
    own = {
        name for name, one in vars(keys).items() if getattr(one, "__module__", "") == keys.__name__
    }
    formulas = {name for name in own if not name.startswith("_")} - {"if_any"}
    assert formulas == {name.partition(",")[0] for name in VALUES}
