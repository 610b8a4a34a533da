"""A project's definitions, put together from each dataset's."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import dagster as dg

from relevance_assets.defs import io_manager, reports
from relevance_assets.defs.assets import assets
from relevance_assets.defs.automation import automation
from relevance_assets.defs.resources import Dataset, run_resource
from relevance_assets.project import outline
from relevance_assets.project.folder import Project

Asset = dg.AssetsDefinition | dg.AssetSpec | dg.SourceAsset | dg.AssetKey | str | Sequence[str]


def build_definitions(
    project: Path | str = ".",
    *,
    deps: Mapping[str, Sequence[Asset]] | None = None,
    cases: Mapping[str, Asset] | None = None,
    key_prefix: str | Sequence[str] | None = None,
    group_name: str | None = None,
    owners: Sequence[str] | None = None,
) -> dg.Definitions:
    """The Dagster definitions of the project in a folder, to load alone or merge with your own.

    Each dataset in its relevance.toml brings assets, checks, jobs, sensors and any schedule.
    By a dataset's name, `deps` has the assets that it runs after, and `cases` an asset whose
    DataFrame is saved as its file. The last three arguments hold for all of our assets.

    >>> export = dg.AssetSpec("support_export")
    >>> ours = build_definitions(".", deps={"sample": [export]})
    >>> dg.Definitions.merge(dg.Definitions([export]), ours).resolve_job_def("sample_evaluate").name
    'sample_evaluate'
    """
    root, deps, cases = Path(project).resolve(), deps or {}, cases or {}
    loaded, mistake = outline.load(root, [*deps, *cases])
    for name in (*deps, *cases):
        loaded.section(name)  # refuses an unknown one
    reports.serve_under_dev(loaded)
    prefix = key_prefix.split("/") if isinstance(key_prefix, str) else key_prefix or ()

    def dataset(name: str) -> Dataset:
        frame = _keys([cases[name]]) if name in cases else []
        if len(frame) > 1:
            raise ValueError(f"cases[{name!r}] has several assets. Give the key of one.")
        return Dataset(
            name,
            loaded,
            lambda: Project.load(root),
            mistake=mistake,
            deps=list(dict.fromkeys(_keys(deps.get(name, ())))),
            cases=next(iter(frame), None),
            key_prefix=list(filter(None, prefix)),
            group_name=group_name,
            owners=[owners] if isinstance(owners, str) else owners or (),
        )

    datasets = map(dataset, loaded.config.datasets)
    return dg.Definitions.merge(dg.Definitions(), *map(of_dataset, datasets))


def standalone(project: Path | str) -> dg.Definitions:
    """With no other definitions to consider, "Materialize all" needs no second process either."""
    defaults = dg.Definitions(executor=dg.in_process_executor)
    return dg.Definitions.merge(build_definitions(project), defaults)


def of_dataset(dataset: Dataset) -> dg.Definitions:
    own = assets(dataset)
    resources = {dataset.resource: run_resource(dataset), io_manager.KEY: io_manager.evaluation_ids}
    shared = dg.Definitions(assets=own, resources=resources)
    return dg.Definitions.merge(shared, automation(dataset, own))


def _keys(given: Any) -> list[dg.AssetKey]:
    """Of one asset, or a list. A text is a key as the UI shows it, with / between its parts."""
    keys = []
    for asset in given if type(given) in (list, tuple, set) else [given]:
        if isinstance(asset, dg.AssetsDefinition):
            keys += sorted(asset.keys)
        elif isinstance(asset, str):
            keys.append(dg.AssetKey.from_user_string(asset))
        else:
            keys.append(dg.AssetDep(asset).asset_key)
    return keys
