"""Adding cases to a golden dataset's file. Lines are only ever appended."""

import json
import shutil
import tempfile
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from relevance_assets.config.datasets import DatasetConfig
from relevance_assets.domain import keys, marks
from relevance_assets.domain.cases import Case
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.sources import datasets, records
from relevance_assets.sources.cases import query_id
from relevance_assets.sources.payloads import messages
from relevance_assets.sources.values import numbered

SUFFIXES = (".jsonl", ".ndjson")


def add(
    chosen: Sequence[Case], path: Path, config: DatasetConfig, tags: Collection[str] = ()
) -> dict[str, Case]:
    """Returns the cases whose question the file did not have, as added, by the ids they came with.

    A golden file is kept and shared, and any id or tag of traffic may name a person or a request.
    So ids are made anew from the questions, and only the named `tags` are copied.
    """
    if path.suffix.lower() not in SUFFIXES:
        raise RelevanceError(
            f"Cases can be added only to a .jsonl file, which {path} is not. Name a new one, or "
            f"convert it first: relevance convert {path.name} > golden.jsonl"
        )
    text = path.read_bytes() if path.exists() else b""
    if text and datasets.holds_traces(path, config):
        raise RelevanceError(f"{path} holds traces. Name a file of cases, or a new file.")
    before = _read(path, config) if text.strip() else []
    asked, ids = {_question(case) for case in before}, {case.id for case in before}
    added: dict[str, Case] = {}
    conversations: dict[str, str] = {}
    for case in chosen:
        conversation = case.conversation_id and conversations.setdefault(
            case.conversation_id, _conversation_id(case)
        )
        if _question(case) not in asked:
            asked.add(_question(case))
            repeats: dict[str, int] = {}
            while (id_ := numbered(query_id(case.query, case.history), repeats)) in ids:
                pass
            ids.add(id_)
            kept = {name: tag for name, tag in case.tags.items() if name in tags}
            if marks.is_marked(case.tags):
                kept[marks.MUST_PASS] = "true"
            added[case.id] = replace(
                _without_judgments(case),
                id=id_,
                conversation_id=conversation,
                trace_id=None,
                time=None,
                tags=kept,
            )
    if not added:
        return {}
    new = list(added.values())
    lines = "".join(json.dumps(records.to_record(c), ensure_ascii=False) + "\n" for c in new)
    if text and not text.endswith(b"\n"):
        lines = "\n" + lines
    data = lines.encode()
    if before:
        _check(path, data, config, before, new)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(data)
    return added


def _read(path: Path, config: DatasetConfig) -> list[Case]:
    whole = config.model_copy(update={"path": path.resolve(), "sample": None})
    return list(datasets.read(whole, path.parent).cases)


def _question(case: Case) -> str:
    """Capitals and spacing make no new question, but what the user asked before it does."""
    earlier = [turn._replace(content=turn.content.casefold()) for turn in case.history]
    return query_id(case.query.casefold(), earlier)


def _conversation_id(case: Case) -> str:
    """From its opening question, so that turns which are added later join it."""
    asked = (turn.content for turn in case.history if turn.role == messages.USER)
    return keys.conversation_id(next(asked, case.query))


def _without_judgments(case: Case) -> Case:
    """Labels stay behind, since the other dataset may credit its own to people."""
    bare = replace(case, answer_label=None, labels=(), signals={}, missing=None)
    if case.missing:  # with passages alone, it would never be expected to have an answer
        return replace(bare, answer=None, passages=None)
    unlabelled = case.passages and tuple(replace(p, label=None, labels=()) for p in case.passages)
    return replace(bare, passages=unlabelled)


def _check(
    path: Path, data: bytes, config: DatasetConfig, before: list[Case], added: list[Case]
) -> None:
    """On a copy: a file with another tool's column names would be misread with ours among them."""
    with tempfile.TemporaryDirectory() as folder:
        trial = Path(shutil.copyfile(path, Path(folder, path.name)))
        with trial.open("ab") as file:
            file.write(data)
        try:
            after = _read(trial, config)
        except RelevanceError:
            after = []
    new = [replace(case, tags={}) for case in after[len(before) :]]  # some ids are tags too
    if after[: len(before)] != before or new != [replace(case, tags={}) for case in added]:
        raise RelevanceError(
            f"Nothing was added: {path} names its fields in another way than the new lines would. "
            f"Convert it first: relevance convert {path.name} > converted.jsonl"
        )
