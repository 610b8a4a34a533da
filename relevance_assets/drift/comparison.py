"""Two evaluations side by side: what changed between them, and which change moved the scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from relevance_assets.config import Config
from relevance_assets.config.policy import GateConfig
from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.domain.metrics import Metric
from relevance_assets.domain.spool import Spool
from relevance_assets.domain.verdicts import MIN_COVERAGE
from relevance_assets.drift.evidence import Retrievals
from relevance_assets.drift.graded import Graded
from relevance_assets.drift.pairs import Pair
from relevance_assets.drift.settings import Settings
from relevance_assets.rubrics import rubrics_of
from relevance_assets.rubrics.metrics import Metrics
from relevance_assets.stats.attribution import alert_alpha, attribute, join_causes
from relevance_assets.stats.matching import match
from relevance_assets.stats.paired import Groups, conversations


def alpha(config: Config) -> float:
    """For one look at one canary. Two canaries share a third of a year's false alerts."""
    return alert_alpha(config.alerts.looks_per_year, 6)


def compared_snapshot(baseline: Evaluation, evaluation: Evaluation) -> str:
    """The baseline's cases; for an evaluation of a sample, the same sample of them."""
    own = evaluation.baseline_id == baseline.evaluation_id and evaluation.baseline_snapshot_id
    return own or baseline.snapshot_id or ""


def new_rubrics(baseline: Evaluation, evaluation: Evaluation) -> list[str]:
    """Those that the baseline lacks, or had on another scale. Only today's judge has graded it."""

    def values(one: Evaluation) -> dict[str, list[float]]:
        rubrics = rubrics_of(one.version).items()
        return {name: [level.value for level in rubric.scale.levels] for name, rubric in rubrics}

    before = values(baseline)
    return [name for name, own in values(evaluation).items() if before.get(name) != own]


