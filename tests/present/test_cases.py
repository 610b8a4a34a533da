import pytest

from relevance_assets.present.report import gather
from relevance_assets.present.report.case_view import line_up
from relevance_assets.present.report.cases import case_list
from relevance_assets.warehouse.case_list import Selection
from tests.support.labelled import with_labels
from tests.support.project import case

ERRORS = """+++
title = "Errors"
unit = "case"
scale = { 10 = "Many.", 5 = "Some.", 0 = "None." }
+++
Count the errors in [ANSWER]
"""


@pytest.mark.parametrize(
    ("before", "now", "lines"),
    [
        ("abc", "bac", [(1, 0), (0, 1), (2, 2)]),
        ("abc", "axc", [(0, 0), (1, 1), (2, 2)]),
        ("abc", "ac", [(0, 0), (1, None), (2, 1)]),
        ("ab", "xab", [(None, 0), (0, 1), (1, 2)]),
        ("aa", "a", [(0, 0), (1, None)]),
        ("ab", "", [(0, None), (1, None)]),
    ],
)
def test_passages_line_up_by_their_text(before, now, lines):
    found = line_up(*([{"text_id": text} for text in side] for side in (before, now)))
    assert [(line.old, line.new) for line in found] == lines


def test_a_rubric_is_shown_on_its_own_scale_and_a_renamed_case_is_not_new(workspace):
    (workspace.root / "errors.md").write_text(ERRORS)
    workspace.configure(rubrics={"errors": {"file": "errors.md"}}, support={"rubrics": ["errors"]})

    def graded(name, errors, lang):
        return case(name, 5, 5, tags={"lang": lang}) | {"answer": f"{name} [[errors {errors}]]"}

    workspace.complete([graded("a", 0, "en"), graded("b", 0, "de"), graded("c", 5, "en")])
    renamed = graded("b", 10, "de") | {"id": "b2"}
    cases = [graded("a", 0, "en"), renamed, graded("c", 0, "en"), graded("d", 0, "en")]
    evaluation = workspace.complete(cases)
    (workspace.root / "errors.md").unlink()
    page = gather(workspace.project, evaluation.evaluation_id)

    rows = {row.listed.case_id: row.listed for row in page.cases.rows}
    assert {name: row.filters[1:] for name, row in rows.items()} == {
        "a": [],
        "b2": ["newly_failing", page.fixes[0].filter, "fell", "changed", "fails:errors"],
        "c": ["fixed", "rose", "changed"],
        "d": ["added"],
    }
    assert (rows["b2"].old_id, rows["b2"].earlier_values) == ("b", {"errors": 0})
    assert [level.name for level in page.spreads[0].levels] == ["10", "5", "0"]
    assert page.spreads[0].counts == [1, 0, 3]
    slices = [(one.value, one.means["errors"].value) for one in page.tags[0].slices]
    assert slices == [("de", 10), ("en", 0)]


def test_the_list_filters_sorts_and_searches_by_any_rubric(workspace):
    twins = case("twins", 4, 5, 5, query="Is the café’s pool open?")
    twins["passages"][1]["text"] = twins["passages"][0]["text"]
    cases = [with_labels(case("far", 5, 2, tags={"lang": "de"}), 4), twins, case("low", 1, 4)]
    evaluation = workspace.up_to("case_metrics", cases)
    with workspace.project.warehouse.open() as db:
        every = case_list(db, evaluation, None)

        def listed(**chosen):
            every.counts(Selection(**chosen))
            return every.sorted_ids(Selection(**chosen))

        assert listed() == listed(order="unknown") == ["low", "far", "twins"]
        assert listed(order="worst:passage") == ["far", "low", "twins"]
        assert listed(show="far") == listed(tag=("lang", "de")) == ["far"]
        assert listed(show="duplicate") == listed(search="CAFE'S scripted pool pool") == ["twins"]
        assert listed(show="fails:answer") == ["low"]
        assert listed(show="unknown") == listed(search="pool low-0") == []
