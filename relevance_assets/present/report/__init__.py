"""The report of one evaluation: what its page shows, gathered from the warehouse."""

from dataclasses import replace

import pandas as pd

from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.present.compare import compare_stored
from relevance_assets.present.fixes import Fixes, selected
from relevance_assets.present.gate import Gate
from relevance_assets.present.headline import Headline, headline
from relevance_assets.present.page import Page, Status
from relevance_assets.present.report import (
    agreement,
    cases,
    gate,
    history,
    overview,
    scores,
    shareable,
    tuning,
)
from relevance_assets.present.summary import Summary, summarize
from relevance_assets.present.wording import Statement
from relevance_assets.project.folder import Project
from relevance_assets.warehouse import evaluations, snapshots
from relevance_assets.warehouse.database import Database


def gather(project: Project, evaluation_id: str, *, with_cases: bool = True) -> Page:
    return _page(project, summarize(project, evaluation_id), with_cases, is_comparison=False)


def compared(
    project: Project, before: Evaluation, after: Evaluation, *, with_cases: bool = True
) -> Page:
    """`before` stands as the baseline. Nothing is judged."""
    return _page(project, _against(project, before, after), with_cases, is_comparison=True)


def to_share(project: Project, evaluation: Evaluation, before: Evaluation | None = None) -> Page:
    """The figures alone: no customer's text and no local path."""
    own = evaluation.evaluation_id
    summary = _against(project, before, evaluation) if before else summarize(project, own)
    page = _page(project, shareable.without_texts(summary), False, is_comparison=bool(before))
    with project.warehouse.open() as db:
        judged = {one.judge: one for one in evaluations.everything(db) if one.judge}.values()
    models = {version.model for one in judged for _, version in one.version.items()}
    return shareable.figures_only(page, models)


def _against(project: Project, before: Evaluation, after: Evaluation) -> Summary:
    """Without the alerts and the things to fix, which speak of the evaluation's own baseline."""
    if before.evaluation_id == after.evaluation_id:
        raise RelevanceError(f"Both are {after.title}. Choose two different evaluations.")
    summary = summarize(project, after.evaluation_id, compare_stored(project, before, after))
    return replace(summary, alerts=[], fixes=Fixes())


def verdict(summary: Summary) -> tuple[Statement, list[Status]]:
    """The top of the evaluation's page."""
    found = headline(summary)
    statuses = overview.statuses(summary, found, is_comparison=False)
    return _headline(found, summary.gate), [gate.status(summary.gate), *statuses]


def _page(project: Project, summary: Summary, with_cases: bool, *, is_comparison: bool) -> Page:
    evaluation, drift = summary.evaluation, summary.drift
    evaluation_id = evaluation.evaluation_id
    with project.warehouse.open() as db:
        named = _named(db, summary) if with_cases else {}
        baseline = drift.baseline if drift and with_cases else None
        every = cases.case_list(db, evaluation, baseline, named)
        values = every.values()
        tagged = snapshots.entries(db, evaluation.snapshot_id, "tags")
        past = None if is_comparison else history.history(db, evaluation)
        listed = cases.most_in_need(every, named) if with_cases else None
    gated, found = summary.gate, headline(summary)
    moved = drift.moved_tags if drift else pd.DataFrame()
    tags, tags_left_out = scores.tags(every.rubrics, values, tagged, moved)
    said, statuses = verdict(summary)
    if is_comparison:
        statuses = overview.statuses(summary, found, is_comparison=True)
    return Page(
        dataset=evaluation.dataset,
        evaluation_id=evaluation_id,
        name=evaluation.name,
        created_at=evaluation.created_at,
        day=evaluation.day,
        is_comparison=is_comparison,
        facts=overview.facts(summary),
        headline=said,
        details=found.more,
        lede=overview.lede(summary, found),
        changed=overview.changed(summary),
        fixes=summary.fixes.top,
        statuses=statuses,
        scores=scores.scores(summary),
        notices=overview.notices(summary, found, is_comparison=is_comparison),
        gate=gate.conditions(gated, evaluation.version) if gated else [],
        gate_reasons=gated.reasons if gated else [],
        baseline=drift.baseline.title if drift else None,
        splits=scores.splits(drift) if drift else [],
        spreads=scores.spreads(summary),
        history=past,
        tags=tags,
        tags_left_out=tags_left_out,
        ranks=scores.ranks(summary),
        others=scores.others(summary),
        tunings=tuning.advise(project, evaluation),
        agreements=agreement.agreements(summary),
        cases=listed,
    )


def _named(db: Database, summary: Summary) -> dict[str, cases.Named]:
    """The cases behind each count that the overview links to."""
    found = cases.changed(summary.newly_failing, summary.fixed)
    for key in filter(None, (fix.filter for fix in summary.fixes.top)):
        found[key] = cases.Named(*selected(db, summary.evaluation, summary.findings, key))
    return found


def _headline(found: Headline, gated: Gate | None) -> Statement:
    said, failed = found.said, "The gate failed."
    if not (gated and gated.was_run and gated.outcome == "fail"):
        return said
    # Bad news explains the failure, and comes first. Other news must not hide it.
    if found.tone == "bad":
        return Statement(said.lead, f"{said.rest} {failed}".lstrip())
    return Statement(failed, str(said))
