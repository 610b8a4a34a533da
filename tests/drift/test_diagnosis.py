"""From stored verdicts to the things to fix, with the scripted endpoint."""

import random
import re

import pytest

from relevance_assets.drift.diagnosis import weak_kinds
from relevance_assets.present.headline import headline
from relevance_assets.rubrics import BUILT_IN
from relevance_assets.rubrics.files import EXAMPLE
from relevance_assets.warehouse.diagnosis_queries import Group
from tests.support.findings import stops
from tests.support.project import case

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


@pytest.mark.parametrize("kind", BREAKS)
def test_the_first_thing_to_fix_is_what_was_broken(five_rubrics, kind):
    # Each of the other faults is there too, in one case.
    others = [make(10 + n) for n, (name, make) in enumerate(BREAKS.items()) if name != kind]
    fixes = five_rubrics.evaluate([good(0), *map(BREAKS[kind], (1, 2, 3)), *others]).fixes
    assert (fixes.failing, len(fixes.top)) == (6, 3)
    first = fixes.top[0]
    assert (first.kind, first.cases) == (kind, 3)
    assert [one.case_id for one in first.examples] == ["q1", "q2", "q3"]
    if kind == "misled":
        assert [(one.passage_id, one.cases) for one in first.passages] == [("old-faq", 3)]


def test_lost_passages_are_told_from_evidence_that_was_never_found(workspace):
    never = [case(f"never{n}", 2, 2) for n in range(4)]
    first = workspace.evaluate([*never, *(case(f"q{n}", 5, 2, 5) for n in range(3))])
    worse = workspace.evaluate([*never, *(case(f"q{n}", 2, 2) for n in range(3))])
    assert [(fix.kind, fix.cases, fix.new_cases) for fix in worse.fixes.all] == [
        ("lost_evidence", 3, 3),  # first, since it has just broken
        ("never_found", 4, 0),
    ]
    assert workspace.sql(
        "SELECT DISTINCT fault, passage_id, found_by FROM diagnoses WHERE case_id LIKE 'q%'"
    ) == [("not_retrieved", "d2", first.evaluation.evaluation_id)]
    again = workspace.evaluate()
    assert again.fixes == worse.fixes


def test_a_case_with_a_new_id_keeps_its_past(workspace):
    workspace.evaluate([case("never", 2, 2), *(case(f"q{n}", 5, 2, 5) for n in range(3))])
    worse = [case("never", 2, 2), *(case(f"q{n}", 2, 2) for n in range(3))]
    fixes = workspace.evaluate([one | {"id": f"new-{one['id']}"} for one in worse]).fixes.all
    assert [(fix.kind, fix.cases, fix.new_cases) for fix in fixes] == [
        ("lost_evidence", 3, 3),
        ("never_found", 1, 0),
    ]


def test_a_passage_that_draws_many_answers_from_the_evidence_misleads(five_rubrics):
    def drawn(n, text):
        decoy = {"id": text, "text": f"{text} is free. [[passage 3]]"}
        one = good(n, f"So [[quote {text} is free.]] [[answer 4]]", [decoy])
        return marked(one, f"[[quote Fact {n} holds]] [[correctness missing]]")

    five_rubrics.evaluate([*(drawn(n, "often") for n in range(3)), drawn(3, "once")])
    assert five_rubrics.sql("SELECT fault, passage_id FROM diagnoses ORDER BY case_id") == [
        *[("misled", "often")] * 3,
        ("not_used", None),
    ]


@pytest.mark.parametrize(
    ("more", "named"),
    [
        (lambda weak, n: {"tags": {"topic": "tax" if weak else "bikes"}}, "topic=tax"),
        (lambda weak, n: {"query": f"Is the {'refund' if weak else 'bike'} {n} ok?"}, '"refund"'),
        (lambda weak, n: {"query": f"{'请退款' if weak else '请开锁'}{n}"}, "退"),
    ],
)
def test_the_kind_of_question_that_fails_is_named(workspace, more, named):
    cases = [case(f"q{n}", 2 if n < 5 else 5, 5, **more(n < 5, n)) for n in range(20)]
    fault, kind = workspace.evaluate(cases).fixes.all
    assert fault.kind == "not_used"
    assert named in kind.problem
    assert re.findall(r"\d+", kind.problem) == ["5", "5", "0"]


def test_chance_seldom_makes_a_weak_kind():
    draw, alarms = random.Random(0), 0
    for _ in range(200):
        failing = [sum(draw.random() < 0.3 for _ in range(10)) for _ in range(20)]
        groups = [Group("topic", str(n), 10, own, [str(n)]) for n, own in enumerate(failing)]
        alarms += bool(weak_kinds(groups, 200, sum(failing)))
    assert alarms <= 20


@pytest.mark.wording
def test_the_terminal_json_and_pull_request_say_what_to_fix(five_rubrics):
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
    summary = workspace.evaluate([good(0), good(1, "Go away [[polite fail]]")])
    assert re.findall(r"\d+", str(headline(summary).said)) == ["50", "2"]
    assert [(fix.cases, "Politeness" in fix.problem) for fix in summary.fixes.all] == [(1, True)]
    found = workspace.cli("add", workspace.root / "new.jsonl", "--failing", "--json")
    assert found["added_from"] == ["q1"]


def test_refusing_passes_no_gate_on_faithfulness(workspace):
    workspace.configure(
        support={"rubrics": ["faithfulness"]},
        gate={"require_calibration": False, "min": {"faithfulness": 0.9}},
    )
    workspace.evaluate([good(n) for n in range(40)])
    refusal = "I don't know [[faithfulness no_claim]]"
    for refusals in (40, 39):
        found = workspace.evaluate([good(n, n < refusals and refusal) for n in range(40)]).findings
        assert stops(found).keys() >= {"faithfulness minimum", "faithfulness regression"}
