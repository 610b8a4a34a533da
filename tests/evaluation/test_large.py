"""A large dataset is worked on in batches, which change no result. A larger one is refused."""

import pytest

from relevance_assets.domain.errors import RelevanceError
from tests.support.marked_cases import synthetic
from tests.support.project import case

TABLES = ("case_metrics", "diagnoses", "findings", "drift_reports", "all_review_items")


def test_batches_of_cases_give_the_results_of_one_pass(workspace, monkeypatch):
    def results():
        made = workspace.evaluate(trial=True).evaluation.evaluation_id
        query = "SELECT * EXCLUDE evaluation_id FROM {} WHERE evaluation_id = ? ORDER BY ALL"
        return {table: workspace.sql(query.format(table), made) for table in TABLES}

    workspace.evaluate(synthetic(20))
    workspace.write(synthetic(20, churn=0.5, drop=0.3, seed=1))
    whole = results()
    assert all(whole.values())
    monkeypatch.setattr("relevance_assets.warehouse.snapshots.CASES_AT_ONCE", 7)
    monkeypatch.setattr("relevance_assets.stats.aligned.BATCH", 7)
    monkeypatch.setattr("relevance_assets.warehouse.digests.CODE", "other")  # so nothing is reused
    assert results() == whole


@pytest.fixture
def five_cases_at_most(monkeypatch):
    monkeypatch.setattr("relevance_assets.sources.datasets.MAX_CASES", 5)
    monkeypatch.setattr("relevance_assets.sources.datasets._SPARE_ROWS", 2)


@pytest.mark.usefixtures("five_cases_at_most")
@pytest.mark.parametrize("count", [6, 30])
def test_too_many_cases_are_refused_unless_they_are_sampled(workspace, count):
    with pytest.raises(RelevanceError, match=r"golden\.jsonl.*limit"):
        workspace.complete([case(f"q{number}", 5) for number in range(count)])
    assert not workspace.endpoint.endpoint.stats
    workspace.configure(support={"sample": 5})
    assert workspace.complete().cases == 5


@pytest.mark.usefixtures("five_cases_at_most")
def test_rows_of_passages_are_not_counted_as_cases(workspace):
    rows = [{"query": f"About {n // 4}?", "passage": f"{n} [[passage 5]]"} for n in range(20)]
    assert workspace.complete(rows).cases == 5


def test_too_many_items_are_refused_before_any_is_sent(workspace, monkeypatch):
    monkeypatch.setattr("relevance_assets.evaluation.inputs.MAX_ITEMS", 3)
    with pytest.raises(RelevanceError, match="4 items"):
        workspace.complete([case("a", 5, 5, 4, 3)])
    assert not workspace.endpoint.endpoint.stats
    assert workspace.complete([case("a", 5, 5, 4)]).items == 3
