"""Promotion: a candidate judge takes the current one's place only if the holdout says it may."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace

import pandas as pd

from relevance_assets import quality
from relevance_assets.domain.calls import Usage
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.evaluations import new_id, now
from relevance_assets.domain.versions import JudgeVersion, RubricVersion
from relevance_assets.engine.requests import Judged
from relevance_assets.engine.rows import score_rows
from relevance_assets.present import promotion as wording
from relevance_assets.project import runners
from relevance_assets.project.folder import Project
from relevance_assets.project.observer import Observer
from relevance_assets.quality.failures import require
from relevance_assets.rubrics import Item, Rubric, rubric_of
from relevance_assets.trust import candidates, fitting, promotion_test
from relevance_assets.trust.candidates import Candidate, Keys, edited, version_of
from relevance_assets.trust.holdout import Holdout, Labelled
from relevance_assets.trust.promotion_test import LabelledGrade, PromotionRow


@dataclass(frozen=True)
class Promotion:
    promotion_id: str
    rubrics: dict[str, PromotionRow]
    titles: dict[str, str]  # of those rubrics
    written: Keys  # none if it was refused
    usage: Usage
    warnings: list[str]


def promote(
    project: Project, datasets: Sequence[str], candidate: Candidate, observer: Observer
) -> Promotion:
    rubrics = {one.name: one for dataset in datasets for one in project.rubrics(dataset)}
    keys = candidate.keys(project, rubrics)
    if not candidate.fit:
        keys = {name: own for name, own in keys.items() if _changes(project, name, own)}
    if not keys:
        raise RelevanceError(
            "The candidate is the current judge. Keep a new prompt in a file of its own until it "
            "is promoted; the embedded judge reads no prompt."
        )
    holdout = Holdout.read(project, datasets)
    lacking = _lacking(holdout, [rubrics[name] for name in keys], fit=candidate.fit)
    grader = _HoldoutGrader(project, observer)
    # Every file is read and checked before anything is sent.
    versions = {n: version_of(edited(project, keys[n]), n) for n in keys if n not in lacking}
    found = dict(_leaks(project, holdout, versions))
    if not found:
        for name in versions:
            found[name], keys[name] = _test(grader, holdout, name, keys[name], fit=candidate.fit)
    # A model or a prompt is one candidate, for all of its rubrics. Each mapping stands alone.
    if candidate.names_a_judge and not all(one.accepted for one in found.values()):
        found = {name: replace(one, accepted=False) for name, one in found.items()}
    accepted = {name: keys[name] for name, one in found.items() if one.accepted}
    written = {key: value for own in accepted.values() for key, value in own.items()}
    if candidate.model and not candidate.rubric and accepted:
        written = _for_every_rubric(project, written, candidate.model, holdout.in_use, accepted)
    # What was wrong with a judge that is being replaced is no longer news.
    chosen = [version_of(edited(project, keys[name]), name).raw_id for name in accepted]
    promotion_id = new_id()
    attempt = {"promotion_id": promotion_id, "created_at": now(), "datasets": list(datasets)}
    with project.warehouse.open() as db:
        db.insert("promotions", [attempt | {"rubric": r} | asdict(one) for r, one in found.items()])
        if written:
            candidates.write(project, written)
    project.warehouse.publish()
    kept = [
        f"The {name} judge stays as it is. {why}"
        for name, why in lacking.items()
        if name in holdout.in_use
    ]
    titles = {name: rubrics[name].title for name in found}
    said = [text for judge in chosen or grader.warnings for text in grader.warnings[judge]]
    warnings = list(dict.fromkeys(kept + said))
    return Promotion(promotion_id, found, titles, written, grader.usage, warnings)


def _changes(project: Project, rubric: str, keys: Keys) -> bool:
    current = version_of(project, rubric, weights=False)
    if keys.get(project.config.key_of(rubric, "model"), current.model) != current.model:
        return True
    return version_of(edited(project, keys), rubric, weights=False).id != current.id


def _lacking(holdout: Holdout, rubrics: Sequence[Rubric], *, fit: bool) -> dict[str, str]:
    """The rubrics that have too few labels, each with what to do. Not all of them may be."""
    found = {}
    for rubric in rubrics:
        held, rest = holdout.held[rubric.name], holdout.rest[rubric.name]
        missing = [wording.missing_for_test(rubric, held.groups, held.left)]
        if fit:
            missing.append(wording.missing_for_fit(rubric, rest.groups, rest.left))
        if any(missing):
            found[rubric.name] = " ".join(filter(None, missing))
    if len(found) == len(rubrics):
        shown = [one for one in rubrics if one.name in holdout.in_use] or rubrics
        raise RelevanceError(
            "There are too few labels to test a judge on. Add them in the dataset's file, or "
            "with relevance review.\n" + "\n".join(f"{r.title}: {found[r.name]}" for r in shown)
        )
    return found


def _leaks(
    project: Project, holdout: Holdout, versions: Mapping[str, RubricVersion]
) -> Iterator[tuple[str, PromotionRow]]:
    for name, version in versions.items():
        current = version_of(project, name)
        if version.raw_id != current.raw_id and (case_id := holdout.leak(version)):
            yield name, _between(PromotionRow(False, wording.leak(name, case_id)), current, version)


def _test(
    grader: "_HoldoutGrader", holdout: Holdout, name: str, keys: Keys, *, fit: bool
) -> tuple[PromotionRow, Keys]:
    """Also all the keys that make the candidate, with those that were fitted."""
    project, fitted = grader.project, None
    tried = edited(project, keys)
    current, version = version_of(project, name), version_of(tried, name)
    if fit:
        fitted = fitting.fit(tried, version, grader.raw(tried, version, holdout.rest[name]))
        keys = keys | fitted.keys
    elif version.stale_mapping:
        keys = keys | fitting.without_mapping(project, name)
    tried = edited(project, keys)
    version = version_of(tried, name)
    if version.id == current.id:
        found = PromotionRow(False, wording.NOTHING_TO_FIT)
    else:
        before = grader.grades(project, current, holdout.held[name])
        after = grader.grades(tried, version, holdout.held[name])
        rubric = rubric_of(version)
        found = wording.worded(rubric, promotion_test.compare(rubric, before, after))
    found = replace(found, candidate_fit=wording.fitted(fitted) if fitted else None)
    return _between(found, current, version), keys


def _between(found: PromotionRow, current: RubricVersion, candidate: RubricVersion) -> PromotionRow:
    return replace(
        found,
        current_model=current.model,
        current_version_id=current.id,
        candidate_model=candidate.model,
        candidate_version_id=candidate.id,
        candidate_prompt=None if candidate.embedded else candidate.prompt,
    )


def _for_every_rubric(
    project: Project, keys: Keys, model: str, in_use: set[str], accepted: Mapping[str, Keys]
) -> Keys:
    """`judge.model` in place of each rubric's own key, unless that moves an untested judge."""
    config = project.config
    own = {name: config.rubric(name).model for name in (*in_use, *accepted)}
    if any((own[name] or config.judge.model) != model for name in in_use - set(accepted)):
        return keys
    needless = {config.key_of(name, "model") for name in accepted if not own[name]}
    return {("judge", "model"): model} | {k: v for k, v in keys.items() if k not in needless}


