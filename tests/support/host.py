"""The host project that the guide shows, saved in a folder."""

import runpy
import tomllib

import dagster as dg

from tests.docs.transcript import BLOCK, ROOT

PAGE = ROOT / "docs" / "your-dagster-project.md"
FILES = {file: text for _, file, text in BLOCK.findall(PAGE.read_text(encoding="utf-8")) if file}


def save(workspace):
    """With the scripted endpoint as its judge."""
    workspace.configure(datasets=tomllib.loads(FILES["relevance.toml"])["datasets"])
    (workspace.root / "definitions.py").write_text(FILES["definitions.py"])


def definitions(root):
    """Dagster refuses a file that names more than one."""
    names = runpy.run_path(f"{root}/definitions.py")
    (found,) = (one for one in names.values() if isinstance(one, dg.Definitions))
    return found


def whole_graph(root, edition):
    """Dagster loads it anew for each `edition`."""
    job = dg.Definitions(jobs=[dg.define_asset_job("everything")])
    return dg.Definitions.merge(definitions(root), job).resolve_job_def("everything")
