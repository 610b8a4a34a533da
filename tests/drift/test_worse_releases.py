"""Releases as arrays, through the gate's own decision. test_gate.py has the whole runs."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.releases import ABSENT, Release, compare, findings, gate_outcome
from relevance_assets.drift.differences import differences
from relevance_assets.drift.losses import losses
from relevance_assets.drift.regressions import regression
from relevance_assets.stats.tuning import top_k_curve
from tests.support.findings import only, stops

GRADES = [2.0, 3, 3, 4, 4, 4, 5, 5, 5, 5]


def baseline(cases=200, seed=0, **more):
    grades = np.random.default_rng(seed).choice(GRADES, (cases, 6))
    topics = np.where(np.arange(cases) < 10, "legal", (np.arange(cases) % 7).astype(str))
    return Release.of(grades, tags={"topic": topics}, **more)


def regraded(release, where, grade):
    """With every output reworded."""
    grades = release.grades.copy()
    grades[where] = grade
    return replace(release, grades=grades, wording=release.wording + 1)


def outcome_of(old, new, **settings):
    return gate_outcome(findings(old, new, **settings))


def test_new_ids_hide_no_loss_and_are_not_blamed_on_the_mix():
    old = baseline()
    renamed = replace(old, ids=np.where(old.ids < 155, old.ids + 1000, old.ids))
    assert outcome_of(old, renamed) == "pass"
    worse = regraded(renamed, np.s_[:155], 1)
    assert stops(findings(old, worse))["answer_score regression"] == "fail"
    found = compare(old, worse)
    assert (found.cause, found.reports[0]["mix_effect"]) == ("system", 0)
    assert differences(found).ids == 155


def test_a_few_popular_questions_do_not_pair_two_samples_of_traffic():
    old = baseline()
    questions = np.where(old.ids < 40, old.ids, old.ids + 1000)
    new = replace(old, ids=old.ids + 1000, questions=questions)
    assert not compare(old, new).reports[0]["paired"]
    assert stops(findings(old, new))["cases"] == "inconclusive"
    alone = {"metrics": [], "require_baseline": False, "min": {"answer_score": 3}}
    assert outcome_of(old, new, **alone) == "pass"


@pytest.mark.parametrize("kept", [80, 1])
def test_cases_that_left_the_dataset_are_named(kept):
    first = findings(baseline(), baseline().take(np.arange(kept)))[0]
    assert (first.kind, first.outcome, first.alert) == ("cases", "inconclusive", False)
    assert (first.counted, first.out_of, first.case_ids[0]) == (200 - kept, 200, f"q{kept}")


@pytest.mark.parametrize(("dropped", "why"), [(5, "measured"), (60, "all_lost")])
def test_answers_that_vanish_cannot_pass(dropped, why):
    old, wide = Release.of(np.full((60, 2), 5.0)), {"answer_score": 1, "passage_score": 1}
    found = findings(old, regraded(old, np.s_[:dropped, 0], ABSENT), margins=wide)
    assert stops(found) == {
        "answer outputs": "inconclusive",
        "answer_score regression": "inconclusive",
    }
    assert (only(found, "outputs").why, only(found, "outputs").alert) == (why, True)


def test_a_collapse_cannot_hide_behind_one_failed_passage_a_case():
    old = Release.of(np.tile([ABSENT, *[5.0] * 10], (60, 1)))
    new = regraded(old, np.s_[:11, 1:], [np.nan, *[1] * 9])
    found = only(findings(old, new), "regression")
    assert (found.outcome, found.change) == ("fail", pytest.approx(-4 * 11 / 60))


@pytest.mark.parametrize(("grade", "outcome"), [(1, "fail"), (5, "pass")])
def test_a_collapse_cannot_hide_behind_an_edited_gold_answer(grade, outcome):
    old = Release.of(np.full((75, 1), 5.0))
    new = replace(regraded(old, np.s_[:15], grade), wording=(old.ids < 15).astype(int))
    cases = new.graded.cases
    cases.loc[:14, "gold"] = 1
    cases.loc[:14, "case_key"] += "/edited"
    assert differences(compare(old, new)).gold_answers == 15
    assert outcome_of(old, new) == outcome


def test_too_few_cases_say_how_many_it_takes():
    old = Release.of(np.full((3, 1), 5.0))
    found = only(findings(old, regraded(old, np.s_[:], 5)), "regression")
    assert (found.outcome, found.why) == ("inconclusive", "too_few_cases")
    assert 20 <= found.cases_needed < 25  # one collapse must fit in twice 0.2


def test_a_case_or_two_may_go_if_the_margin_holds_with_them_at_their_worst():
    old = Release.of(np.full((60, 2), 5.0))
    new = old.take(np.r_[:58, [0] * 5])
    new.ids[58:] = new.questions[58:] = 100 + np.arange(5)
    assert outcome_of(old, new) == "pass"
    assert only(findings(old, new), "cases").case_ids == ("q58", "q59")
    assert stops(findings(old, new, margins={"answer_score": 0.1})) == {
        "answer_score regression": "inconclusive"
    }
    assert stops(findings(old, old.take(np.arange(57))))["cases"] == "inconclusive"
    at_high_risk = (replace(side, high_risk=True) for side in (old, new))
    assert stops(findings(*at_high_risk))["cases"] == "inconclusive"


def test_a_small_slice_cannot_leave_unnoticed():
    old = baseline(500)
    assert stops(findings(old, old.take(np.arange(10, 500)))) == {
        "topic=legal slice": "inconclusive"
    }


@pytest.mark.parametrize("part", [np.s_[:120, 0], np.s_[:120, 1:]])
@pytest.mark.parametrize("name", ["answer_pass_rate", "precision_at_5"])
def test_null_outputs_never_pass_whatever_is_gated(part, name):
    found = only(
        findings(baseline(), regraded(baseline(), part, ABSENT), metrics=[name]), "outputs"
    )
    assert (found.outcome, found.gates) == ("inconclusive", True)


def test_answers_that_become_ambiguous_lower_the_pass_rate():
    old = Release.of(np.repeat([[5.0], [2.0]], [140, 60], axis=0), high_risk=True)
    new = regraded(old, np.s_[:90], 3)
    assert outcome_of(old, new, metrics=["answer_pass_rate"]) == "fail"
    (row,) = (row for row in compare(old, new).reports if row["metric"] == "answer_pass_rate")
    assert row["system_effect"] == pytest.approx(-90 / 200)


def test_keeping_only_the_best_passage_loses_evidence():
    old = baseline()
    new = regraded(regraded(old, np.s_[:, 2:], ABSENT), np.s_[:, 1], old.grades[:, 1:].max(1))
    assert stops(findings(old, new)) == {
        "evidence_found evidence": "fail",
        "evidence_ranking evidence": "fail",
    }
    assert all(loss.alert for loss in losses(compare(old, new)) if loss.is_loss)
    assert outcome_of(old, new, evidence=False) == "pass"
    assert outcome_of(old, new, evidence=False, metrics=["ndcg_at_7"]) == "fail"
    assert outcome_of(old, new, metrics=[], min={"ndcg_at_10": 0.8}) == "fail"


def test_relevant_passages_that_sink_are_a_loss():
    old = Release.of(np.tile([5.0, 5, 4, 2, 2, 2], (60, 1)))
    new = regraded(old, np.s_[:], [5, 2, 2, 2, 4, 5])
    assert stops(findings(old, new)) == {"evidence_ranking evidence": "fail"}


def test_the_advised_top_k_passes_and_a_smaller_one_does_not():
    grades = np.tile([5.0, 5, 5, 5, 3, 3], (200, 1))
    grades[:20, 1:] = [3, 3, 3, 4, 3]  # a tenth of the cases have their only hit at rank 4
    grades[20:, 4] = 3
    old, (case, rank) = Release.of(grades), np.indices((200, 5)).reshape(2, -1)
    passages = pd.DataFrame({"case_id": case, "rank": rank + 1, "grade": grades[:, 1:].ravel()})
    k = int(top_k_curve(passages).recommended.value)
    outcomes = [outcome_of(old, replace(old, grades=grades[:, : top + 1])) for top in (k, k - 1)]
    assert outcomes == ["pass", "fail"]


@pytest.mark.parametrize(
    ("silent", "outcome"), [(np.s_[5:10], "pass"), (np.s_[110:], "inconclusive")]
)
def test_values_may_come_and_go_but_not_only_go(silent, outcome):
    def side(release, without):
        ids = np.delete(release.graded.cases["case_id"].to_numpy(), without)
        return replace(release.graded, known_recall=pd.DataFrame({"case_id": ids, "value": 1.0}))

    old, new = baseline(), regraded(baseline(), np.s_[:0], 5)
    before = side(old, np.s_[:5])
    found = replace(compare(old, new), stored=before, rescored=before, current=side(new, silent))
    assert regression(found, "known_recall", 0.04).outcome == outcome


def test_a_collapsed_slice_is_named_first():
    old = regraded(baseline(500), np.s_[:10, 0], 5)
    new = regraded(old, np.s_[:10, 0], 1)
    decided = findings(old, new)
    assert stops(decided) == {"topic=legal slice": "fail"}
    first = decided[0]
    assert (first.before, first.after, first.counted, first.alert) == (5, 1, 10, True)
    assert outcome_of(old, replace(new, tags={})) == "fail"
    assert outcome_of(old, new, slices=["lang"]) == "pass"


def test_others_gains_do_not_pay_for_a_slice():
    lang = np.where(np.arange(200) < 40, "de", "en")
    old = Release.of(np.full((200, 1), 4.0), tags={"lang": lang})
    new = regraded(old, np.s_[:, 0], np.where(lang == "de", 3, 5))
    assert stops(findings(old, new)) == {"lang=de slice": "fail", "answer failing": "fail"}


@pytest.mark.parametrize("entry", ["q3", "topic=legal"])
@pytest.mark.parametrize(("grade", "outcome"), [(4, None), (3, "fail"), (ABSENT, "inconclusive")])
def test_a_case_that_must_pass(entry, grade, outcome):
    old = regraded(baseline(), np.s_[:10, 0], 5)
    decided = findings(old, regraded(old, np.s_[3, 0], grade), must_pass=[entry])
    assert stops(decided).get("must_pass") == outcome


@pytest.mark.parametrize(
    ("change", "shift", "outcome"),
    [
        (-1, 0, "fail"),
        (-1, -0.22, "inconclusive"),
        (-4, -0.22, "fail"),
        (0, 0, "pass"),
        (0, 0.22, "inconclusive"),
    ],
)
def test_a_shift_that_the_canary_saw_is_not_the_releases_doing(change, shift, outcome):
    old = Release.of(np.full((100, 1), 5.0))
    assert (
        outcome_of(old, regraded(old, np.s_[:22], 5 + change), shifts={"answer": shift}) == outcome
    )


def test_a_loss_inside_the_margin_fails_if_it_is_shown_and_may_be_past_it():
    old = Release.of(np.full((60, 1), 5.0))
    found = only(findings(old, regraded(old, np.s_[:8], 4)), "regression")
    assert (found.outcome, found.before, found.after) == ("fail", 5, pytest.approx(5 - 8 / 60))
    assert found.bound < -found.margin < found.change


@pytest.mark.parametrize(("high_risk", "outcome"), [(False, "pass"), (True, "inconclusive")])
def test_a_small_measured_loss_passes_unless_the_risk_is_high(high_risk, outcome):
    old = Release.of(np.full((50, 1), 5.0), high_risk=high_risk)
    found = only(findings(old, regraded(old, np.s_[:4], 4)), "regression")
    assert (found.outcome, found.case_ids) == (outcome, ("q0", "q1", "q2", "q3"))
    assert -0.4 < found.bound < -0.2


def test_one_bad_conversation_is_one_piece_of_evidence():
    for turns, outcome in ((1, "fail"), (10, "inconclusive")):
        old = Release.of(np.full((100, 1), 5.0), turns=turns)
        assert outcome_of(old, regraded(old, np.s_[:10], 2)) == outcome


def disguised(random, release):
    """With the changes that alone do no harm, and that a loss might hide behind."""
    if random.random() < 0.5:
        renamed = random.random(len(release.ids)) < random.random()
        release = replace(release, ids=release.ids + 1000 * renamed)
    if random.random() < 0.5:
        count, added = len(release.ids), random.integers(1, 300)
        release = release.take(np.r_[:count, np.full(added, count - 1)])
        release.grades[count:], release.copies[count:] = 5, False
        release.ids[count:] = release.questions[count:] = 5000 + np.arange(added)
    return release.take(random.permutation(len(release.ids)))


def harmed(random, release, harm):
    """Each harm is past the widest margin that `settings` draws."""
    hit = random.permutation(len(release.ids))[: int(len(release.ids) * random.uniform(0.5, 1))]
    match harm:
        case "answer grades":
            return regraded(release, (hit, 0), np.minimum(release.grades[hit, 0], 1))
        case "passage grades":
            return regraded(release, np.s_[hit, 1:], np.minimum(release.grades[hit, 1:], 1))
        case "null answers":
            return regraded(release, (hit[: random.integers(10, 50)], 0), ABSENT)
        case "null passages":
            return regraded(release, np.s_[hit[: random.integers(10, 50)], 1:], ABSENT)
        case "failed judgments":
            return regraded(release, hit[:40], np.nan)
        case "evidence":
            return regraded(release, np.s_[hit, 2:], ABSENT)
        case "copies":
            copied = regraded(release, np.s_[hit, 1:], release.grades[hit, 1:].max(1)[:, None])
            return replace(copied, copies=np.isin(np.arange(len(release.ids)), hit))
        case "slice":
            legal = release.tags["topic"] == "legal"
            return regraded(release, legal, np.minimum(release.grades[legal], 1))
        case _:
            return release.take(np.sort(hit)[: random.integers(1, len(hit) - 10)])


HARMS = {  # the rubric that the settings must guard, for the harm to count
    "answer grades": "answer",
    "passage grades": "passage",
    "evidence": "evidence",
    "copies": "evidence",
    "slice": "slices",
    "failed judgments": "always",
    "null answers": "always",
    "null passages": "always",
    "lost cases": "always",
}
ANSWER = ["answer_score", "answer_pass_rate"]
PASSAGE = ["passage_score", "noise_ratio", "precision_at_5", "ndcg_at_10"]


def settings(random):
    """Settings of [gate], and what they guard."""
    chosen = {"evidence": bool(random.random() < 0.8)}
    names = ["answer_score", "passage_score"]
    if random.random() < 0.6:
        names = chosen["metrics"] = random.choice(
            ANSWER + PASSAGE, random.integers(1, 4), replace=False
        ).tolist()
    chosen["margins"] = {
        n: random.uniform(0.15, 0.4) if "score" in n else random.uniform(0.05, 0.1) for n in names
    }
    if random.random() < 0.2:
        chosen["slices"] = []
    if random.random() < 0.3:
        chosen["min"] = {"answer_pass_rate": 0.3}
    guarded = {
        "always": True,
        "answer": set(names) & set(ANSWER),
        "passage": set(names) & set(PASSAGE),
        "evidence": set(names) & set(PASSAGE) and chosen["evidence"],
        "slices": "slices" not in chosen,
    }
    return chosen, {kind for kind, is_guarded in guarded.items() if is_guarded}


@pytest.mark.parametrize("seed", range(16))
def test_the_gate_never_passes_what_its_settings_guard_and_passes_rewordings(seed):
    random = np.random.default_rng(seed)
    chosen, guarded = settings(random)
    old = baseline(seed=seed, high_risk=bool(random.random() < 0.3))
    old.grades[:10] = 5
    reworded = replace(old, wording=old.wording + 1)
    assert stops(findings(old, disguised(random, reworded), **chosen)) == {}

    sure = random.choice([harm for harm, kind in HARMS.items() if kind in guarded])
    harms, new = [harm for harm in HARMS if harm == sure or random.random() < 0.15], reworded
    for harm in harms:
        new = harmed(random, new, harm)
    assert outcome_of(old, disguised(random, new), **chosen) != "pass", (harms, chosen)
