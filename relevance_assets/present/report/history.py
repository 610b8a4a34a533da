"""The report's trends: a dataset's evaluations up to this one, and what changed between them."""

from collections import defaultdict
from datetime import timedelta
from itertools import accumulate, pairwise
from string import ascii_letters

from relevance_assets.domain.cases import RubricName
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.domain.metrics import Metric
from relevance_assets.domain.verdicts import MIN_COVERAGE
from relevance_assets.present import changes, wording
from relevance_assets.present.page import History, Measured, Trend, TrendPoint
from relevance_assets.rubrics.metrics import Metrics
from relevance_assets.sources.reading import some
from relevance_assets.stats.paired import Spread
from relevance_assets.warehouse import evaluations, report_queries, results
from relevance_assets.warehouse import means as stored_means
from relevance_assets.warehouse.database import Database
from relevance_assets.warehouse.means import Moments

LAST = 50  # evaluations; no more than there are letters to mark them with


def history(db: Database, evaluation: Evaluation, fewest: int = 2) -> History | None:
    """None until there are `fewest` evaluations to show."""
    past = report_queries.evaluations_until(db, evaluation, LAST)
    if len(past) < fewest:
        return None
    about, rows = Metrics.of(evaluation.version), stored_means.of(db, past)
    own = [row for row in rows if row.evaluation_id == evaluation.evaluation_id]
    metrics = {row.metric for row in own or stored_means.of(db, [evaluation])}
    means: dict[str, dict[str, Measured]] = defaultdict(dict)
    for row in rows:
        if row.metric in metrics:
            means[row.metric][row.evaluation_id] = _estimate(row, about[row.metric])
    doubts = results.doubts(db, evaluation.dataset)
    doubted = {(doubt.evaluation_id, doubt.rubric) for doubt in doubts}
    placed = _placed(past)
    changed = {
        place: found
        for before, (place, after) in zip(past, list(placed.items())[1:], strict=False)
        if (found := _changes(before, after))
    }
    letters = dict(zip(changed, ascii_letters.swapcase(), strict=False))
    events = [
        (letters[place], f"{_when(placed[place])}. Changed: {wording.listed(found)}.")
        for place, found in changed.items()
    ]
    times = [one.time for one in past]
    note = f"The last {len(past)} evaluations."
    if is_daily := all(one.day for one in past):
        times = [times[0] + timedelta(days=place) for place in range(max(placed) + 1)]
        note = f"The last {len(past)} days that were judged."
        if lacking := [f"{time:%Y-%m-%d}" for at, time in enumerate(times) if at not in placed]:
            note += f" There is no evaluation of {some(lacking)}."
    if not all(map(past[0].same_judge, past)):
        note += " A line ends where its judge changed: grades don't compare across the gap."
    hollow = []
    if any(one.coverage < MIN_COVERAGE for one in past):
        hollow.append(f"had under {MIN_COVERAGE:.0%} coverage")
    if {one.evaluation_id for one in past} & {doubt.evaluation_id for doubt in doubts}:
        hollow.append("may have been graded by a model that had already changed")
    if hollow:
        note += f" A hollow point {', or '.join(hollow)}."
    if evaluation.evaluation_id not in {one.evaluation_id for one in past}:
        note += " This evaluation is an experiment, so it is not among them."
    elif evaluation.evaluation_id not in evaluations.history_ids(db):
        note += (
            " The last point is this gate's candidate, which joins them only if it is pinned."
            if evaluation.gated
            else " The last point is this evaluation, which a later one of its day has replaced."
        )
    trends = [
        _trend(about[name], placed, means[name], letters, doubted)
        for name in sorted(metrics, key=about.place)
        if len(means[name]) >= fewest
    ]
    names = [None] * len(times) if is_daily else [one.name for one in past]
    return History(times, names, trends, events, note, is_daily)


def _placed(past: list[Evaluation]) -> dict[int, Evaluation]:
    """By their places in the charts. A day that has no evaluation keeps its place."""
    if all(one.day for one in past):
        return {(one.time - past[0].time).days: one for one in past}
    return dict(enumerate(past))


def _when(evaluation: Evaluation) -> str:
    if evaluation.day:
        return evaluation.day.isoformat()
    time = f"{evaluation.created_at:%Y-%m-%d %H:%M}"
    return f"{evaluation.name}, {time}" if evaluation.name else time


def _estimate(row: Moments, about: Metric) -> Measured:
    spread = Spread.of([(row.variance_of_mean, row.units)])
    return Measured(row.mean, about.within(spread.interval(row.mean)))


def _changes(before: Evaluation, after: Evaluation) -> list[str]:
    found = []
    if before.version.id != after.version.id:
        found += after.version.changes(before.version) or ["the judge"]
    found += changes.silent(before, after)
    if before.cases != after.cases and not after.day:
        found.append(f"the number of cases ({before.cases:,} to {after.cases:,})")
    if before.baseline_id != after.baseline_id:
        found.append("the baseline")
    return found


def _trend(
    about: Metric,
    placed: dict[int, Evaluation],
    means: dict[str, Measured],
    letters: dict[int, str],
    doubted: set[tuple[str, RubricName]],
) -> Trend:
    def in_doubt(one: Evaluation) -> bool:
        return (one.evaluation_id, about.rubric) in doubted

    def is_gap(before: Evaluation, after: Evaluation) -> bool:
        if about.rubric is None:
            return False
        return not after.same_judge(before, about.rubric) or in_doubt(before) or in_doubt(after)

    lines = accumulate((is_gap(*pair) for pair in pairwise(placed.values())), initial=0)
    points = [
        TrendPoint(
            place,
            means[one.evaluation_id],
            line,
            one.coverage >= MIN_COVERAGE and not in_doubt(one),
        )
        for (place, one), line in zip(placed.items(), lines, strict=True)
        if one.evaluation_id in means
    ]
    return Trend(about.title, wording.scale(about), about.bounds, points, letters)
