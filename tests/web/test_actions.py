"""What a person does in a case's panel, and the judge's page that tells of it."""

import json

import pytest

from tests.support.labelled import answers
from tests.support.pages import app, listed, opened
from tests.support.reviewing import reviewing

GRADES = [5, 4, 2, 1] * 9


@pytest.fixture
def client(workspace):
    workspace.config["datasets"]["golden"] = {"path": "kept.jsonl"}
    workspace.configure(
        support={"rubrics": ["answer"]}, calibration={"overlap": 0, "min_items": 30}
    )
    made = workspace.start_with(answers(GRADES, [None] * 36, tags={"user": "secret"})).evaluation
    with app(workspace) as client:
        client.own = f"/evaluations/{made.evaluation_id}"
        yield client


def panel(client, case_id):
    return opened(client, f"{client.own}/cases", case=case_id).select_one("#case")


def objected(client, case_id, grade, reviewer="ann", status=200, **more):
    key = panel(client, case_id).select_one("[name=text_key]")["value"]
    body = {"text_key": key, "reviewer": reviewer, "grade": grade} | more
    assert client.post(f"{client.own}/objections", json=body).status_code == status


def remarks(client, case_id):
    return [one.get_text(" ", strip=True) for one in panel(client, case_id).select(".remark")]


def calibration(workspace):
    sql = "SELECT n, random_cases, flagged_n, alpha, corrected_mean FROM calibration_reports"
    return workspace.sql(sql)[0]


def test_an_objection_is_a_label_that_never_counts_as_the_audit(workspace, client):
    for number in (0, 1, 2):
        objected(client, f"q{number}", 3, note="<b>No</b>")
    assert remarks(client, "q0") == ["ann objected: it should be 3 <b>No</b> Withdraw"]
    assert workspace.sql("SELECT DISTINCT source, current FROM all_labels") == [("objection", True)]
    with reviewing(workspace, "ann") as (ann,):
        assert ann.queue()["counts"]["label"] == 36
        skipped = []
        while items := ann.items(skipped=skipped):
            for item in items:
                if (number := int(item["shown"]["case_id"][1:])) == 0:
                    skipped.append(item["text_key"])
                else:
                    ann.label(item, GRADES[number])
    labels, drawn, apart, alpha, mean = calibration(workspace)
    assert (labels, apart, alpha) == (35, 1, 1)
    assert drawn < 36 and mean == pytest.approx(3, abs=0.01)
    objected(client, "q5", 1, reviewer="bob")  # after the audit's label, which stays in force
    assert calibration(workspace) == (labels, drawn, apart, alpha, mean)
    assert [one.split(" Withdraw")[0] for one in remarks(client, "q5")] == [
        *("ann labelled it 4", "bob objected: it should be 1")
    ]
    judge = opened(client, "/datasets/support/judge")
    link = judge.find("a", string="In 4 cases")
    assert sorted(listed(client, link["href"])) == ["q0", "q1", "q2", "q5"]
    assert judge.select_one(".step .headline").text == "Nothing to do."


def test_an_objection_can_be_changed_and_withdrawn_and_a_bad_one_stores_nothing(workspace, client):
    objected(client, "q0", 6, status=409)
    objected(client, "q0", 2, reviewer=" ", status=400)
    objected(client, "q0", 2, text_key="unknown", status=409)
    objected(client, "q0", 2, note="Why")
    objected(client, "q0", 1, reviewer="ANN")
    assert remarks(client, "q0") == ["ANN objected: it should be 1 Why Withdraw"]
    objected(client, "q0", None)
    assert remarks(client, "q0") == listed(client, f"{client.own}/cases", show="objected") == []
    assert workspace.sql("SELECT count(*), count_if(standing) FROM all_labels") == [(3, 0)]


def test_a_case_is_added_once_and_only_to_a_golden_set_of_the_project(workspace, client):
    def added(golden, status=200):
        body = {"case_id": "q2", "golden": golden, "gold_answer": "Right."}
        response = client.post(f"{client.own}/golden", json=body)
        assert response.status_code == status
        return response.text

    assert [one.text for one in panel(client, "q2").select("[name=golden] option")] == ["golden"]
    assert "Added" in added("golden") and "already" in added("golden")
    (line,) = map(json.loads, (workspace.root / "kept.jsonl").read_text().splitlines())
    assert (line["query"], line["gold_answer"], line.get("tags")) == ("About q2?", "Right.", None)
    for name in ("other.jsonl", "support"):
        added(name, 409)
    assert not (workspace.root / "other.jsonl").exists()


def test_only_who_sees_grades_may_act_and_only_under_their_own_name(workspace, client):
    key = panel(client, "q0").select_one("[name=text_key]")["value"]

    def statuses(name, *options):
        link = workspace.cli("serve", "--invite", name, *options, "--json")["url"]
        client.post("/join", json={"secret": link.partition("#")[2]})
        sent = [
            ("objections", {"text_key": key, "grade": 1, "reviewer": one}) for one in ("Lea", "Ann")
        ]
        sent.append(("golden", {"case_id": "q0", "golden": "golden"}))
        return [client.post(f"{client.own}/{to}", json=body).status_code for to, body in sent]

    assert statuses("Ann") == [403, 403, 403]
    assert not (workspace.root / "kept.jsonl").exists()
    assert statuses("Lea", "--see-grades") == [200, 409, 200]
    assert workspace.sql("SELECT reviewer FROM all_labels") == [("Lea",)]
