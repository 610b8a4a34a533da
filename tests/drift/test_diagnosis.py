"""From stored verdicts to the things to fix, with the scripted endpoint."""

import random
import re

import pytest

from relevance_assets.drift.diagnosis import Cause, ranked, weak_kinds
from relevance_assets.present.headline import headline
from relevance_assets.rubrics import BUILT_IN
from relevance_assets.rubrics.files import EXAMPLE
from relevance_assets.warehouse.diagnosis_queries import Group
from tests.support.findings import stops
from tests.support.project import case
from tests.support.scenes import findings_of

POISON = {"id": "old-faq", "text": "All of it is free. [[passage 1]]"}


def good(n, answer=None, passages=None):
    """The scripted endpoint reads a sentence's marks from the sentence itself."""
    evidence = {"id": f"doc-{n}", "text": f"Fact {n} holds. [[passage 5]]"}
    return {
        "id": f"q{n}",
        "query": f"About {n}?",
        "gold_answer": f"Fact {n} holds",
        "answer": answer or f"Fact {n} holds [[answer 5]]",
        "passages": [evidence, *(passages or [])],
    }


def marked(one, marks):
    return one | {"gold_answer": f"{one['gold_answer']} {marks}"}


BREAKS = {
    "never_found": lambda n: marked(
        good(n, "Who knows [[answer 2]]") | {"passages": [{"text": "Noise. [[passage 2]]"}]},
        "[[recall missing]] [[correctness missing]]",
    ),
    "misled": lambda n: marked(
        good(n, "It is free [[quote All of it is free.]] [[answer 4]]", [POISON]),
        "[[correctness contradicted]]",
    ),
    "not_used": lambda n: marked(
        good(n, "It varies [[faithfulness unsupported]] [[answer 2]]"), "[[correctness missing]]"
    ),
    "made_up": lambda n: good(
        n, f"Fact {n} holds [[answer 4]]. Coffee is free [[faithfulness unsupported]]"
    ),
}


@pytest.fixture
def five_rubrics(workspace):
    workspace.configure(support={"rubrics": list(BUILT_IN)})
    return workspace


def test_the_things_to_fix_are_what_was_broken(five_rubrics):
    broken = {
        "made_up": (1, 2, 3, 4),
        "misled": (5, 6, 7),
        "not_used": (8, 9),
        "never_found": (10,),
    }
    cases = [BREAKS[kind](n) for kind, numbers in broken.items() for n in numbers]
    fixes = five_rubrics.summarized([good(0), *cases], trial=True).fixes
    assert (fixes.failing, len(fixes.top)) == (10, 3)
    assert [(fix.kind, fix.cases, [one.case_id for one in fix.examples]) for fix in fixes.all] == [
        (kind, len(numbers), [f"q{n}" for n in numbers]) for kind, numbers in broken.items()
    ]
    assert [(one.passage_id, one.cases) for one in fixes.all[1].passages] == [("old-faq", 3)]


@pytest.mark.parametrize("kind", BREAKS)
def test_the_first_thing_to_fix_is_what_affects_most_cases(kind):
    assert ranked([Cause(name, 3 if name == kind else 1, []) for name in BREAKS])[0].kind == kind


def test_lost_passages_are_told_from_evidence_that_was_never_found_even_under_new_ids(workspace):
    def counts(fixes):
        return [(fix.kind, fix.cases, fix.new_cases) for fix in fixes.all]

    never = [case(f"never{n}", 2, 2) for n in range(4)]
    first = workspace.complete([*never, *(case(f"q{n}", 5, 2, 5) for n in range(3))])
    worse = [*never, *(case(f"q{n}", 2, 2) for n in range(3))]
    fixes = workspace.summarized(worse).fixes
    # Lost evidence is first, since it has just broken.
    assert counts(fixes) == [("lost_evidence", 3, 3), ("never_found", 4, 0)]
    assert workspace.sql(
        "SELECT DISTINCT fault, passage_id, found_by FROM diagnoses WHERE case_id LIKE 'q%'"
    ) == [("not_retrieved", "d2", first.evaluation_id)]
    assert workspace.summarized().fixes == fixes
    renamed = [one | {"id": f"new-{one['id']}"} for one in worse]
    assert counts(workspace.summarized(renamed).fixes) == counts(fixes)


