"""The metrics that rest on passages' grades. docs/reference/metrics.md defines them."""

from dataclasses import replace
from functools import partial
from math import inf

import numpy as np
import pandas as pd

from relevance_assets.domain.cases import NOISE, RELEVANT
from relevance_assets.domain.metrics import HITS, RANK_CUTOFFS, Metric
from relevance_assets.rubrics.measures import Grades, Items, Values, floats

_metric = partial(Metric, rubric="passage")
_headline = partial(_metric, headline=True)
_of_ids = partial(Metric, optional=True, reads_ids=True)
_evidence = partial(_metric, margin=0.1, bounds=(0, inf), guard=True, pooled=True)
METRICS = {
    "passage_score": _headline(
        "Passage relevance",
        margin=0.2,
        collapse=3,
        bounds=(1, 5),
        mean_grade=True,
        gated=True,
        by_depth=True,
    ),
    "noise_ratio": _headline("Noise ratio", higher_is_better=False, by_depth=True),
    "distractor_count": _headline(
        "Misleading passages per case",
        higher_is_better=False,
        margin=0.2,
        collapse=3,
        bounds=(0, inf),
    ),
    **{f"precision_at_{k}": _metric(f"Precision at {k}") for k in RANK_CUTOFFS},
    **{f"hit_rate_at_{k}": _metric(f"Hit rate at {k}") for k in RANK_CUTOFFS},
    **{f"reciprocal_rank_at_{k}": _metric(f"Reciprocal rank at {k}") for k in RANK_CUTOFFS},
    "duplicate_share": Metric("Duplicate share", None, higher_is_better=False),
    "citations_found": _of_ids("Citations of a retrieved passage", None),
    "citations_relevant": _of_ids("Citations of a relevant passage", "passage"),
    "evidence_found": _evidence("Relevant passages found (baseline's mean = 1)"),
    "evidence_ranking": _evidence("Ranking of relevant passages (baseline's mean = 1)"),
}
METRICS[HITS] = replace(METRICS[HITS], guard=True, pass_mark=1)


def ndcg(depth: int) -> Metric:
    return _metric(f"nDCG at {depth}", pooled=True, depth=depth)


def measure(grades: Grades) -> dict[str, Values]:
    """An empty retrieval stays in every mean, as one passage that is noise."""
    passages, scores = grades.items, grades.scores
    duplicates = passages.mean(scores["duplicate_of"].notna().to_numpy(float), empty=0)
    found = {
        "passage_score": passages.mean(passages.value, empty=NOISE),
        "noise_ratio": passages.mean(passages.test(passages.value <= NOISE), empty=1),
        "distractor_count": _distractor_count(passages, scores),
        # Found in code, so no failure hides one.
        "duplicate_share": duplicates._replace(scored=duplicates.total),
    }
    for name, of in (
        ("precision", _precision),
        ("hit_rate", _hit_rate),
        ("reciprocal_rank", _reciprocal_rank),
    ):
        found |= {f"{name}_at_{k}": of(passages.top(k), k) for k in RANK_CUTOFFS}
    retrieved = grades.cases["passage_count"].notna().to_numpy()
    found = {name: values._replace(present=retrieved) for name, values in found.items()}
    return found | _citations(grades)


def _distractor_count(passages: Items, scores: pd.DataFrame) -> Values:
    assessed = scores["is_distractor"].notna().to_numpy() & ~passages.failed
    result = passages.values(passages.sum(np.where(assessed, passages.value == 1, np.nan)))
    # Zeros for the empty retrievals alone would show as a clean mean that nobody measured.
    if not assessed.any():
        result.value[:] = np.nan
    return result


def _precision(top: Items, k: int) -> Values:
    return top.values(top.sum(top.test(top.value >= RELEVANT)) / k)


def _hit_rate(top: Items, k: int) -> Values:
    relevant = top.value >= RELEVANT
    return top.values(np.where(top.sum(relevant) > 0, 1, top.sum(top.test(relevant))))


def _reciprocal_rank(top: Items, k: int) -> Values:
    hit, failure = np.full((2, top.cases), np.inf)
    for first, among in ((hit, top.value >= RELEVANT), (failure, top.failed)):
        np.minimum.at(first, top.case[among], top.rank[among])
    return top.values(np.where(failure < hit, np.nan, 1 / hit))


def _citations(grades: Grades) -> dict[str, Values]:
    if grades.citations is None or grades.citations.empty:
        return {}
    key = ["case_id", "passage_id"]
    text = dict.fromkeys(key, "str")  # an all-null column may come with any type
    rows = grades.citations[key].astype(text).merge(grades.scores.astype(text), on=key, how="left")
    found = rows["passage_id"].notna().to_numpy()
    # A citation of nothing is known not to be relevant: it is no failure.
    cited = Items.of(
        grades.case_ids, rows.assign(value=np.where(found, floats(rows["value"]), NOISE))
    )
    share = cited.mean(found.astype(float))
    return {
        "citations_found": share._replace(scored=share.total),
        "citations_relevant": cited.mean(cited.test(cited.value >= RELEVANT)),
    }
