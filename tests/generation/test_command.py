import pytest

from relevance_assets.ledger.ledger import Ledger
from relevance_assets.text.refusals import only_refuses
from tests.support.project import case


def test_it_writes_every_kind_in_a_file_that_reads_back_without_a_warning(writer):
    made = writer.generate(10, "--json")
    assert made["kinds"] == {"fact": 5, "hurried": 2, "several_passages": 2, "unanswerable": 1}
    assert made["requests"] == writer.requests == 10 + 2  # two check the unanswerable one
    for one in writer.cases:
        source = (writer.docs / one["id"].partition("#")[0]).read_text()
        assert one["tags"]["written_by"] == "model judge-a"
        if one["tags"]["kind"] == "unanswerable":
            assert only_refuses(one["gold_answer"]) and "evidence_texts" not in one
        else:
            assert one["evidence_texts"][0] in source
            assert len(one["evidence_texts"]) == 1 + (one["tags"]["kind"] == "several_passages")
    assert writer.workspace.cli("convert", writer.output, "--json")["warnings"] == []
    assert writer.workspace.sql("SELECT DISTINCT purpose FROM judge_calls") == [("generate",)]


def test_a_rerun_sends_nothing_and_a_larger_set_begins_with_the_smaller(writer):
    writer.change = lambda rubric, fields: {"answer": 7} if rubric == "write_hurried" else {}
    assert writer.generate(6, "--json")["dropped"] == {"unusable_reply": 2}
    first, sent = writer.cases, writer.requests
    writer.generate(6)
    assert (writer.cases, writer.requests) == (first, sent)
    writer.generate(8)
    assert (writer.cases[:6], writer.requests) == (first, sent + 2)


def test_the_requests_follow_n_and_not_the_number_of_documents(writer):
    few = writer.generate(10, "--dry-run", "--json")
    writer.stock(400)
    many = writer.generate(10, "--dry-run", "--json")
    assert (few["documents"], many["documents"]) == (40, 400)
    assert few["requests"] == many["requests"] == 12
    assert few["at_most"]["requests"] == many["at_most"]["requests"] == 36
    assert writer.requests == 0 and not writer.output.exists()


def test_a_dry_run_leaves_out_what_a_smaller_set_has_paid_for(writer):
    writer.generate(30)
    assert writer.generate(40, "--dry-run", "--json")["requests"] == 12


def test_a_spent_budget_loses_nothing_that_was_paid_for(writer):
    writer.workspace.configure(budget={"requests": 7})
    writer.generate(10, status=3)
    assert not writer.output.exists()
    assert writer.generate(10, "--dry-run", "--json")["requests"] == 5
    writer.generate(10)
    assert (len(writer.cases), writer.requests) == (10, 12)


def test_a_reply_that_was_stored_but_not_read_is_read_by_any_later_run(writer, monkeypatch):
    write = Ledger.write
    with monkeypatch.context() as patch:
        patch.setattr(Ledger, "write", lambda self, calls, replies: write(self, calls, []))
        patch.setattr("relevance_assets.engine.runner.Runner.recover", lambda self: None)
        writer.generate(1, status=2)
    writer.workspace.endpoint.endpoint.__dict__.pop("verdict")
    writer.workspace.up_to("judge_scores", [case("a", 5, 5)])
    assert writer.generate(1, "--json")["requests"] == 0


@pytest.mark.parametrize(
    ("faults", "change", "why", "requests"),
    [
        ({"prose": 1}, {}, "unusable_reply", 40),
        ({}, dict.fromkeys(["quote", "quote_1"], "Bikes are free."), "evidence_not_found", 24),
    ],
)
def test_junk_stops_it_after_the_first_wave_and_no_file_is_written(
    writer, faults, change, why, requests
):
    writer.workspace.endpoint.script(faults=faults)
    writer.change = lambda rubric, fields: change
    made = writer.generate(30, "--json", status=2)
    assert (made["cases"], made["tried"], writer.requests) == (0, 20, requests)
    assert made["dropped"][why] >= 18 and made["error"]
    assert not writer.output.exists()


def test_it_tries_three_passages_for_each_case_at_most(writer):
    writer.change = lambda rubric, fields: {"question": "How many cargo bikes are kept?"}
    made = writer.generate(10, "--json")
    assert made["tried"] == 30 and made["cases"] < 10


def test_a_question_that_another_document_answers_is_not_called_unanswerable(writer):
    for number in range(40):
        (writer.docs / f"roof-{number}.txt").write_text(
            f"The roof of depot D{number}x belongs to Ann."
        )
    made = writer.generate(5, "--json")
    assert made["dropped"] == {"answered_after_all": 1}


def test_nor_is_one_that_a_model_checked_which_finds_no_answer_to_anything(writer):
    writer.change = lambda rubric, fields: {"answered": False}
    assert writer.generate(5, "--json")["dropped"] == {"not_checked": 1}


def test_passages_on_different_subjects_are_not_asked_about_together(writer):
    for number, path in enumerate(sorted(writer.docs.iterdir())):
        stock = f"The depot D{number}x keeps {100 + number} cargo bikes in stock. "
        path.write_text(stock + " ".join(f"w{number}x{n}" for n in range(30)))
    assert writer.generate(4, "--json")["kinds"] == {"fact": 3, "hurried": 1}


def test_an_edited_file_is_refused_before_anything_is_sent(writer):
    writer.generate(2)
    edited = writer.output.read_text().replace("cargo", "city")
    writer.output.write_text(edited)
    writer.generate(4, status=2)
    assert (writer.output.read_text(), writer.requests) == (edited, 2)


def test_so_is_one_that_appears_while_the_model_writes(writer):
    writer.change = lambda rubric, fields: writer.output.write_text("mine") and {}
    writer.generate(1, status=2)
    assert writer.output.read_text() == "mine"


def test_the_projects_own_prompts_and_state_are_no_documents(writer):
    (writer.docs / "prompt.md").write_text("Grade the answer with care. " * 9)
    writer.workspace.configure(judge={"answer_prompt": "docs/prompt.md"})
    writer.docs = writer.workspace.root
    assert writer.generate(1, "--dry-run", "--json")["documents"] == 40


@pytest.mark.wording
def test_a_small_corpus_gives_fewer_cases_and_says_so(writer):
    (writer.docs / "blank.md").touch()
    (writer.docs / "logo.png").touch()
    said = writer.generate(50).stdout
    assert "blank.md: it is empty" in said and "1 file of other kinds (1 .png)" in said
    assert "Wrote 40 cases" in said and "fewer than 50: every passage was tried" in said
    assert said.endswith(f"Next: relevance run {writer.output} --system rag:ask\n")


@pytest.mark.wording
def test_without_a_language_model_it_says_how_to_name_one(writer):
    said = writer.generate(5, "--model", "embedded", status=2).stderr
    assert "--model" in said and "base_url" in said