def test_a_passage_that_draws_many_answers_from_the_evidence_misleads(five_rubrics):
    def drawn(n, text):
        decoy = {"id": text, "text": f"{text} is free. [[passage 3]]"}
        one = good(n, f"So [[quote {text} is free.]] [[answer 4]]", [decoy])
        return marked(one, f"[[quote Fact {n} holds]] [[correctness missing]]")

    cases = [*(drawn(n, "often") for n in range(3)), drawn(3, "once")]
    five_rubrics.complete(cases, trial=True)
    found = five_rubrics.sql("SELECT fault, passage_id FROM diagnoses ORDER BY case_id")
    assert found == [*[("misled", "often")] * 3, ("not_used", None)]


def test_the_tag_of_the_questions_that_fail_is_named(workspace):
    topics = ["tax"] * 5 + ["bikes"] * 15
    cases = [
        case(f"q{n}", 2 if topic == "tax" else 5, 5, tags={"topic": topic})
        for n, topic in enumerate(topics)
    ]
    fault, kind = workspace.summarized(cases, trial=True).fixes.all
    assert fault.kind == "not_used"
    assert "topic=tax" in kind.problem
    assert re.findall(r"\d+", kind.problem) == ["5", "5", "0"]


def test_without_tags_a_word_of_the_questions_that_fail_is_named(workspace):
    asked = {"Is the refund {} ok?": 2, "Is the bike {} ok?": 5, "请退款{}": 2, "请开锁{}": 5}
    cases = [
        case(f"q{kind}-{n}", grade, query=query.format(n), passages=None)
        for kind, (query, grade) in enumerate(asked.items())
        for n in range(6 if grade == 2 else 18)
    ]
    kinds = [
        fix for fix in workspace.summarized(cases, trial=True).fixes.all if fix.kind == "questions"
    ]
    english, chinese = sorted(kinds, key=lambda fix: fix.value)
    assert '"refund"' in english.problem and "退" in chinese.problem
    assert [re.findall(r"\d+", fix.problem) for fix in kinds] == [["6", "6", "14"]] * 2


def test_chance_seldom_makes_a_weak_kind():
    draw, alarms = random.Random(0), 0
    for _ in range(200):
        failing = [sum(draw.random() < 0.3 for _ in range(10)) for _ in range(20)]
        groups = [Group("topic", str(n), 10, own, [str(n)]) for n, own in enumerate(failing)]
        alarms += bool(weak_kinds(groups, 200, sum(failing)))
    assert alarms <= 20


@pytest.mark.wording
def test_the_terminal_json_and_pull_request_say_what_to_fix(five_rubrics, no_charts):
    five_rubrics.write([good(0), *(make(n) for n, make in enumerate(BREAKS.values(), 1))])
    five_rubrics.configure(gate={"min": {"faithfulness": 0.1}})
    shown = five_rubrics.cli("run").stdout
    order = ["answers pass", "higher is better", "What to fix", "relevance review", "Next"]
    assert sorted(order, key=shown.index) == order
    assert len(shown.splitlines()) <= 32
    fixes = five_rubrics.cli("gate", "--json", status=3)["fixes"]
    markdown = (five_rubrics.root / ".relevance" / "gate.md").read_text()
    assert [fix["problem"] in shown for fix in fixes] == [True, True, True, False]
    assert [fix["problem"] in markdown for fix in fixes] == [True, True, True, False]


def test_a_pass_or_fail_rubric_alone_is_spoken_of(workspace):
    (workspace.root / "polite.md").write_text(EXAMPLE)
    workspace.configure(rubrics={"polite": {"file": "polite.md"}}, support={"rubrics": ["polite"]})
    summary = workspace.summarized([good(0), good(1, "Go away [[polite fail]]")])
    assert re.findall(r"\d+", str(headline(summary).said)) == ["50", "2"]
    assert [(fix.cases, "Politeness" in fix.problem) for fix in summary.fixes.all] == [(1, True)]
    found = workspace.cli("add", workspace.root / "new.jsonl", "--failing", "--json")
    assert found["added_from"] == ["q1"]


def test_refusing_passes_no_gate_on_faithfulness(workspace):
    workspace.configure(
        support={"rubrics": ["faithfulness"]},
        gate={"require_calibration": False, "min": {"faithfulness": 0.9}},
    )
    workspace.complete([good(n) for n in range(40)])
    refusal = "I don't know [[faithfulness no_claim]]"
    for refusals in (40, 39):
        made = workspace.complete([good(n, n < refusals and refusal) for n in range(40)])
        found = findings_of(workspace, made)
        assert stops(found).keys() >= {"faithfulness minimum", "faithfulness regression"}
