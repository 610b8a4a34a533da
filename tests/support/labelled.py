"""Labelled cases for the scripted endpoint."""

from relevance_assets.rubrics.files import EXAMPLE
from relevance_assets.trust.calibration import trust
from tests.support.project import NAMES, case


def answers(grades, labels, **more):
    """A case for each grade, with an answer alone. A label may be None."""
    return [
        case(f"q{number}", grade, answer_label=label, **more)
        for number, (grade, label) in enumerate(zip(grades, labels, strict=True))
    ]


def with_labels(found, *labels):
    for passage, label in zip(found["passages"], labels, strict=True):
        passage["label"] = label
    return found


def with_politeness(workspace, *others):
    """Gives the dataset a pass/fail rubric of the user's own."""
    (workspace.root / "polite.md").write_text(EXAMPLE)
    workspace.configure(
        rubrics={"polite": {"file": "polite.md"}}, support={"rubrics": [*others, "polite"]}
    )


def polite(name, mark, label, **more):
    found = {"id": name, "query": f"About {name}?", "answer": f"{name} [[polite {mark}]]"}
    return found | {"labels": {"polite": label}} | more


def calibrated(workspace, cases, **options):
    """Only the steps that calibration needs. Returns each rubric's report."""
    if cases is not None:
        workspace.write(cases)
    graded = NAMES[: NAMES.index("validated_scores") + 1]
    evaluation = workspace.steps(*graded, "calibration_reports", **options)
    with workspace.project.warehouse.open() as db:
        return trust(db, evaluation)


def stored(workspace, query, **values):
    """From the warehouse itself, so it need not have been published."""
    with workspace.project.warehouse.open() as db:
        return db.execute(query, **values).fetchall()
