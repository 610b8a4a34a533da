"""The steps of `relevance generate`: read the documents, then ask, check and write."""

import os
from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

from relevance_assets.config import FILE_NAME
from relevance_assets.config.judge import EMBEDDED
from relevance_assets.domain.calls import Usage
from relevance_assets.domain.cases import Case
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.suggested import SUGGESTED_MODEL
from relevance_assets.generation import output
from relevance_assets.generation.corpus import Corpus
from relevance_assets.generation.drafts import Drop
from relevance_assets.generation.model import Model, Unpaid
from relevance_assets.generation.waves import Waves
from relevance_assets.project.folder import Project
from relevance_assets.project.locks import lock_models
from relevance_assets.project.observer import Observer
from relevance_assets.project.runners import publishing
from relevance_assets.rubrics import BUILT_IN
from relevance_assets.web.report.files import REPORT


@dataclass(frozen=True)
class Generated:
    cases: list[Case]
    tried: int  # passages
    dropped: Counter[Drop]
    failures: Counter[str]
    usage: Usage  # in a dry run, what is still to pay if no further question is dropped
    at_most: Usage  # in a dry run, if every passage allowed is tried
    warnings: list[str]


def model_of(project: Project, named: str | None) -> str:
    if (model := named or project.config.judge.model) == EMBEDDED:
        raise RelevanceError(
            "Writing questions takes a language model, and the embedded judge is none.\n"
            f"A hosted one: set OPENAI_API_KEY, and add --model {SUGGESTED_MODEL}\n"
            f"A local one: add to {FILE_NAME}\n"
            "  [judge]\n"
            '  base_url = "http://127.0.0.1:11434/v1"  # Ollama. For llama-server, port 8080\n'
            'and add --model with its name. To have it judge too, name it there: model = "NAME"'
        )
    return model


def own_files(project: Project) -> Callable[[Path], bool]:
    """Tells the project's prompts, rubrics, datasets and reports, which are no documents."""
    config = project.config
    rubrics = map(config.rubric, [*BUILT_IN, *config.rubrics])
    named = [path for one in rubrics for path in (one.file, one.prompt, one.examples) if path]
    named += [dataset.path for dataset in config.datasets.values()]
    paths = {os.path.realpath(project.root / os.path.expanduser(path)) for path in named}  # noqa: PTH111

    def is_ours(path: Path) -> bool:
        with suppress(OSError):  # reading it will say what is wrong
            return os.path.realpath(path) in paths or (
                path.suffix == ".html" and REPORT.is_at(path)
            )
        return False

    return is_ours


def generate(
    project: Project,
    corpus: Corpus,
    model_name: str,
    wanted: int,
    path: Path,
    observer: Observer,
    *,
    dry_run: bool = False,
) -> Generated:
    """If no question has evidence, it has no cases and writes nothing."""
    with (
        nullcontext() if dry_run else publishing(project),
        lock_models(project, [] if dry_run else [model_name], observer),
        project.ledger() as ledger,
    ):
        model = Model(project, ledger, model_name, observer, dry_run)
        waves = Waves(corpus, model, wanted)
        try:
            waves.run((lambda done, total: None) if dry_run else observer.progress)
            usage = at_most = model.runner.usage
        except Unpaid:
            usage, at_most = waves.estimate()
        cases = waves.cases if waves.works else []
        if cases and not dry_run:
            output.write(path, cases, ledger)
        warnings = model.runner.warnings
    return Generated(cases, waves.tried, waves.dropped, waves.failures, usage, at_most, warnings)
