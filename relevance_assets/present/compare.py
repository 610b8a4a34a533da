"""Any two evaluations, put through the analysis that a run gives its baseline."""

from dataclasses import replace

from relevance_assets.domain.changes import MetricChange
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.domain.findings import Finding
from relevance_assets.drift.comparison import Comparison, compared_snapshot
from relevance_assets.drift.loading import load_comparison
from relevance_assets.drift.moved import moved_cases, moved_tags
from relevance_assets.drift.release import of_the_release
from relevance_assets.drift.settings import Settings
from relevance_assets.present import changes
from relevance_assets.present.drift import Drift
from relevance_assets.project.folder import Project
from relevance_assets.warehouse import scores


def lacks_grades(project: Project, before: Evaluation, after: Evaluation) -> bool:
    if after.same_judge(before):
        return False
    with project.warehouse.open() as db:
        return not scores.has(db, after.evaluation_id, compared_snapshot(before, after))


def compare_stored(project: Project, before: Evaluation, after: Evaluation) -> Drift:
    """From the grades that there are. It sends nothing and writes nothing."""
    found = _comparison(project, before, after)
    after = replace(after, cause=found.cause, changes=changes.since_baseline(found))
    reports = [MetricChange.of(row, found.about(row["metric"])) for row in found.reports]
    cases, tags, lost = moved_cases(found), moved_tags(found), of_the_release(found)
    with project.warehouse.open() as db:
        return Drift.of(db, found.settings, before, after, reports, cases, tags, lost)


def findings_between(project: Project, before: Evaluation, after: Evaluation) -> list[Finding]:
    """Those of `compare_stored` alone."""
    return of_the_release(_comparison(project, before, after))


def _comparison(project: Project, before: Evaluation, after: Evaluation) -> Comparison:
    if lacks_grades(project, before, after):
        raise RelevanceError(
            f"{before.title} and {after.title} had different judges, so their scores don't "
            f"compare until the judge of {after.title} has graded the outputs of both. That may "
            f"send requests: relevance compare {before.evaluation_id} {after.evaluation_id}"
        )
    # Asked once, not daily: so it needs less to name a cause than an alert does.
    settings = Settings.today(project.config, after).model_copy(update={"looks_per_year": 1})
    with project.warehouse.open() as db:
        return load_comparison(db, settings, before, after)
