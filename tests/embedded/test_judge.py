from concurrent.futures import ThreadPoolExecutor
from operator import methodcaller
from pathlib import Path

import pytest

from relevance_assets.config.embedded import EmbeddedConfig
from relevance_assets.domain.cases import Case, Passage, Turn
from relevance_assets.embedded import EmbeddedJudge, Unreadable, network
from relevance_assets.text.sentences import sentences

MULTILINGUAL = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
QUERY = "When was the Harlow lighthouse built?"
GOLD = "The Harlow lighthouse was built in 1874."
TRUE = "The Harlow lighthouse was built in 1874 from local granite."
FALSE = "The Harlow lighthouse was built in 1931 from local granite."
NOISE = "Sourdough needs a starter of flour and water, fed once a day."
REFUSAL = "The provided documents don't say when it was built."
HINDI = Case("h", "नदी कितनी लंबी है?", "तीन सौ किलोमीटर", passages=(Passage("p", "रोटी गरम है।"),))


@pytest.fixture(scope="module")
def judge():
    return EmbeddedJudge(EmbeddedConfig(), Path())


def passage(text, gold=None, query=QUERY):
    return methodcaller("passage", query, text, gold)


def answer(text, *context, query=QUERY):
    return methodcaller("answer", query, context, text)


def test_a_passage_that_answers_is_quoted(judge):
    verdict = passage(TRUE, GOLD)(judge)
    assert (verdict.score, verdict.is_distractor) == (5, False)
    assert TRUE in verdict.rationale


@pytest.mark.parametrize("text", [NOISE, "", " \n"])
def test_an_unrelated_passage_is_noise_and_no_distractor(judge, text):
    verdict = passage(text, GOLD)(judge)
    assert (verdict.score, verdict.is_distractor) == (2, False)


def test_a_distractor_is_assessed_only_with_a_gold_answer(judge):
    verdict = passage(FALSE, GOLD)(judge)
    assert (verdict.score, verdict.is_distractor) == (1, True)
    assert passage(FALSE)(judge).is_distractor is None


def test_cuts_come_from_the_config():
    strict = EmbeddedJudge(EmbeddedConfig(passage_cuts=(0, 50, 60)), Path())
    assert passage(TRUE)(strict).score == 3


def test_evidence_at_the_end_of_a_long_passage_is_found(judge):
    verdict = passage(f"{NOISE} " * 40 + TRUE)(judge)
    assert verdict.score >= 4
    assert TRUE in verdict.rationale


def test_a_question_at_the_end_of_a_long_query_is_read(judge):
    query = f"{NOISE} " * 40 + QUERY
    assert passage(TRUE, query=query)(judge).score > 2


def test_every_window_fits_the_model_and_the_pairs_grow_linearly(judge):
    model = judge._models.entailment_model
    left, right = (" ".join(f"{mark}{n}" for n in range(3000)) for mark in "ab")
    pairs = model.pairs(left, right)
    assert max(model.count(a) + model.count(b) for a, b in pairs) <= 508
    assert {word for a, _ in pairs for word in a.split()} == set(left.split())
    assert {word for _, b in pairs for word in b.split()} == set(right.split())
    assert len(pairs) <= len({a for a, _ in pairs}) + len({b for _, b in pairs})


@pytest.mark.parametrize(
    ("text", "context", "grade"),
    [
        (GOLD, [NOISE, TRUE], 5),
        ("1874", [TRUE], 5),
        ("It was built in 1874 [12].", [TRUE], 5),
        (f"{GOLD} Its first keeper was a retired whaler from Norway.", [TRUE], 3),
        (GOLD, [NOISE], 2),
        (GOLD, [], 2),
        ("The Harlow lighthouse was built in 1931.", [TRUE], 1),
        (NOISE, [TRUE, NOISE], 1),
        (REFUSAL, [NOISE], 5),
        (REFUSAL, [], 5),
        ("Sorry, I don't know.", [], 5),
        ("I do not have  that information.", [], 5),
        ("I couldn't find that in the passages.", [], 5),
        ("I don't know, but it was probably built by Vikings in 950.", [NOISE], 3),
        (REFUSAL, [NOISE, TRUE], 2),
    ],
)
def test_answers_are_graded_by_their_use_of_the_context(judge, text, context, grade):
    assert answer(text, *context)(judge).score == grade


