"""The same definitions for a `dg` project, from a few lines of defs.yaml."""

from dataclasses import dataclass
from typing import Annotated

import dagster as dg

from relevance_assets.defs.build import build_definitions


@dataclass
class RelevanceComponent(dg.Component, dg.Resolvable):
    """Evaluates a RAG system: assets, checks and automation for each dataset in relevance.toml."""

    project: Annotated[
        str,
        dg.Resolver.default(description="The folder of relevance.toml, from the project's root."),
    ] = "."
    deps: Annotated[
        dict[str, list[str]] | None,
        dg.Resolver.default(description="By dataset, the keys of the assets that it runs after."),
    ] = None
    cases: Annotated[
        dict[str, str] | None,
        dg.Resolver.default(description="By dataset, the asset whose DataFrame has its cases."),
    ] = None
    key_prefix: str | None = None
    group_name: str | None = None
    owners: list[str] | None = None

    def build_defs(self, context: dg.ComponentLoadContext) -> dg.Definitions:
        return build_definitions(
            context.project_root / self.project,
            deps=self.deps,
            cases=self.cases,
            key_prefix=self.key_prefix,
            group_name=self.group_name,
            owners=self.owners,
        )
