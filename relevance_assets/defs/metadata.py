"""What Dagster's UI shows of a table: its columns and their lineage, counts, plots, previews."""

import base64
import re
from collections.abc import Mapping, Sequence
from typing import Any

import dagster as dg

from relevance_assets.defs.io_manager import EVALUATION_ID
from relevance_assets.defs.resources import DATASET, EXPERIMENT, MODEL, NAME, Dataset
from relevance_assets.domain.evaluations import Evaluation, EvaluationId
from relevance_assets.evaluation.run import Run
from relevance_assets.present.alerts import standing_at
from relevance_assets.present.gate import gate_of
from relevance_assets.quality import Check
from relevance_assets.quality.failures import describe
from relevance_assets.rubrics import rubric_of
from relevance_assets.rubrics.metrics import Metrics
from relevance_assets.text.plain import listed, prose
from relevance_assets.warehouse import findings, results
from relevance_assets.warehouse.schema import column_types
from relevance_assets.warehouse.tables import Column, tables

Metadata = dict[str, Any]
PROBLEMS = "problems"


def of_table(dataset: Dataset, name: str) -> Metadata:
    if not dataset.browsed:
        return {}  # the columns' types take most of a second to work out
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
    tags = {DATASET: evaluation.dataset, MODEL: ", ".join(dict.fromkeys(evaluation.version.models))}
    if evaluation.name:
        tags[NAME] = evaluation.name
    if evaluation.experiment:
        tags[EXPERIMENT] = "true"
    return tags


def materialized(
    run: Run,
    evaluation: Evaluation,
    table: str,
    version: str | None = None,
    checks: Sequence[dg.AssetCheckResult] = (),
) -> dg.MaterializeResult[EvaluationId]:
    return result(evaluation, _of_rows(run, evaluation, table), version, checks)


def result(
    evaluation: Evaluation,
    shown: Metadata,
    version: str | None = None,
    checks: Sequence[dg.AssetCheckResult] = (),
) -> dg.MaterializeResult[EvaluationId]:
    """`version` names the content. The UI marks as stale whatever was built from another."""
    named = {"name": evaluation.name} if evaluation.name else {}
    return dg.MaterializeResult(
        value=evaluation.evaluation_id,
        metadata={EVALUATION_ID: evaluation.evaluation_id, **named, **shown},
        data_version=dg.DataVersion(version or evaluation.evaluation_id),
        check_results=checks,
    )


def _of_rows(run: Run, evaluation: Evaluation, name: str) -> Metadata:
    """Numbers from an experiment are left out: the plots would join them to the real ones."""
    own = evaluation.evaluation_id
    with run.project.warehouse.open() as db:
        count, preview = results.preview(db, tables()[name], evaluation)
        found: Metadata = {"dagster/row_count": count}
        numbers: dict[str, float | None] = {}
        if name in ("judge_scores", "validated_scores"):
            numbers = {"coverage": evaluation.coverage}
        if name == "validated_scores":
            found["grades"] = _picture(evaluation, results.spread(db, own))
        if name == "case_metrics":
            means = results.means(db, own).items()
            numbers = {
                key: mean.mean
                for key, mean in means
                if Metrics.of(evaluation.version)[key].headline
            }
        if name == "drift_reports":
            found["cause"] = evaluation.cause or "no baseline"
            numbers = {
                f"{row.metric} {part}": getattr(row, part)
                for row in results.drift(db, own)
                if row.is_mean_grade
                for part in ("judge_effect", "system_effect")
            }
    if preview:
        found["preview"] = _table(preview)
    known = {key: float(value) for key, value in numbers.items() if value is not None}
    # Dagster plots numbers over time, but not those inside an object.
    if evaluation.experiment or evaluation.gated:
        return found | {"experiment" if evaluation.experiment else "candidate": known}
    return found | known


def of_checks(checks: Sequence[Check]) -> dg.AssetCheckResult:
    failed = [describe(check) for check in checks if not check.passed]
    rows = [
        {"passed": check.passed, "suite": check.suite, "expectation": check.description}
        | {"failing rows": ", ".join(check.failing_rows) or check.detail or ""}
        for check in sorted(checks, key=lambda check: check.passed)
    ]
    fine = f"All {len(checks)} expectations hold."
    return of_problems(failed, fine, failed=len(failed), expectations=_table(rows))


def of_alerts(run: Run, evaluation: Evaluation) -> dg.AssetCheckResult:
    with run.warehouse() as db:
        alerts = [alert.message for alert in standing_at(db, evaluation)]
    return of_problems(alerts, "No alert stands.", alerts=len(alerts))


def of_gate(run: Run, evaluation: Evaluation) -> dg.AssetCheckResult:
    """An error where the gate fails, and a warning where it can't tell."""
    with run.warehouse() as db:
        gate = gate_of(db, evaluation, findings.load(db, evaluation.evaluation_id))
    # A first run, or one whose judge no gate has tested yet, shows nothing wrong with the system.
    excused = () if gate.was_run else ("baseline", "calibration", "nothing_to_test", "sample")
    problems = [one.reason for one in gate.deciding if one.kind not in excused]
    fine = f"The gate passes. {gate.assurance}".rstrip()
    if gate.outcome != "pass":
        fine = f"No loss was found, but the gate can't pass yet. {gate.reasons[0]}"
    found = of_problems(problems, prose(fine), outcome=gate.outcome)
    is_error = gate.outcome == "fail"
    return found._replace(severity=dg.AssetCheckSeverity("ERROR" if is_error else "WARN"))


def of_problems(problems: Sequence[str], fine: str, **more: Any) -> dg.AssetCheckResult:
    """The UI reads a check's description as Markdown, and problems quote users' ids and names."""
    return dg.AssetCheckResult(
        passed=not problems,
        description="\n\n".join(map(prose, problems)) or fine,
        metadata=more | ({PROBLEMS: "\n".join(problems)} if problems else {}),
    )


def _table(rows: Sequence[Mapping[str, Any]]) -> dg.MetadataValue[Any]:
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