@dataclass(frozen=True)
class Comparison:
    settings: Settings
    baseline: Evaluation
    evaluation: Evaluation
    stored: Graded  # the baseline's outputs under the baseline's judge
    rescored: Graded  # the baseline's outputs under today's judge
    current: Graded  # today's outputs under today's judge
    edited: Mapping[str, str]  # for a case with a new gold answer, its key in the baseline
    shifts: Mapping[str, float]  # by rubric, what the canary saw without starting an epoch
    changed: Sequence[Pair] = ()  # the cases with other outputs than the baseline's
    # As the evaluation has them, where `current` has removed cases too, or other known evidence.
    as_measured: Graded | None = None
    apart: Mapping[str, Sequence[str]] | None = None  # see `comparisons.judged_apart`
    _readings: dict[tuple[str, bool], pd.DataFrame] = field(
        default_factory=dict, init=False, repr=False
    )

    @classmethod
    def of(
        cls,
        settings: Settings,
        baseline: Evaluation,
        evaluation: Evaluation,
        readings: tuple[Graded, Graded, Graded],
        shifts: Mapping[str, float],
        changed: Sequence[Pair] = (),
    ) -> "Comparison":
        """A case that only got a new id takes the key that it had in the baseline."""
        stored, rescored, current = readings
        matched = match(stored.cases, current.cases).set_index("new_key")
        renamed, edited = (
            matched.loc[matched["same_gold"] == same, "old_key"] for same in (True, False)
        )
        if len(renamed):
            keys = current.cases["case_key"]
            cases = current.cases.assign(case_key=keys.map(renamed).fillna(keys))
            current = replace(current, cases=cases)
        graded = stored, rescored, current
        return cls(settings, baseline, evaluation, *graded, edited.to_dict(), shifts, changed)

    @property
    def own(self) -> Graded:
        """The evaluation's own cases and values."""
        return self.as_measured or self.current

    @cached_property
    def of_own_cases(self) -> "Comparison":
        """With `own` for today, and on neither side a removed case that the system was asked."""
        if self.as_measured is None:
            return self
        asked = set(self.current.cases["case_key"]) - set(self.own.cases["case_key"])
        kept = self.stored.cases.loc[~self.stored.cases["case_key"].isin(asked), "case_id"]
        return replace(
            self,
            stored=self.stored.only(kept),
            rescored=self.rescored.only(kept),
            current=self.own,
            changed=Spool(pair for pair in self.changed if pair.key not in asked),
            as_measured=None,
        )

    @property
    def gate(self) -> GateConfig:
        return self.settings.gate

    @property
    def is_repeat(self) -> bool:
        """Whether today's scores are the baseline's own."""
        return self.stored is self.current

    @property
    def is_strict(self) -> bool:
        """Whether a pass takes a loss of the margin to be ruled out."""
        return self.current.high_risk

    def about(self, name: str) -> Metric:
        return self._known[name]

    @cached_property
    def _known(self) -> Metrics:
        return Metrics(self.current.rubrics, self.settings.lower_is_better)

    def margin(self, name: str) -> float:
        return self.gate.margins.get(name, self.about(name).margin)

    @cached_property
    def tested(self) -> tuple[str, ...]:
        """The gated metrics. One that the baseline had and today lacks can't vanish and pass."""
        if self.gate.metrics is not None:
            return self.gate.metrics
        known = {**self.stored.by_metric, **self.current.by_metric}
        return tuple(name for name in known if self.about(name).gated)

    @cached_property
    def guards(self) -> tuple[str, ...]:
        """The metrics of evidence that are watched, beside the gated ones."""
        every = {name: self.about(name) for name in self._known if self.about(name).guard}
        rubrics = {about.rubric for about in every.values()} - {None}
        if not self.gate.evidence or all(self.about(n).rubric not in rubrics for n in self.tested):
            return ()
        return tuple(name for name in every if name not in self.tested and self.has(name))

    @cached_property
    def alpha(self) -> float:
        """For one test at one look. What the canaries leave goes to the dataset's own metrics."""
        tests = sum(self.about(name).headline for name in self.metrics) + 1  # slices and evidence
        return alert_alpha(self.settings.looks_per_year, tests) * 2 / 3

    @cached_property
    def cases(self) -> pd.DataFrame:
        """The baseline's cases, then the new ones, by key: the order of every reading.

        `same` says that both have the case, with the same outputs. `case_id` is today's, if any.
        """
        old, new = (each.cases.set_index("case_key") for each in (self.stored, self.current))
        keys = old.index.union(new.index, sort=False)
        old, new = old.reindex(keys), new.reindex(keys)
        talk = old["conversation_id"]
        return pd.DataFrame(
            {
                "case_id": new["case_id"].fillna(old["case_id"]),
                "conversation": np.where(talk.isna(), new["conversation_id"], talk),
                "in_baseline": old["case_id"].notna(),
                "in_current": new["case_id"].notna(),
                "no_outputs": new["missing"].notna(),
                "same": old["outputs_key"] == new["outputs_key"],
            }
        )

    @cached_property
    def groups(self) -> Groups:
        return conversations(self.cases["conversation"])

    @cached_property
    def tags(self) -> pd.DataFrame:
        """Today's, then the baseline's, so that retagging hides nothing: case_key, key, value."""
        both = (
            each.tags.assign(case_key=each.keys_of(each.tags))
            for each in (self.current, self.stored)
        )
        return pd.concat(both)[["case_key", "key", "value"]].drop_duplicates()

    @cached_property
    def slices(self) -> dict[str, NDArray[np.intp]]:
        """For each guarded TAG=VALUE, its cases' places in `cases`."""
        tags, wanted = self.tags, self.gate.slices
        if wanted is not None:
            tags = tags[tags["key"].isin(wanted)]
        places = self.cases.index.get_indexer(tags["case_key"])
        found = tags.groupby(["key", "value"]).indices
        return {f"{key}={value}": places[rows] for (key, value), rows in found.items()}

    @cached_property
    def retrievals(self) -> Retrievals:
        """The baseline's passages and today's, under today's judge."""
        return Retrievals(self.cases.index, [self.rescored, self.current], self.changed)

    def has(self, name: str) -> bool:
        """Whether both have a value for a metric, which may be a pooled one."""
        if self.about(name).pooled:
            return all(rows["value"].count() for rows in self.retrievals.measure(name))
        return name in self.metrics

    def rows(self, name: str, *, like_for_like: bool = False) -> list[pd.DataFrame]:
        """A metric's value, scored and total in the three readings, in the order of `cases`.

        `like_for_like` is how the gate compares passages: see `Retrievals.measure`.
        """
        if self.about(name).pooled:
            before, after = self.retrievals.measure(name, like_for_like=like_for_like)
            return [before, before, after]
        if like_for_like and not self.is_repeat and self.retrievals.rubric_of(name):
            both = self.retrievals.measure(name, like_for_like=True)
            return [self.stored.rows(name, self.cases.index), *both]
        sides = self.stored, self.rescored, self.current
        return [each.rows(name, self.cases.index) for each in sides]

    def judges_part(self, name: str) -> pd.Series:
        """For each case, the most that a shift which the canary saw can have gained it.

        Only new outputs meet a model that has shifted, and it gains them nothing where the
        baseline's were graded beside them.
        """
        about, cases = self.about(name), self.cases
        exposed = ~cases["same"]
        if self.apart is not None:
            apart = self.apart.get(about.rubric or "", ())
            exposed &= ~cases["in_baseline"] | cases["case_id"].isin(apart)
        shift = self.shifts.get(about.rubric or "", 0.0)
        return exposed * shift * (1 if about.mean_grade else about.collapse)

    @cached_property
    def metrics(self) -> list[str]:
        """Those that both have a value for."""
        before = self.stored.by_metric
        return [
            name
            for name, rows in self.current.by_metric.items()
            if name in before
            and all(decided(each, self.about(name)).count() for each in (rows, before[name]))
        ]

    @property
    def identical(self) -> bool:
        """Whether every one of today's cases is in the baseline, with the same outputs."""
        return int(self.cases["same"].sum()) == len(self.current.cases)

    def judge_changed(self, name: str) -> bool:
        rubric = self.about(name).rubric
        return rubric is not None and not self.evaluation.same_judge(self.baseline, rubric)

    def readings(self, name: str, *, like_for_like: bool = False) -> pd.DataFrame:
        """One metric's values in all three readings, in the order of `cases`."""
        if (name, like_for_like) not in self._readings:
            rows = self.rows(name, like_for_like=like_for_like)
            self._readings[name, like_for_like] = self._read(name, rows)
        return self._readings[name, like_for_like]

    def compared(self, name: str) -> tuple[pd.Series, pd.Series]:
        """What the gate tests: both sides' values under today's judge, like for like."""
        values = self.readings(name, like_for_like=True)
        return values["rescored"], values["current"]

    def _read(self, name: str, rows: list[pd.DataFrame]) -> pd.DataFrame:
        about, same = self.about(name), self.cases["same"].to_numpy()
        stored, rescored, current = (decided(each, about).to_numpy() for each in rows)
        if about.rubric and not about.reads_ids:
            # The same text can't be the system's doing, even if it was judged twice.
            rescored = np.where(same, current, rescored)
        # A mean over some of a case's passages is not paired with a mean over all of them.
        partial = [each["scored"].to_numpy() < each["total"].to_numpy() for each in rows]
        if self.evaluation.coverage >= MIN_COVERAGE:
            # But so few failures bias little, and bad new outputs must not hide behind them.
            partial[-1] &= same
        rescored = np.where(np.any(partial, axis=0), np.nan, rescored)
        values = {"stored": stored, "rescored": rescored, "current": current}
        return pd.DataFrame(values, index=self.cases.index)

    @cached_property
    def reports(self) -> list[dict[str, Any]]:
        """The rows of `drift_reports`."""
        return [self._report(name) for name in self.metrics]

    @property
    def cause(self) -> str:
        return join_causes(row["cause"] for row in self.reports)

    def _report(self, name: str) -> dict[str, Any]:
        values, about = self.readings(name), self.about(name)
        found = attribute(
            values["stored"],
            values["rescored"],
            values["current"],
            judge_changed=self.judge_changed(name),
            alpha=self.alpha,
            groups=self.groups,
        )
        # A busy minute slows every reply alike, and a test over cases takes that for a change.
        if about.is_jitter(found.system.value or 0, found.baseline_mean or 0):
            found = replace(found, cause="none", system=replace(found.system, p=1.0))
        rubric = about.rubric if about.mean_grade else None
        row = {
            "baseline_id": self.baseline.evaluation_id,
            "metric": name,
            "cause": found.cause,
            "baseline_mean": found.baseline_mean,
            "current_mean": found.current_mean,
            "system_p_value": found.system.p,
            "paired": found.paired,
            "baseline_cases": found.n_baseline,
            "current_cases": found.n_current,
            "shared_cases": found.n_shared,
            "baseline_grades": self.stored.spread(rubric) if rubric else None,
            "current_grades": self.current.spread(rubric) if rubric else None,
        }
        for part in ("total", "judge", "system", "mix"):
            effect = getattr(found, part)
            row["total_change" if part == "total" else f"{part}_effect"] = effect.value
            row |= {f"{part}_low": effect.low, f"{part}_high": effect.high}
        if about.rubric in new_rubrics(self.baseline, self.evaluation):
            row |= dict.fromkeys(("judge_effect", "judge_low", "judge_high"))
        return row


def decided(rows: pd.DataFrame, about: Metric) -> pd.Series:
    """The values, so that answers which fall from passing to ambiguous count as a loss."""
    if about.undecided is None:
        return rows["value"]
    return rows["value"].mask(
        rows["value"].isna() & (rows["scored"] == rows["total"]), about.undecided
    )
