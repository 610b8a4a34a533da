"""Evaluations ranked on one metric, over the cases that all of them were asked."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import reduce
from typing import Any

import pandas as pd

from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.domain.metrics import KNOWN_RECALL, Metric
from relevance_assets.domain.verdicts import MIN_COVERAGE
from relevance_assets.drift.comparison import compared_snapshot
from relevance_assets.present import wording
from relevance_assets.present.wording import Statement
from relevance_assets.project.folder import Project
from relevance_assets.rubrics.metrics import Metrics
from relevance_assets.stats.leaderboard import Leaderboard, leaderboard
from relevance_assets.stats.paired import Effect, paired_effect
from relevance_assets.stats.ranking import ndcg
from relevance_assets.warehouse import report_queries, results, snapshots
from relevance_assets.warehouse.database import Database

NDCG, ANSWERS = "ndcg_at_10", "answer_score"
_OTHER_SIZE = 1.5  # times as much context
_COPIES = 0.2  # the share of duplicates that draws a note


@dataclass(frozen=True)
class NdcgChange:
    metric: str
    cases: int
    before: float
    after: float
    change: Effect


@dataclass(frozen=True)
class Board:
    metric: str
    title: str
    names: dict[str, str]  # for each evaluation's id, its name if that tells it from the others
    ranking: Leaderboard
    notes: list[str]

    @property
    def headline(self) -> Statement:
        first, *_ = standings = self.ranking.standings
        name, on = self.names[first.evaluation], f"on {self.title}"
        no_leader = f"There is no clear leader {on}."
        if (
            first.beaten_by
            or len(first.tied_with) + self._wins(first.evaluation) < len(standings) - 1
        ):
            return Statement(no_leader, "The evaluations were scored on different cases.")
        if not first.tied_with:
            return Statement(f"{name} leads {on}, by more than chance could explain.")
        tied = [self.names[other] for other in first.tied_with]
        others = wording.listed(tied) if len(tied) <= 3 else f"{len(tied)} others"
        return Statement(no_leader, f"These cases can't tell {name} from {others}.")

    def _wins(self, evaluation_id: str) -> int:
        return sum(pair.winner == evaluation_id for pair in self.ranking.pairs)

    def as_json(self) -> dict[str, Any]:
        standings = [asdict(standing) for standing in self.ranking.standings]
        return {
            "metric": self.metric,
            "finding": str(self.headline),
            "standings": [
                {"evaluation_id": (own := row.pop("evaluation")), "name": self.names[own], **row}
                for row in standings
            ],
            "pairs": [asdict(pair) for pair in self.ranking.pairs],
            "notes": self.notes,
        }


def rank(project: Project, entrants: Sequence[Evaluation], metric: str | None = None) -> Board:
    """By default on nDCG at 10; on the answers' grades if retrieval is not what differs."""
    names = _names(entrants)
    if len(names) < len(entrants):
        raise RelevanceError("An evaluation is given twice. Name each one once.")
    with project.warehouse.open() as db:
        asked = [report_queries.case_keys(db, one.snapshot_id) for one in entrants]
        twins = _same_retrieval(db, entrants, _shared(asked, retrieval=False))
        if metric is None:
            all_answer = all(ANSWERS in results.means(db, own) for own in names)
            one_retriever = len(twins) == 1 and len(twins[0]) == len(entrants)
            all_retrieve = all(own["retrieved"].any() for own in asked)
            metric = NDCG if all_retrieve and not (one_retriever and all_answer) else ANSWERS
            if metric == NDCG and _differ_in_size_with_known_evidence(db, entrants):
                metric = KNOWN_RECALL
        about, k = _described(project, entrants, metric)
        _check_judges(entrants, about, names)
        if k:
            frames = [_ranking(db, one, one.snapshot_id) for one in entrants]
        else:
            frames = [report_queries.keyed_values(db, one, metric) for one in entrants]
    for name, own, frame in zip(names.values(), asked, frames, strict=True):
        if not (own["retrieved"] if k else frame["value"].notna()).any():
            raise RelevanceError(f"{name} has no {metric}. Leave it out, or give another --metric.")
    shared = _shared(asked, retrieval=bool(k))
    if shared.empty:
        raise RelevanceError(
            "These evaluations have no case in common, so they can't be ranked. Judge each "
            "system's outputs for one dataset: relevance run FILE --dataset NAME --name SYSTEM"
        )
    values = _values(dict(zip(names, frames, strict=True)), shared, k)
    notes = cautions(project, entrants)
    if left_out := pd.concat(asked)["case_key"].nunique() - len(_shared(asked, retrieval=False)):
        cases = wording.count(left_out, "case")
        notes.append(f"Left out: {cases} that not all were asked, under one id and gold answer.")
    for group in twins if about.rubric == "passage" else ():
        notes.append(
            f"{wording.listed([names[own] for own in group])} retrieved the same passages, so "
            f"{about.title} can't tell them apart. To rank their answers, add --metric {ANSWERS}."
        )
    ranking = leaderboard(values, higher_is_better=about.higher_is_better)
    standings = tuple(replace(s, interval=about.within(s.interval)) for s in ranking.standings)
    most = max(one.scored for one in standings)
    notes += [
        f"{names[one.evaluation]} has a value for only {one.scored:,} of "
        f"{wording.count(one.total, 'case')}. Its mean may flatter it, if it lacks the hard ones."
        for one in standings
        if one.scored < MIN_COVERAGE * most
    ]
    return Board(metric, about.title, names, replace(ranking, standings=standings), notes)


