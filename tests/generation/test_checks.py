import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relevance_assets.domain.cases import Case
from relevance_assets.generation.corpus import Excerpt
from relevance_assets.generation.drafts import Assignment, Drop, Kind, case_from
from relevance_assets.generation.evidence import evidence_for
from relevance_assets.generation.questions import Asked
from relevance_assets.text.overlap import shares_held

EN = "A Day Pass costs €9 and lasts 24 hours from the first unlock. Refunds take thirty days."
DE = "Die Tageskarte kostet 9 Euro und gilt ab der ersten Fahrt für volle 24 Stunden."
ZH = "单车日票的价格是九元，从第一次开锁起二十四小时内有效。"
JA = "一日券の料金は900円で、最初の解錠から24時間有効です。"
KO = "일일 이용권의 가격은 9000원이며 첫 잠금 해제부터 24시간 동안 유효합니다."
TH = "บัตรรายวันราคา 90 บาท และใช้ได้ 24 ชั่วโมงนับจากการปลดล็อกครั้งแรก"
HI = "दैनिक पास की कीमत 90 रुपये है और यह पहली सवारी से 24 घंटे तक चलता है।"


def outcome(text, question, answer, quote=None, kind=Kind.FACT):
    reply = {"quote": quote or text, "question": question, "answer": answer}
    return case_from(Assignment(kind, (Excerpt("a.md", "", text),)), reply, "m")


@pytest.mark.parametrize(
    ("text", "question", "answer"),
    [
        (EN, "How much is a Day Pass?", "It costs €9.00."),
        (EN, "How long does it take to get a refund?", "Thirty days."),
        (EN, "How long is a Day Pass valid after its first use?", "For 24 hours."),
        (EN, "What does the text message about a Day Pass say it costs?", "€9"),
        (DE, "Wie teuer ist eine Tageskarte?", "Sie kostet 9 Euro."),
        (ZH, "单车日票可以用多久？", "二十四小时内有效。"),
        (JA, "一日券はいくらですか？", "900円です。"),
        (KO, "일일 이용권은 얼마인가요?", "가격은 9000원입니다."),
        (TH, "บัตรรายวันต้องจ่ายเท่าไร", "ราคา 90 บาท"),
        (HI, "दैनिक पास कितने का है?", "कीमत ९० रुपये है।"),
    ],
)
def test_a_sound_question_is_kept_in_any_language(text, question, answer):
    assert outcome(text, question, answer).query == question


@pytest.mark.parametrize(
    ("text", "question", "answer", "why"),
    [
        (EN, "", "€9", Drop.NO_QUESTION),
        (EN, "According to the text, what is a Day Pass?", "€9", Drop.NEEDS_PASSAGE),
        (EN, "What does the passage say about refunds?", "Thirty days", Drop.NEEDS_PASSAGE),
        (EN, "How much does it cost?", "€9", Drop.NEEDS_PASSAGE),
        (EN, "It lasts how many hours?", "24", Drop.NEEDS_PASSAGE),
        (EN, "How much is this pass?", "€9", Drop.NEEDS_PASSAGE),
        (EN, "What is the main idea?", "€9", Drop.NEEDS_PASSAGE),
        (DE, "Was kostet die Tageskarte laut Text?", "9 Euro", Drop.NEEDS_PASSAGE),
        (ZH, "根据本文，日票多少钱？", "九元", Drop.NEEDS_PASSAGE),
        (JA, "この券の料金はいくらですか？", "900円", Drop.NEEDS_PASSAGE),
        (EN, "What lasts 24 hours from the first unlock?", "A Day Pass", Drop.COPIED),
        (ZH, "什么从第一次开锁起二十四小时内有效？", "单车日票", Drop.COPIED),
        (DE, "How much does the Tageskarte cost for a day?", "9 Euro", Drop.OTHER_LANGUAGE),
        (ZH, "How much does a day pass for a bike cost?", "九元", Drop.OTHER_LANGUAGE),
        (JA, "一日券的价格是多少钱？", "900円", Drop.OTHER_LANGUAGE),
        (EN, "How much is a Day Pass?", "A Day Pass costs €19.", Drop.NOT_BORNE_OUT),
        (EN, "When do refunds arrive?", "Refunds arrive in sixty days.", Drop.NOT_BORNE_OUT),
        (EN, "When do refunds arrive?", "Refunds take sixty days.", Drop.NOT_BORNE_OUT),
        (EN, "When do refunds arrive?", "Refunds never take thirty days.", Drop.NOT_BORNE_OUT),
        (EN, "Is there a Day Pass?", "Yes.", Drop.NOT_BORNE_OUT),
        (EN, "How much is a Day Pass?", "", Drop.NOT_BORNE_OUT),
        (ZH, "单车日票可以用多久？", "四十八小时内有效。", Drop.NOT_BORNE_OUT),
        (ZH, "单车日票多少钱？", "价格是五元。", Drop.NOT_BORNE_OUT),
        (TH, "บัตรรายวันต้องจ่ายเท่าไร", "ไม่มีค่าธรรมเนียมสำหรับสมาชิก", Drop.NOT_BORNE_OUT),
    ],
)
def test_an_unsound_one_is_dropped(text, question, answer, why):
    assert outcome(text, question, answer) == why