@pytest.mark.wording
def test_a_negative_fact_is_not_a_refusal(judge):
    text = "No, the lighthouse is not open in winter."
    item = answer(text, "The lighthouse is closed in winter.", query="Is it open in winter?")
    assert "eclines" not in item(judge).rationale


def test_a_yes_with_its_reason_is_on_topic(judge):
    reason = "The service runs all year."
    assert judge.answer("are there ferries in january", [reason], f"Yes. {reason}").score == 5


def test_flags_name_the_failure(judge):
    assert answer(NOISE, TRUE)(judge).off_topic
    assert answer(FALSE, TRUE)(judge).context_misuse
    verdict = answer(f"{GOLD} {NOISE}", TRUE, NOISE)(judge)
    assert (verdict.score, verdict.distracted) == (3, True)
    assert NOISE in verdict.distraction_rationale


def test_an_answer_with_another_number_fails_and_says_which(judge):
    context = "The reset link is valid for 24 hours."
    verdict = judge.answer("How long is it valid?", [context], context.replace("24", "48"))
    assert verdict.score == 1
    assert verdict.rationale.count("24 hours") and verdict.rationale.count("48 hours")


def test_threads_share_one_model_and_agree_with_a_lone_caller(judge, monkeypatch):
    items = [passage(text) for text in (TRUE, FALSE, NOISE, GOLD)]
    expected = [item(judge) for item in items]
    loads, load = [], network.load_file
    monkeypatch.setattr(network, "load_file", lambda path: loads.append(path) or load(path))
    with ThreadPoolExecutor(4) as pool:
        fresh = EmbeddedJudge(EmbeddedConfig(), Path())
        assert list(pool.map(lambda item: item(fresh), items)) == expected
    assert len(loads) == 1


@pytest.mark.parametrize(
    "item", [passage("x" * 200_001), passage(TRUE, query="???"), answer("\ud800", TRUE)]
)
def test_what_cannot_be_judged_gets_no_grade(judge, item):
    with pytest.raises(Unreadable):
        item(judge)


def test_caveats_count_cases_and_load_no_weights(monkeypatch):
    monkeypatch.delattr(network, "load_file")
    cases = [Case("a", QUERY, passages=(Passage("p", TRUE),)), Case("b", QUERY), HINDI]
    judge = EmbeddedJudge(EmbeddedConfig(), Path())
    assert len(judge.caveats(cases[1:])) == 1
    _, without_gold = judge.caveats(cases)
    assert " 1 " in without_gold


GERMAN = "Der Leuchtturm wurde im Jahr 1874 aus Granit gebaut und steht noch heute."


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("Wann wurde der Leuchtturm gebaut?", GERMAN),
        ("Wie lange gilt der Pass?", "Er gilt 24 Stunden."),
        ("Quel est le prix ?", "Il coûte cinq euros."),
        (QUERY, GERMAN),
        (HINDI.query, HINDI.gold_answer),
        ("iPhone 15 Proの価格は？", "159,800"),
    ],
)
def test_text_that_the_models_do_not_read_gets_no_grade_under_any_rubric(judge, query, text):
    spans = sentences(text)
    for item in (
        passage(text, query=query),
        answer(text, text, query=query),
        methodcaller("answer", query, None, text),
        methodcaller("faithfulness", query, text, spans, [text]),
        methodcaller("correctness", query, text, spans, text),
        methodcaller("recall", query, text, spans, [text]),
    ):
        with pytest.raises(Unreadable, match=r"\[judge\]"):
            item(judge)


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("refund?", "No."),
        ("cinco de mayo date", "May 5"),
        ("Who wrote it?", "Gabriel García Márquez and Mario Vargas Llosa"),
        ("Where did she study?", "Ecole Polytechnique Fédérale de Lausanne"),
        ("What does 你好 mean?", "It means hello."),
        ("which germs", "Staphylococcus aureus, Escherichia coli, Klebsiella pneumoniae"),
        ("how to install", "`sudo apt install nginx` https://example.org/de/hilfe/zur/einrichtung"),
    ],
)
def test_short_english_with_foreign_names_or_code_is_graded(judge, query, text):
    assert answer(text, text, query=query)(judge).score
    assert passage(text, query=query)(judge).score