@dataclass
class _HoldoutGrader:
    """Grades labelled items, from the ledger where it can. All of its judges share one budget."""

    project: Project
    observer: Observer
    usage: Usage = field(default_factory=Usage)
    warnings: dict[str, list[str]] = field(default_factory=dict)  # by the judge's raw id
    # So that a failed request is not sent again for another mapping of the same judge.
    _known: dict[tuple[str, Labelled], list[tuple[Item, LabelledGrade]]] = field(
        default_factory=dict
    )

    def grades(
        self, project: Project, version: RubricVersion, labelled: Labelled
    ) -> list[LabelledGrade]:
        return [
            one._replace(grade=version.mapped(one.grade)) if one.grade and not one.by_rule else one
            for _, one in self.raw(project, version, labelled)
        ]

    def raw(
        self, project: Project, version: RubricVersion, labelled: Labelled
    ) -> list[tuple[Item, LabelledGrade]]:
        """The judge's own grades. `project` has the config that `version` comes from."""
        key = version.raw_id, labelled
        if key not in self._known:
            unmapped = version.model_copy(update={"mapping": None, "stale_mapping": False})
            judged = self._judge(project, unmapped, labelled)
            self._known[key] = labelled.graded(rubric_of(version), judged)
        return self._known[key]

    def _judge(self, project: Project, version: RubricVersion, labelled: Labelled) -> list[Judged]:
        """The scores must pass the same suite as a run's."""
        name, rubric, usage = version.rubric, rubric_of(version), self.usage
        budget = project.config.budget.after(usage.cost or 0, usage.requests)
        project = replace(project, config=project.config.model_copy(update={"budget": budget}))
        # One case may have been labelled with several outputs.
        cases = [replace(case, id=f"{case.id}@{n}") for n, case in enumerate(labelled.cases)]
        judge = JudgeVersion({name: version})
        with (
            runners.publishing(project),
            runners.judging(project, judge, self.observer) as (runner, _),
        ):
            judged = list(grading := asyncio.run(runner.grade(cases)))
        said = [*runner.warnings, *grading.cautions()]
        self.warnings.setdefault(version.raw_id, []).extend(said)
        paid = runner.usage
        usage.requests += paid.requests
        usage.input_tokens += paid.input_tokens
        usage.output_tokens += paid.output_tokens
        usage.cost = None if usage.cost is None or paid.cost is None else usage.cost + paid.cost
        expected = pd.DataFrame(
            [(case.id, name, item.id) for case in cases for item in rubric.items(case)],
            columns=["case_id", "rubric", "item_id"],
        )
        scores = pd.DataFrame(score_rows(judged, judge))
        require(quality.validate_scores(scores, expected, [rubric.spec]))
        return judged