def test_evidence_is_the_sources_whole_sentence_and_not_the_models_copy():
    asked = EN, "How much is a Day Pass?", "€9"
    assert outcome(*asked, "a day pass cossts €9").evidence_texts == (EN.partition(" Refunds")[0],)
    assert outcome(*asked, EN).evidence_texts == (EN.partition(" Refunds")[0],)
    assert outcome(*asked, "A Day Pass costs €8") == Drop.NO_EVIDENCE


def test_a_quotation_may_name_its_subject_but_not_change_what_is_said():
    text = "We sell a Day Pass. It is not valid on the ferry after 9 in the evening."
    said = "The Day Pass is not valid on the ferry after 9 in the evening."
    assert evidence_for(said, text, set()) == [text.partition(". ")[2]]
    for changed in (said.replace("not ", ""), said.replace("9", "8"), said.replace("after", "by")):
        assert evidence_for(changed, text, set()) == []


def test_a_question_on_two_passages_must_draw_on_both():
    passages = Excerpt("a", "", EN), Excerpt("b", "", "A Week Pass costs €30 at any kiosk.")
    reply = {"quote_1": "A Day Pass costs €9", "quote_2": "A Week Pass costs €30"}
    reply["question"] = "How much are the passes for a day and for a week?"

    def made(answer):
        return case_from(Assignment(Kind.SEVERAL, passages), reply | {"answer": answer}, "m")

    assert len(made("€9 and €30.").evidence_texts) == 2
    assert made("€9.") == Drop.ONE_PASSAGE


def test_a_repeat_has_the_same_words_or_a_like_question_and_answer():
    asked = Asked()
    added = [
        asked.add(Case("", question, answer))
        for question, answer in [
            ("How much is a Day Pass?", "€9"),
            ("how much is a day pass", "€10"),
            ("How much is one Day Pass?", "€9"),
            ("How much is a Week Pass?", "€30"),
        ]
    ]
    assert added == [True, False, False, True]


def test_evidence_is_found_in_chunks_of_markdown_and_of_its_rendering():
    source = "2. Ask for a **refund** in [the rider app](a/x_(y)) within 30 days of a ride."
    rendered = "Ask for a refund in the rider app within 30 days of a ride."
    evidence = evidence_for(rendered, source, set())
    assert shares_held(evidence, [source]) == shares_held(evidence, [rendered]) == [1, 1]


def test_and_in_chunks_of_a_pdf_whatever_became_of_its_line_breaks():
    source = "Members of the Commuter\nPlan get a replace-\nment bike within\n2 days. Others wait."
    evidence = evidence_for("Members of the Commuter Plan get a replacement bike", source, {"bike"})
    for chunk in (source, source.replace("-\n", "").replace("\n", " ")):
        assert shares_held(evidence, [chunk]) == [1]


WORDS = [
    "ride",
    "Pass",
    "costs",
    "12",
    "3.50",
    "not",
    "**fee**",
    "[app](a.b)",
    "Gebühr",
    "单车",
    "।",
]
GAPS = [" ", " ", " ", ". ", ", ", "\n", "\n\n", "\n1. ", "。", " <b>", "-\n"]


@given(st.lists(st.tuples(st.sampled_from(WORDS), st.sampled_from(GAPS)), min_size=8), st.data())
def test_evidence_always_stands_in_the_source_and_counts_as_recalled_from_it(parts, data):
    source = "".join(word + gap for word, gap in parts)
    start = data.draw(st.integers(0, len(source) // 2))
    quote = re.sub(r"\s+", " ", source[start : start + data.draw(st.integers(10, 200))]).lower()
    evidence = evidence_for(quote, source, {"ride", "12"})
    assert all(text in source for text in evidence)
    assert set(shares_held(evidence, [source])) <= {1}