def _differ_in_size_with_known_evidence(db: Database, entrants: Sequence[Evaluation]) -> bool:
    """nDCG counts passages, so it marks down larger chunks that hold the same evidence."""
    if not all(snapshots.knows_evidence_by_text(db, one.snapshot_id) for one in entrants):
        return False
    sizes = [snapshots.context_size(db, one.snapshot_id) or 0 for one in entrants]
    return max(sizes) > _OTHER_SIZE * min(sizes)


def _same_retrieval(
    db: Database, entrants: Sequence[Evaluation], shared: pd.Index
) -> list[list[str]]:
    """The groups of evaluations that retrieved the same passages for every shared case."""
    groups = defaultdict(list)
    for one in entrants:
        passages = report_queries.retrievals(db, one.snapshot_id)[shared]
        groups[passages.to_numpy().tobytes()].append(one.evaluation_id)
    return [group for group in groups.values() if len(group) > 1]


def cautions(project: Project, compared: Sequence[Evaluation]) -> list[str]:
    """What may flatter one of them: unscored items, copies of a good passage, a changed judge."""
    names, notes = _names(compared), []
    with project.warehouse.open() as db:
        doubts = {
            doubt.evaluation_id: doubt
            for dataset in {one.dataset for one in compared}
            for doubt in results.doubts(db, dataset)
        }
        for one in compared:
            name = names[one.evaluation_id]
            if one.coverage < MIN_COVERAGE:
                notes.append(f"{name}: {wording.coverage(one)}")
            copies = results.means(db, one.evaluation_id).get("duplicate_share")
            if copies and (copies.mean or 0) >= _COPIES:
                notes.append(
                    f"{name}: {copies.mean:.0%} of its passages are duplicates. Unless they are "
                    "exact copies, each counts in nDCG."
                )
            if doubt := doubts.get(one.evaluation_id):
                notes.append(
                    f"{name} may have been graded by another model than the others: {doubt.model} "
                    "changed behind its name around then."
                )
    return notes


def ndcg_change(project: Project, before: Evaluation, after: Evaluation) -> NdcgChange | None:
    """Under the later one's judge, which must have read both. None if there is no pair to rank."""
    judge = before if after.same_judge(before, "passage") else after
    earlier = compared_snapshot(before, after)
    with project.warehouse.open() as db:
        asked = [report_queries.case_keys(db, one) for one in (earlier, after.snapshot_id)]
        frames = {
            "before": _ranking(db, judge, before.snapshot_id if judge is before else earlier),
            "after": _ranking(db, after, after.snapshot_id),
        }
    shared = _shared(asked, retrieval=True)
    if shared.empty or not all(own["retrieved"].any() for own in asked):
        return None
    values = _values(frames, shared, 10)
    both = values.pivot(index="case_key", columns="evaluation", values="value").dropna()
    if both.empty:
        return None
    effect = paired_effect(both["before"].to_numpy(), both["after"].to_numpy())
    return NdcgChange(
        NDCG, len(both), float(both["before"].mean()), float(both["after"].mean()), effect
    )


def _ranking(db: Database, judge: Evaluation, snapshot_id: str | None) -> pd.DataFrame:
    return report_queries.rankings(db, judge.evaluation_id, snapshot_id)


def _names(entrants: Sequence[Evaluation]) -> dict[str, str]:
    uses = Counter(one.name for one in entrants)
    return {
        one.evaluation_id: one.name if one.name and uses[one.name] == 1 else one.evaluation_id
        for one in entrants
    }


def _described(
    project: Project, entrants: Sequence[Evaluation], name: str
) -> tuple[Metric, int | None]:
    """With its k, for an nDCG."""
    lower = project.config.alerts.lower_is_better
    metrics = Metrics.of(*(one.version for one in entrants), lower_is_better=lower)
    if name not in metrics:
        raise RelevanceError(f"--metric: {metrics.unknown(name)}")
    return metrics[name], metrics[name].depth


def _check_judges(entrants: Sequence[Evaluation], about: Metric, names: dict[str, str]) -> None:
    if about.rubric is None:
        return
    last = max(entrants, key=lambda one: one.created_at)
    if others := [
        names[one.evaluation_id] for one in entrants if not one.same_judge(last, about.rubric)
    ]:
        raise RelevanceError(
            f"{wording.listed(others)} had another {about.rubric} judge (model, prompt or epoch) "
            f"than {names[last.evaluation_id]}, and different judges' grades can't be ranked "
            "together. Run those outputs again under one judge; what it has graded costs nothing. "
            "To tell the judge's part from the system's, compare two, without --metric."
        )


def _shared(asked: Sequence[pd.DataFrame], *, retrieval: bool) -> pd.Index:
    """The cases that all were asked; for `retrieval`, those of them that any gave passages for."""
    shared = reduce(pd.Index.intersection, (pd.Index(own["case_key"]) for own in asked))
    if retrieval:
        everyone = pd.concat(asked)
        return shared.intersection(everyone.loc[everyone["retrieved"], "case_key"].unique())
    return shared


def _values(frames: dict[str, pd.DataFrame], shared: pd.Index, k: int | None) -> pd.DataFrame:
    rows = pd.concat(
        (
            frame[frame["case_key"].isin(shared)].assign(evaluation=own)
            for own, frame in frames.items()
        ),
        ignore_index=True,
    )
    return ndcg(rows, k) if k else rows
