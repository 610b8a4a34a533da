"""A report that may leave the team: its figures, with no customer's text and no local path."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any

from relevance_assets.present import wording
from relevance_assets.present.fixes import Fix
from relevance_assets.present.page import Page
from relevance_assets.present.summary import Summary
from relevance_assets.present.wording import IN_FULL

_PATH = re.compile(r"(^|:)([/~.]|\\)|\\|/.*/|/.*\.gguf$")  # unlike a hub's "owner/model"


def without_texts(summary: Summary) -> Summary:
    """Rewords whatever may quote a case, its id, a tag, a file or an endpoint's reply."""
    evaluation, drift = summary.evaluation, summary.drift
    warned = f"The run gave {wording.count(len(evaluation.warnings), 'warning')}. {IN_FULL}"
    if drift:
        drift = replace(
            drift, losses=[one.without_texts() for one in drift.losses], cases=[], tags=[]
        )
    alerts = [
        replace(one, subject="", message=f"An alert of the kind {one.kind} stands. {IN_FULL}")
        for one in {one.kind: one for one in summary.other_alerts}.values()
    ]
    return replace(
        summary,
        evaluation=replace(evaluation, meta={}, warnings=[warned] if evaluation.warnings else []),
        failures=[replace(one, details=[(IN_FULL, one.items)]) for one in summary.failures],
        worst=[],
        newly_failing=[],
        fixed=[],
        alerts=alerts,
        drift=drift,
        fixes=replace(summary.fixes, all=[_fix(one) for one in summary.fixes.all]),
    )


def figures_only(page: Page, models: Iterable[str]) -> Page:
    """For a page made from `without_texts`. A model that is named by a path keeps its last part."""
    page = replace(
        page,
        gate=[],
        gate_reasons=[],
        tags=[],
        tags_left_out=0,
        agreements=[replace(one, verdict="") for one in page.agreements],
        cases=None,
    )
    paths = sorted((model for model in models if _PATH.search(model)), key=len, reverse=True)
    short = {path: re.split(r"[/\\]", path.rstrip("/\\"))[-1] for path in paths}
    renamed: Page = _renamed(page, short)
    return renamed


def _fix(fix: Fix) -> Fix:
    if fix.value is not None:
        problem = f"One kind of question fails more than the rest. {IN_FULL}"
        fix = replace(fix, problem=problem, action="")
    return replace(fix, fault=None, examples=[], passages=[], tag=None, value=None, filter=None)


def _renamed(value: Any, names: Mapping[str, str]) -> Any:
    if isinstance(value, str):
        for old, new in names.items():
            value = value.replace(old, new)
        return value
    if is_dataclass(value) and not isinstance(value, type):
        own = (field.name for field in fields(value) if field.init)
        return replace(value, **{name: _renamed(getattr(value, name), names) for name in own})
    if isinstance(value, list | tuple):
        return type(value)(_renamed(one, names) for one in value)
    if isinstance(value, dict):
        return {key: _renamed(one, names) for key, one in value.items()}
    return value
