"""Commands that write to a path of the user's choice."""

import os
import re
import zipfile

import pytest

from relevance_assets.cli import gate
from tests.support.project import case

WRITERS = {
    "report": ("report", "--output"),
    "summary": ("report", "--summary", "--output"),
    "baseline": ("baseline", "export"),
    "junit": ("gate", "--junit"),
    "markdown": ("gate", "--markdown"),
}


@pytest.fixture
def project(workspace):
    workspace.start_with([case("a", 5, 5)])
    return workspace


@pytest.mark.parametrize("command", WRITERS.values(), ids=WRITERS)
def test_another_file_is_left_alone_and_nothing_is_sent(project, command):
    root = project.root
    (root / "page.html").write_text("<!doctype html>\n<title>Mine</title>")
    (root / "unit.xml").write_text('<?xml version="1.0"?>\n<testsuites name="pytest tests"/>')
    (root / "link").symlink_to(root / "relevance.toml")
    with zipfile.ZipFile(root / "photos.zip", "w") as archive:
        archive.writestr("cat.txt", "A cat.")
    project.write([case("a", 4, 4, version="2")])
    sent = project.endpoint.endpoint.stats.copy()
    names = ("page.html", "unit.xml", "link", "photos.zip", "golden.jsonl")
    for path in (root / name for name in (*names, ".relevance/warehouse.duckdb")):
        before = path.read_bytes()
        assert str(path) in project.cli(*command, path, status=2).output
        assert path.read_bytes() == before
    project.cli(*command, root, status=2)
    assert project.endpoint.endpoint.stats == sent


def test_an_empty_file_and_an_earlier_one_are_written_but_none_of_another_kind(project):
    paths = {name: project.root / name for name in WRITERS}

    def write_all():
        for name in ("report", "summary", "baseline"):
            project.cli(*WRITERS[name], paths[name])
        files = "--junit", paths["junit"], "--markdown", paths["markdown"]
        project.cli("gate", *files, status=3)

    for path in paths.values():
        path.touch()
    write_all()
    for path in paths.values():
        path.write_bytes(path.read_bytes() + b"the earlier one")
    project.cli("baseline", "export", paths["report"], status=2)
    project.cli("report", "--output", paths["baseline"], status=2)
    assert all(path.read_bytes().endswith(b"the earlier one") for path in paths.values())
    write_all()
    for path in paths.values():
        assert path.stat().st_size > 100
        assert b"the earlier one" not in path.read_bytes()


@pytest.mark.wording
def test_a_refusal_says_why_the_file_is_left_alone(project):
    path = project.root / "golden.jsonl"
    refused = project.cli("baseline", "export", path, status=2).output
    assert f"{path} exists and is not a baseline export" in refused
    assert "not a report" in project.cli("report", "--output", path, status=2).output
    (path := project.root / "mine.csv").write_text("query\nWhy?\n")
    project.configure(datasets={"mine": {"path": path.name}})
    assert "The dataset mine reads" in project.cli("export", path, status=2).output


def test_a_refused_path_leaves_no_old_pass_in_the_gates_other_file(project):
    (summary := project.root / "gate.md").write_text("## Relevance gate, support: pass\n")
    project.cli("gate", "--junit", project.root / "golden.jsonl", "--markdown", summary, status=2)
    assert summary.read_text() == ""


def test_the_gate_adds_to_githubs_step_summary_and_to_standard_output(project, monkeypatch):
    (summary := project.root / "step_summary").write_text("Built in 3 s.")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))
    shown = project.cli("gate", "--markdown", summary, "--junit", "/dev/stdout", status=3).stdout
    earlier, _, added = summary.read_bytes().partition(b"\n")
    assert earlier == b"Built in 3 s." and re.match(gate.MARKDOWN.start, added)
    assert '<testsuites name="relevance gate"' in shown


def test_scores_go_to_a_pipe_or_an_empty_file(project):
    os.mkfifo(pipe := project.root / "pipe.qrels")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        project.cli("export", pipe)
        assert reader.read() == "a 0 d1 3\n"
    (empty := project.root / "empty.qrels").touch()
    project.cli("export", empty)
    assert empty.read_text() == "a 0 d1 3\n"


def test_scores_never_replace_a_datasets_file(project):
    (path := project.root / "mine.csv").write_text("query\nWhy?\n")
    project.configure(datasets={"absent": {"path": "absent.csv"}, "mine": {"path": "m*.csv"}})
    assert " mine " in project.cli("export", path, "--force", status=2).output
    assert path.read_text() == "query\nWhy?\n"
