"""What Dagster's UI shows of a table: its columns and their lineage, counts, plots, previews."""

import base64
import re
from collections.abc import Mapping, Sequence
from typing import Any

import dagster as dg

from relevance_assets.defs import reports
from relevance_assets.defs.io_manager import EVALUATION_ID
from relevance_assets.defs.resources import EXPERIMENT, MODEL, NAME, Dataset
from relevance_assets.domain.evaluations import Evaluation, EvaluationId
from relevance_assets.domain.keys import digest
from relevance_assets.evaluation.run import Run
from relevance_assets.project.reports import report_path
from relevance_assets.rubrics import rubric_of
from relevance_assets.rubrics.metrics import Metrics
from relevance_assets.text.plain import listed
from relevance_assets.warehouse import own_rows, results
from relevance_assets.warehouse.database import Database
from relevance_assets.warehouse.schema import column_types
from relevance_assets.warehouse.tables import Column, tables
from relevance_assets.web.report import overviews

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
            numbers = _means(db, evaluation)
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
    dataset: Dataset, run: Run, evaluation: Evaluation
) -> dg.MaterializeResult[EvaluationId]:
    """Its finding is shown in full, for a UI from which the page can't be reached."""
    path, found = report_path(run.project, evaluation), Metadata()
    if link := reports.link(run.project, path, seen_in_own_ui=not dataset.browsed):
        found["report"] = dg.MetadataValue.url(link)
    if overview := overviews.stored(run.project, evaluation):
        found["finding"] = str(overview.headline)
        rows = [
            {"question": one.title, "answer": one.answer, "reason": one.reason}
            for one in overview.statuses
        ]
        found["status"] = as_table(rows)
    with run.warehouse() as db:
        found["means"] = _means(db, evaluation)  # in an object, so that they are not plotted twice
    return _result(evaluation, found | {"path": dg.MetadataValue.path(path)})


def as_lines(report: dg.MaterializeResult[EvaluationId]) -> list[str]:
    shown: Metadata = dict(report.metadata or {})
    means = [f"{name} {mean:.2f}" for name, mean in shown["means"].items() if mean is not None]
    place = (shown.get("report") or shown["path"]).value
    return [shown.get("finding", ""), f"Means: {listed(means)}", f"Its report: {place}"]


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


def _means(db: Database, evaluation: Evaluation) -> dict[str, float | None]:
    about, means = Metrics.of(evaluation.version), results.means(db, evaluation.evaluation_id)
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
    import vl_convert

    values = [
        {"rubric": name, "grade": level, "items": count}
        for name, counts in spread.items()
        for level, count in zip(
            rubric_of(evaluation.version[name]).scale.names, counts, strict=True
        )
    ]
    chart = {
        "data": {"values": values},
        "mark": "bar",
        "width": 160,
        "height": 110,
        "encoding": {
            "column": {"field": "rubric", "title": None},
            "x": {"field": "grade", "type": "ordinal", "sort": None},
            "y": {"field": "items", "type": "quantitative"},
        },
        "resolve": {"scale": {"x": "independent", "y": "independent"}},
    }
    image = base64.b64encode(vl_convert.vegalite_to_png(chart)).decode()
    return dg.MetadataValue.md(f"![How many items got each grade](data:image/png;base64,{image})")
