"""What Dagster's UI shows of a table: its columns and their lineage, counts, plots, previews."""

import base64
import re
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

import dagster as dg

from relevance_assets.defs import reports
from relevance_assets.defs.io_manager import EVALUATION_ID
from relevance_assets.defs.resources import EXPERIMENT, MODEL, NAME, Dataset
from relevance_assets.domain.evaluations import Evaluation, EvaluationId
from relevance_assets.domain.keys import digest
from relevance_assets.evaluation.run import Run
from relevance_assets.present.report import verdict
from relevance_assets.present.summary import Summary
from relevance_assets.rubrics import rubric_of
from relevance_assets.rubrics.metrics import Metrics
from relevance_assets.text.plain import listed, one_line
from relevance_assets.warehouse import own_rows, results
from relevance_assets.warehouse.results import Mean
from relevance_assets.warehouse.schema import column_types
from relevance_assets.warehouse.tables import Column, tables

Metadata = dict[str, Any]


def of_table(dataset: Dataset, name: str) -> Metadata:
    columns, types = tables()[name].columns, column_types()[name]
    lineage = {
        column.name: [dg.TableColumnDep(dataset.key(table), c) for table, c in column.sources]
        for column in columns
        if column.sources
    }
    schema = [dg.TableColumn(c.name, types[c.name], _described(c)) for c in columns]
    found: Metadata = {"dagster/table_name": name, "dagster/column_schema": dg.TableSchema(schema)}
    return found | ({"dagster/column_lineage": dg.TableColumnLineage(lineage)} if lineage else {})


def _described(column: Column) -> str:
    """With its sources, since the UI shows column lineage only as raw JSON."""
    sources = listed([f"`{table}.{name}`" for table, name in column.sources])
    return f"{column.description} Comes from {sources}." if sources else column.description


def run_tags(evaluation: Evaluation) -> dict[str, str]:
    tags = {MODEL: ", ".join(dict.fromkeys(evaluation.version.models))}
    if evaluation.name:
        tags[NAME] = evaluation.name
    if evaluation.experiment:
        tags[EXPERIMENT] = "true"
    return tags


def of_rows(run: Run, evaluation: Evaluation, name: str) -> dg.MaterializeResult[EvaluationId]:
    own = evaluation.evaluation_id
    with run.warehouse() as db:
        count, preview = own_rows.preview(db, name, evaluation)
        found: Metadata = {"dagster/row_count": count}
        numbers: Mapping[str, float | None] = {}
        if name in ("judge_scores", "validated_scores", "scores"):
            numbers = {"coverage": evaluation.coverage}
        if name == "scores":
            found["grades"] = _picture(evaluation, results.spread(db, own))
        if name == "case_metrics":
            numbers = _headlines(evaluation, results.means(db, own))
        if name == "drift_reports":
            found["cause"] = evaluation.cause or "no baseline"
            numbers = {
                f"{row.metric} {part}": getattr(row, part)
                for row in results.drift(db, own)
                if row.is_mean_grade
                for part in ("judge_effect", "system_effect")
            }
    if preview:
        found["preview"] = as_table(preview)
    found |= {key: float(value) for key, value in numbers.items() if value is not None}
    return _result(evaluation, found, _data_version(name, evaluation))


def of_report(
    dataset: Dataset, run: Run, summary: Summary, file: Path | None
) -> dg.MaterializeResult[EvaluationId]:
    """Its finding is shown in full, for a UI from which the page can't be reached."""
    evaluation, (finding, statuses) = summary.evaluation, verdict(summary)
    found: Metadata = {}
    if link := reports.link(run.project, evaluation, seen_in_own_ui=not dataset.browsed):
        found["report"] = dg.MetadataValue.url(link)
    rows = [{"question": one.title, "answer": one.answer, "reason": one.reason} for one in statuses]
    found |= {"finding": str(finding), "status": as_table(rows)}
    found["means"] = _headlines(evaluation, summary.means)  # in an object, or they'd be plotted
    return _result(evaluation, found | ({"path": dg.MetadataValue.path(file)} if file else {}))


def as_lines(report: dg.MaterializeResult[EvaluationId]) -> list[str]:
    shown: Metadata = dict(report.metadata or {})
    means = [f"{name} {mean:.2f}" for name, mean in shown["means"].items() if mean is not None]
    place = (shown.get("report") or shown["path"]).value
    return [shown["finding"], f"Means: {listed(means)}", f"Its report: {place}"]


def _result(
    evaluation: Evaluation, shown: Metadata, version: str | None = None
) -> dg.MaterializeResult[EvaluationId]:
    """`version` names the content. The UI marks as stale whatever was built from another."""
    named = {"name": evaluation.name} if evaluation.name else {}
    return dg.MaterializeResult(
        value=evaluation.evaluation_id,
        metadata={EVALUATION_ID: evaluation.evaluation_id, **named, **shown},
        data_version=dg.DataVersion(version or evaluation.evaluation_id),
    )


def _data_version(name: str, made: Evaluation) -> str | None:
    """For the assets whose content can be the same in two evaluations."""
    match name:
        case "golden_dataset" | "passages" | "labels" | "all_labels":
            return made.snapshot_id
        case "judge_version":
            return made.version.id
        case "judge_canary":
            return digest(made.version.id, made.epochs)[:12]
    return None


def _headlines(evaluation: Evaluation, means: Mapping[str, Mean]) -> dict[str, float | None]:
    about = Metrics.of(evaluation.version)
    return {name: mean.mean for name, mean in means.items() if about[name].headline}


def as_table(rows: Sequence[Mapping[str, Any]]) -> dg.MetadataValue[Any]:
    """A table, not Markdown, in which users' text could become a link or an image."""

    def cell(value: Any) -> Any:
        if value is None or isinstance(value, bool | int):
            return value
        if isinstance(value, float):
            return round(value, 4)
        text = re.sub(r"\s+", " ", str(value))
        return text if len(text) <= 300 else f"{text[:299]}…"

    records = [dg.TableRecord({name: cell(value) for name, value in row.items()}) for row in rows]
    schema = dg.TableSchema([dg.TableColumn(name) for name in rows[0]])
    return dg.MetadataValue.table(records, schema)


def _picture(evaluation: Evaluation, spread: Mapping[str, list[int]]) -> dg.MetadataValue[Any]:
    """A bar for each grade. As SVG, it is drawn by the browser of whoever looks at it."""
    lines: list[str] = []
    for name, counts in spread.items():
        lines.append(f'<text font-weight="bold">{escape(name)}</text>')
        for level, count in zip(
            rubric_of(evaluation.version[name]).scale.names, counts, strict=True
        ):
            end = 170 + 220 * count // max(1, *counts)
            lines.append(
                f'<text x="162" text-anchor="end">{escape(one_line(level)[:22])}</text>'
                f'<path d="M170 -4H{end}" stroke="#4c78a8" stroke-width="13"/>'
                f'<text x="{end + 6}">{count:,}</text>'
            )
    rows = (f'<g transform="translate(8 {18 * n})">{line}</g>' for n, line in enumerate(lines, 1))
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="470" height="{18 * len(lines) + 10}" '
        f'font-family="sans-serif" font-size="12" style="background:white">{"".join(rows)}</svg>'
    )
    image = f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
    return dg.MetadataValue.md(f"![How many items got each grade]({image})")
