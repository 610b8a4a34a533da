"""What a leaderboard's page offers to choose from."""

from collections.abc import Sequence

from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.domain.metrics import Metric
from relevance_assets.present.leaderboard import NDCG
from relevance_assets.rubrics.metrics import Metrics
from relevance_assets.warehouse import means
from relevance_assets.warehouse.database import Database

USUAL, MOST = 5, 50  # evaluations on one board


def usual_entrants(newest_first: Sequence[Evaluation]) -> list[Evaluation]:
    """The latest ones by one judge. A sample would cut the others down to its own cases."""
    whole = [one for one in newest_first if one.sample_size is None] or list(newest_first)
    last = next((one for one in whole if not one.experiment), whole[0])
    return [one for one in whole if last.same_judge(one)][:USUAL]


def metrics(db: Database, entrants: Sequence[Evaluation]) -> dict[str, Metric]:
    about = Metrics.of(*(one.version for one in entrants))
    names = sorted({row.metric for row in means.of(db, entrants)}, key=about.place)
    if any(about[name].rubric == about[NDCG].rubric for name in names):
        names.insert(0, NDCG)
    return {name: about[name] for name in names}
