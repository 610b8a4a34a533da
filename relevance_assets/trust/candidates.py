"""A candidate judge, as changes to relevance.toml: which keys name it, and writing them."""

import copy
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import JsonValue
from tomlkit.exceptions import TOMLKitError

from relevance_assets import config
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.files import replacing
from relevance_assets.domain.versions import RubricVersion
from relevance_assets.engine.version import judge_version
from relevance_assets.project.folder import Project
from relevance_assets.rubrics import Rubric
from relevance_assets.rubrics.files import read_rubric

Key = tuple[str, ...]  # such as ("rubrics", "polite", "model")
Keys = dict[Key, JsonValue]  # None removes a key


@dataclass(frozen=True)
class Candidate:
    """What `promote` was asked to try."""

    model: str | None = None
    prompts: Sequence[Path] = ()
    examples: Path | None = None
    rubric: str | None = None  # the only one that may change
    fit: bool = False

    @property
    def names_a_judge(self) -> bool:
        return bool(self.model or self.prompts or self.examples)

    def keys(self, project: Project, rubrics: Mapping[str, Rubric]) -> dict[str, Keys]:
        """For each of the rubrics that it may change, the keys that do so, before any fitting."""
        if not self.names_a_judge and not self.fit:
            raise RelevanceError("Name a candidate with --model, --prompt, --examples or --fit.")
        if self.rubric and self.rubric not in rubrics:
            raise RelevanceError(
                f"No dataset here has the rubric {self.rubric}. Use one of: {', '.join(rubrics)}."
            )
        chosen = [rubric for rubric in rubrics.values() if self.rubric in (None, rubric.name)]
        found: dict[str, Keys] = {rubric.name: {} for rubric in chosen}
        for name, keys in found.items():
            if self.model:
                keys[project.config.key_of(name, "model")] = self.model
        for path in self.prompts:
            rubric, key = _prompt_key(project, path, chosen)
            if key in found[rubric.name]:
                raise RelevanceError(f"{path} is a second {rubric.name} prompt. Try one at a time.")
            found[rubric.name][key] = project.portable(path.resolve())
        if self.examples:
            takers = [one.name for one in chosen if one.examples]
            if not takers:
                raise RelevanceError("--examples is only for the rubric passage.")
            portable = project.portable(self.examples.resolve())
            found[takers[0]][project.config.key_of(takers[0], "examples")] = portable
        return {name: keys for name, keys in found.items() if keys or not self.names_a_judge}


def _prompt_key(project: Project, path: Path, rubrics: Sequence[Rubric]) -> tuple[Rubric, Key]:
    """A rubric file is told by its header and title, and a prompt by its placeholders."""
    text = path.read_bytes().decode("utf-8-sig", errors="replace")
    if text.lstrip().startswith("+++"):
        given = read_rubric("candidate", path)
        own = [rubric for rubric in rubrics if project.config.rubric(rubric.name).file]
        own = own if len(own) == 1 else [rubric for rubric in own if rubric.title == given.title]
        if len(own) != 1:
            raise RelevanceError(
                f"{path} is a rubric file. Say with --rubric which of your own rubrics it replaces."
            )
        if replace(given, name=own[0].name).cut_id != own[0].cut_id:
            raise RelevanceError(
                f"{path} has another unit, other levels or other texts than the rubric "
                f"{own[0].name}, so that rubric's labels can't test it. Change only the wording, "
                "or add it as a new rubric."
            )
        return own[0], ("rubrics", own[0].name, "file")
    takers = [rubric for rubric in rubrics if rubric.takes_prompt]
    if not takers:
        raise RelevanceError(
            f"{path} has no +++ header, so it is a prompt for answer or passage. A rubric of your "
            "own takes a whole rubric file, and the other built-in rubrics keep their prompts."
        )
    listing = [rubric for rubric in takers if f"[{rubric.unit.placeholder}]" in text]
    rubric = (listing or [one for one in takers if not one.unit.placeholder] or takers)[0]
    return rubric, project.config.key_of(rubric.name, "prompt")


def edited(project: Project, keys: Keys) -> Project:
    """The project as if these keys were written."""
    sections = project.config.model_dump(include={"judge", "rubrics"}, exclude_unset=True)
    read = config.Config.model_validate(_with_keys(sections, keys))
    update = {"judge": read.judge, "rubrics": read.rubrics}
    return replace(project, config=project.config.model_copy(update=update))


def version_of(project: Project, rubric: str, *, weights: bool = True) -> RubricVersion:
    return judge_version(project.config, project.root, [rubric], weights=weights)[rubric]


def write(project: Project, keys: Keys) -> None:
    """Comments and layout stay. The file is swapped in whole, so that no reader sees half of it."""
    path, now = project.root / config.FILE_NAME, config.load(project.root)
    if (now.judge, now.rubrics) != (project.config.judge, project.config.rubrics):
        raise RelevanceError(f"The judge in {path} changed during the comparison. Promote again.")
    text = path.read_bytes().decode("utf-8-sig") if path.exists() else ""
    try:
        document = tomlkit.parse(text)
        for key, value in keys.items():
            _set_in_document(document, key, value)
        written = tomlkit.dumps(document)
        intact = tomllib.loads(written) == _with_keys(tomllib.loads(text), keys)
    except (TOMLKitError, ValueError):
        intact = False
    if not intact:
        raise RelevanceError(
            f"The candidate passed, but {path} is laid out in a way that can't be edited safely. "
            f"Make these changes by hand: {'; '.join(as_line(*one) for one in keys.items())}"
        )
    with replacing(path) as draft:
        draft.write_bytes(written.encode())


def as_line(key: Key, value: JsonValue) -> str:
    """As a person would look it up in the file."""
    change = "is removed" if value is None else f"= {_toml(value).as_string()}"
    return f"[{'.'.join(key[:-1])}] {key[-1]} {change}"


def _with_keys(sections: dict[str, Any], keys: Keys) -> dict[str, Any]:
    changed = copy.deepcopy(sections)
    for (*path, name), value in keys.items():
        table = changed
        for part in path:
            table = table.setdefault(part, {})
        table.pop(name, None)
        table |= {} if value is None else {name: value}
    return changed


def _set_in_document(table: Any, key: Key, value: JsonValue) -> None:
    name, *rest = key
    if rest:
        if name not in table:
            inline = isinstance(table, tomlkit.items.InlineTable)
            table[name] = tomlkit.inline_table() if inline else tomlkit.table(len(rest) > 1)
        _set_in_document(table[name], tuple(rest), value)
    elif value is None:
        table.pop(name, None)
    else:
        table[name] = _toml(value)


def _toml(value: Any) -> Any:
    if not isinstance(value, dict):
        return tomlkit.item(value)
    table = tomlkit.inline_table()
    table.update(value)
    return table
