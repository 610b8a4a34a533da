"""Checks that the config's names of rubrics and metrics mean something. It reads no rubric's file,
so that old results can be shown after one is gone."""

import difflib
from collections.abc import Iterator, Sequence
from pathlib import Path

from relevance_assets.config import Config
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.rubrics import BUILT_IN
from relevance_assets.rubrics.metrics import Metrics


def check_names(config: Config, path: Path) -> None:
    built_in = Metrics()
    for name, own in config.rubrics.items():
        where = f"{path}, rubrics.{name}"
        if own.file and (name in BUILT_IN or name in built_in):
            raise RelevanceError(f"{where}: {name} is built in. Give your own rubric another name.")
        if not own.file and name not in BUILT_IN:
            raise RelevanceError(f'{where}: name its file, as in file = "rubrics/{name}.md".')
        if own.scores != "1-5" and not config.rubric(name).prompt:
            raise RelevanceError(
                f"{where}.scores: it is only for a prompt of your own under [judge]."
            )
    for name, dataset in config.datasets.items():
        if dataset.rubrics:
            check_choice(config, dataset.rubrics, f"{path}, datasets.{name}.rubrics")
    for where, name in _metric_names(config):
        if name not in built_in and not (name in config.rubrics and config.rubrics[name].file):
            own_names = [own for own, rubric in config.rubrics.items() if rubric.file]
            raise RelevanceError(f"{path}, {where}: {built_in.unknown(name, own_names)}")


def check_choice(config: Config, names: Sequence[str], where: str) -> None:
    known = list(dict.fromkeys([*BUILT_IN, *config.rubrics]))
    if isinstance(names, str) or not names:
        raise RelevanceError(f"{where}: give a list of one or more of: {', '.join(known)}.")
    for name in (name for name in names if name not in known):
        close = difflib.get_close_matches(str(name).lower(), known, n=1)
        hint = f"Did you mean {close[0]}?" if close else f"Use any of: {', '.join(known)}."
        raise RelevanceError(
            f"{where}: there is no rubric {name}. {hint} One of your own needs [rubrics.NAME]."
        )


def _metric_names(config: Config) -> Iterator[tuple[str, str]]:
    gates = {f"datasets.{name}.gate": dataset.gate for name, dataset in config.datasets.items()}
    for section, gate in {"gate": config.gate, **gates}.items():
        for key in ("metrics", "margins", "min", "max"):
            yield from ((f"{section}.{key}", name) for name in getattr(gate, key, None) or ())
    yield from (("alerts.lower_is_better", name) for name in config.alerts.lower_is_better)