def test_a_foreign_passage_costs_a_grade_only_where_the_evidence_may_be_in_it(judge):
    assert answer(GOLD, TRUE, GERMAN)(judge).score == 5
    with pytest.raises(Unreadable):
        answer(GOLD, NOISE, GERMAN)(judge)


def test_a_multilingual_model_grades_passages_in_other_languages():
    judge = EmbeddedJudge(EmbeddedConfig(relevance_model=MULTILINGUAL), Path())
    verdict = judge.passage(HINDI.query, HINDI.passages[0].text, HINDI.gold_answer)
    assert (verdict.score, verdict.is_distractor) == (2, None)
    assert judge.passage("Wann wurde der Leuchtturm gebaut?", GERMAN, None).score >= 4
    with pytest.raises(Unreadable):  # the entailment model still reads English alone
        answer(GERMAN, GERMAN)(judge)


@pytest.mark.parametrize(
    ("query", "copied"),
    [
        ("What is FTP?", "See also:\n- Jobs ftp://a.example/jobs\n- Maps ftp://a.example/maps"),
        ("What is HTTPS?", "[Bread](https://a.example/bread), [Trains](https://a.example/trains)"),
        ("What is DNS?", "Related: DNS, DHCP, FTP, SMTP, IMAP, POP3."),
        ("What is Python?", "Our Python team lunch is on Friday at noon."),
    ],
)
def test_an_answer_copied_from_a_passage_that_is_noise_does_not_pass(judge, query, copied):
    assert passage(copied, query=query)(judge).score == 2
    assert answer(copied, copied, query=query)(judge).score <= 3


def test_a_gold_answer_shows_that_a_copy_is_on_topic_and_a_refusal_needless(judge):
    query, text = "so my parcel never showed up", "Lost shipments are refunded within 14 days."
    assert judge.answer(query, [text], text, [text]).score == 5
    assert judge.answer(query, [text], "I don't know.", [text]).score == 2


@pytest.mark.parametrize(
    ("text", "gold", "grade"),
    [(GOLD, [], 5), ("1874", [GOLD], 5), ("Granite", [], 3), (NOISE, [], 1), (REFUSAL, [], 1)],
)
def test_without_a_recorded_context_only_the_topic_is_graded(judge, text, gold, grade):
    assert judge.answer(QUERY, None, text, gold).score == grade


def test_evidence_worded_unlike_the_query_is_found_through_the_gold_answer(judge):
    query, text = "so my parcel never showed up", "Lost shipments are refunded within 14 days."
    assert judge.passage(query, text, None).score <= 3
    assert judge.passage(query, text, "Lost shipments are refunded in 14 days.").score == 5
    assert judge.passage(query, text, "Lost shipments are refunded in 30 days.").score <= 3


@pytest.mark.parametrize("query", ["how do I reset a router", "what do you call a baby swan"])
def test_the_same_cuts_grade_every_wording_of_a_query(judge, query):
    text = "Our shop sells routers, and prints of a baby swan. You can call us to reset an order."
    score, _ = judge.passage_score(query, text, None)
    grade = 2 + sum(score >= cut for cut in EmbeddedConfig().passage_cuts)
    assert judge.passage(query, text, None).score == grade < 4


def test_a_follow_up_is_read_with_the_turns_before_it(judge):
    history = [Turn("user", "Tell me about the Harlow lighthouse"), Turn("assistant", "It's tall.")]
    other = "The Dunmore bridge was built in 1902 from local granite."
    grades = [
        judge.passage("When was it built?", each, None, history=history) for each in (TRUE, other)
    ]
    assert grades[0].score >= 4 > grades[1].score
