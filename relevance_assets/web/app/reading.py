"""What every page of results does: read the published copy, wait a little for slow work, answer."""

from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Query, Request, Response
from starlette.exceptions import HTTPException

from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.drift.settings import Settings
from relevance_assets.present.report import gather
from relevance_assets.project.folder import Project
from relevance_assets.warehouse import evaluations
from relevance_assets.warehouse.database import Database
from relevance_assets.web.app import rendering
from relevance_assets.web.app.background import Background
from relevance_assets.web.report import overviews
from relevance_assets.web.report.overviews import Overview

T = TypeVar("T")
PATIENCE = 1.0  # seconds, after which a page says that it is being worked out
CASES_PATIENCE = 3.0  # longer, since these are nearly always ready by then
PageNumber = Annotated[int, Query(ge=1, le=1_000_000)]


class Reader:
    """For one request."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.project: Project = request.app.state.site.project
        self._background: Background = request.app.state.background

    @property
    def dataset(self) -> str | None:
        """The one that the page's frame leads to. It is kept with the request, for its errors."""
        first = next(iter(self.project.config.datasets), None)
        return getattr(self.request.state, "dataset", first)

    @dataset.setter
    def dataset(self, name: str | None) -> None:
        self.request.state.dataset = name

    def open(self) -> AbstractContextManager[Database]:
        return self.project.warehouse.open_published()

    def respond(self, template: str, **shown: Any) -> Response:
        return rendering.respond(template, dataset=self.dataset, **shown)

    def datasets(self, db: Database) -> list[str]:
        return list(dict.fromkeys([*self.project.config.datasets, *evaluations.datasets(db)]))

    def require_dataset(self, db: Database, name: str) -> None:
        if name not in self.datasets(db):
            raise HTTPException(404, f"There is no dataset {name}.")
        self.dataset = name

    def evaluation(self, db: Database, evaluation_id: str) -> Evaluation:
        """The first that is asked for gives the page its dataset."""
        found = evaluations.stored(db, evaluation_id)
        if found is None or found.stage != "complete":
            why = "It may be still running, or was pruned."
            raise HTTPException(404, f"There is no evaluation {evaluation_id}. {why}")
        self.dataset = getattr(self.request.state, "dataset", found.dataset)
        return found

    def kept(self, key: Hashable, work: Callable[[], T], seconds: float | None = None) -> T:
        """`key` must cover all that the result rests on."""
        patience = PATIENCE if seconds is None else seconds
        return self._background.result(key, work, patience, keep=True)

    def when_ready(self, work: Callable[[Database], Response]) -> Response:
        def reading() -> Response:
            with self.open() as db:
                return work(db)

        key = str(self.request.url), self.request.state.visitor
        return self._background.result(key, reading, CASES_PATIENCE, keep=False)

    def overview(self, evaluation: Evaluation, seconds: float | None = None) -> Overview:
        """Never one that is out of date: its verdict on the gate or the judge may not hold."""
        project = self.project
        stamp, found = overviews.stamp(project, evaluation), overviews.stored(project, evaluation)
        if found and found.stamp == stamp:
            return found

        def work() -> Overview:
            with self.open():
                own = overviews.stamp(project, evaluation)  # a run may have published since
                made = Overview.of(gather(project, evaluation.evaluation_id, with_cases=False), own)
            overviews.store(project, evaluation, made)
            return made

        return self.kept(stamp, work, seconds)

    def under_todays_config(self, *compared: Evaluation) -> str:
        """Stands for what a comparison of the reader's choice rests on. No evaluation stores it."""
        config = self.project.config
        return "".join(
            overviews.stamp(self.project, one) + Settings.today(config, one).model_dump_json()
            for one in compared
        )


CurrentReader = Annotated[Reader, Depends(Reader)]
