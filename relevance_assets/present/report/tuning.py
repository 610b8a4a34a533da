"""Advice on the retriever's top-k and cut-off, from the grades that an evaluation has."""

from dataclasses import asdict
from decimal import Decimal

from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.present import wording
from relevance_assets.present.page import Tuning
from relevance_assets.project.folder import Project
from relevance_assets.stats.tuning import (
    KEEP,
    KEEP_HITS,
    MIN_RELEVANT,
    Curve,
    Point,
    cutoff_curve,
    top_k_curve,
)
from relevance_assets.warehouse import report_queries


def advise(project: Project, evaluation: Evaluation) -> list[Tuning]:
    """Holdout cases have no say, so that they can test the advice."""
    with project.warehouse.open() as db:
        passages = report_queries.tunable_passages(db, evaluation)
        held_out = report_queries.held_out(db, evaluation.snapshot_id)
    curves = ((top_k_curve(passages), True), (cutoff_curve(passages), False))
    return [_tuning(curve, held_out, is_k=is_k) for curve, is_k in curves if curve]


def _tuning(curve: Curve, held_out: int, *, is_k: bool) -> Tuning:
    best = curve.recommended
    score = "Lowest retriever score kept" if curve.keeps_higher else "Greatest distance kept"
    left_out = [
        wording.count(number, noun) + why
        for number, noun, why in (
            (held_out, "holdout case", ""),
            (curve.failed, "passage", " without a grade"),
            (curve.left_out, "passage", " without a score"),
        )
        if number
    ]
    note = f"Left out: {wording.listed(left_out)}." if left_out else ""
    setting = "smallest top-k" if is_k else "strictest cut-off"
    rule = (
        f"The {setting} that keeps {KEEP:.0%} of the relevant passages retrieved, and one for "
        f"{KEEP_HITS:.0%} of the cases that had any."
    )
    return Tuning(
        title="Top-k" if is_k else "Cut-off",
        axis="Passages kept for each query (k)" if is_k else score,
        advice=_advice(curve, best, is_k) if best else _why_no_advice(curve),
        note=f"{rule} {note}".strip() if best else note,
        points=[asdict(point) for point in curve.points],
        recommended=best.value if best else None,
        whole=is_k,
    )


def _why_no_advice(curve: Curve) -> str:
    if curve.relevant < MIN_RELEVANT:
        return f"No advice: it takes {MIN_RELEVANT} relevant passages, not {curve.relevant}."
    return (
        "No advice: neither the passages' order nor their grades show whether a higher retriever "
        "score is better or worse."
    )


def _advice(curve: Curve, best: Point, is_k: bool) -> str:
    if best == curve.points[-1]:
        if is_k:
            return f"Keep k at {best.value:.0f}, or try more: the last rank is still of use."
        return "Set no cut-off: any would lose too many relevant passages."
    value = f"{Decimal(repr(best.value)).normalize():f}"
    side = "scores under" if curve.keeps_higher else "distances over"
    kept, removed = (
        best.relevant_kept or 0,
        1 - (1 if best.noise_let_in is None else best.noise_let_in),
    )
    effects = f"keeps {wording.percent(kept)} of the relevant passages"
    if best.noise_let_in is not None:
        effects += f" and removes {wording.percent(removed)} of the noise"
        # Dropping passages at random would remove as much of the noise as of the rest.
        if removed - (1 - kept) <= 1 - KEEP:
            setting = f"k = {best.value:.0f}" if is_k else f"dropping {side} {value}"
            return f"There is little to gain: {setting} {effects}."
    setting = f"Use k = {best.value:.0f}" if is_k else f"Drop {side} {value}"
    before = curve.points[-1].passages_per_case
    size = f"{best.passages_per_case:.1f} passages per case instead of {before:.1f}"
    lost = 1 - (best.hits_kept or 0)
    advice = f"{setting}: that {effects}, with {size}."
    if lost > 0:
        advice += f" Of the cases with a relevant passage, {wording.share(lost)} would have none."
    return advice
