import random

import pytest

from relevance_assets.text.overlap import share_held

FEE = "The annual fee for gold members is 17.50 dollars in each calendar year."
HELP = "Please contact our support team for more information about it, any day."
DOCUMENTS = [
    (f"Welcome aboard! {FEE} Pumps 3-15 need new seals below -5 °C. {HELP}", slice(16, -72)),
    ("港の案内。ミズ港は1911年に開港した。入場料は500円です。以上です。", slice(5, -5)),
    ("ยินดีต้อนรับ บัตรรายวันใช้ได้ยี่สิบสี่ชั่วโมง ขอบคุณ", slice(13, -7)),
]


@pytest.mark.parametrize(("document", "part"), DOCUMENTS)
def test_a_text_is_held_wherever_its_document_is_cut(document, part):
    for cut in range(len(document)):
        if not document[:cut].endswith(" -"):  # a dash alone is no sign
            assert share_held(document[part], [document[cut:], document[:cut]]) == 1, cut


@pytest.mark.parametrize("seed", range(20))
def test_chunks_may_be_small_overlap_have_titles_and_be_joined_in_any_order(seed):
    draw = random.Random(seed)
    size, overlap = draw.randint(2, 12), draw.randint(0, 3)

    def chunked(document):
        own = document.split()
        chunks = [" ".join(own[at : at + size + overlap]) for at in range(0, len(own), size)]
        draw.shuffle(chunks)
        titled = [f"Handbook\n{chunk}".upper() for chunk in chunks]
        return chunks, titled, ["\n\n".join(chunks)]

    assert {share_held(FEE, each) for each in chunked(f"{HELP} {FEE} {HELP}")} == {1}
    changed = FEE.replace("17.50", "19.50")
    assert {share_held(FEE, each) for each in chunked(f"{HELP} {changed} {HELP}")} == {0}


@pytest.mark.parametrize(
    "passage",
    [
        "the ANNUAL fee\nfor  gold\u00a0members is **17.50** dollars, in each calendar year",
        "17.50 dollars in each calendar year. Bye. Hello. The annual fee for gold members is",
    ],
)
def test_case_spacing_and_marks_make_no_difference(passage):
    assert share_held(FEE, [passage]) == 1


@pytest.mark.parametrize(
    ("text", "others"),
    [
        (FEE, [FEE.replace("17.50", "1750")]),
        (FEE, [FEE.replace("17.50", "-17.50")]),
        (FEE, [FEE.replace(" is ", " is not ")]),
        (FEE, [FEE.replace("17.50", "9"), FEE.replace("gold", "silver")]),
        (FEE, ["The annual fee for parking is due in each calendar year."]),
        ("The daily limit is set to 5.", ["The daily limit is set to 50."]),
        ("The daily limit is set to 51.", ["The daily limit is set to 5.", "1. Open the app."]),
        ("15 days are allowed for returns.", ["5 days are allowed for returns."]),
        (f"Yes. {FEE}", ["Yes. We have eyes."]),
        ("Paris", ["A comparison."]),
        ("...", ["..."]),
        (FEE, []),
    ],
)
def test_what_only_resembles_a_text_holds_none_of_it(text, others):
    assert share_held(text, others) == 0


def test_a_part_counts_by_its_length():
    assert share_held(f"{FEE} {HELP}", [FEE]) == pytest.approx(0.5, abs=0.02)
    assert share_held(f"{FEE} {HELP}".lower(), [FEE]) == share_held(f"{FEE} {HELP}", [FEE])
    assert share_held("24 hours", ["It lasts 24", "hours."]) == 1
    spoken = [f"word{number}x" for number in range(100, 220)]
    assert share_held(" ".join(spoken), [" ".join(spoken[:70])]) == 0.5
