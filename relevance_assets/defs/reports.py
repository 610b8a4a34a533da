"""Links from Dagster's UI to the reports. A browser follows no link from a page to a file, so
they lead to the web app, and only where that is served."""

import os

from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.project.address import is_served, last_address
from relevance_assets.project.folder import Project


def serve_under_dev(project: Project) -> None:
    """`dagster dev` and `dg dev` get the web app, on loopback, for as long as they run."""
    if _under_dev():
        from relevance_assets.web.app.server import stand_by

        stand_by(project.root)


def link(project: Project, evaluation: Evaluation, *, seen_in_own_ui: bool = True) -> str | None:
    """`relevance ui` always serves the app, where it last did."""
    is_local = seen_in_own_ui or _under_dev()
    shared = not is_local and is_served(project, shared=True)
    if not (is_local or shared or is_served(project, shared=False)):
        return None
    address = last_address(project, shared=shared)
    return f"{address.url}/reports/{evaluation.dataset}/{evaluation.evaluation_id}.html"


def _under_dev() -> bool:
    return bool(os.environ.get("DAGSTER_IS_DEV_CLI"))
