"""A user's rubric: one Markdown file, with a TOML header between two lines of `+++`."""

import difflib
import re
import tomllib
from itertools import pairwise
from pathlib import Path
from typing import Any

from relevance_assets.config.rubrics import RubricConfig
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.scales import Scale, as_number
from relevance_assets.rubrics import BUILT_IN, placeholders
from relevance_assets.rubrics.replies import NO_CLAIM
from relevance_assets.rubrics.rubric import Rubric
from relevance_assets.rubrics.units import CASE, PASSAGE, UNITS, Unit

MOST_LEVELS = 11  # as on a scale of 0 to 10
MOST_BYTES = 200_000
EXAMPLE = """\
+++
title = "Politeness"
unit = "case"  # what gets a grade: case, passage, answer_sentence or gold_sentence
# The levels, worst first. Named levels are worth 0 to 1; levels named by numbers are worth those.
scale = { fail = "Rude, curt or blaming.", pass = "Courteous throughout." }
+++
Is the answer polite? Judge its tone alone, not whether it is right.

[SCALE]

Query: [QUERY]
Answer: [ANSWER]
"""
_KEYS = ("title", "unit", "scale", "needs")
_FIELDS = ("answer", "gold_answer", "passages")
_HEADER = re.compile(r"\s*\+\+\+[ \t]*\n(.*?)^\+\+\+[ \t]*$", re.DOTALL | re.MULTILINE)
_SCALE_ADVICE = 'Give each level and its meaning, worst first: { fail = "Rude.", pass = "Polite." }'


def read_text(path: Path, setting: str) -> str:
    """A prompt, rubric or examples file, which the config names under `setting`."""
    try:
        if path.stat().st_size > MOST_BYTES:
            raise RelevanceError(f"{path} is over {MOST_BYTES:,} bytes, too long for a prompt.")
        return path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        reason = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise RelevanceError(
            f"{path} can't be read: {reason}. Mend it, or its path under [{setting}]."
        ) from None


def load_rubric(name: str, config: RubricConfig, root: Path) -> Rubric:
    return read_rubric(name, root / config.file.expanduser()) if config.file else BUILT_IN[name]


def read_rubric(name: str, path: Path) -> Rubric:
    text = read_text(path, f"rubrics.{name}")
    found = _HEADER.match(text)
    if not found:
        raise RelevanceError(
            f"{path} has no header. Start it with title, unit and scale between two lines of +++, "
            "as in the rubrics/polite.md that relevance init writes."
        )
    header = _header(path, "\n" * text.count("\n", 0, found.start(1)) + found[1])
    unit, title = _unit(path, header.get("unit", CASE.name)), header.get("title", name)
    if not isinstance(title, str) or not title.strip() or not title.isprintable():
        raise RelevanceError(f'{path}, title: give one line of text, such as "Politeness".')
    # Blank lines stand in for the header, so that an error's line is the file's.
    prompt = "\n" * text.count("\n", 0, found.end()) + text[found.end() :]
    shows = _shown(path, prompt, unit)
    needs = header.get("needs", sorted(shows - {"query"}))
    if not isinstance(needs, list) or not all(field in _FIELDS for field in needs):
        raise RelevanceError(f"{path}, needs: give a list of any of {', '.join(_FIELDS)}.")
    return Rubric(
        name=name,
        title=title.strip(),
        unit=unit,
        scale=_scale(path, header.get("scale")),
        prompt=prompt.strip(),
        needs=frozenset([*needs, *filter(None, [unit.field])]),
        shows=shows,
    )


def _header(path: Path, text: str) -> dict[str, Any]:
    try:
        header = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise RelevanceError(f"{path}: its header is not valid TOML: {error}") from None
    for key in header.keys() - set(_KEYS):
        close = difflib.get_close_matches(key.lower(), _KEYS, n=1)
        hint = f"Did you mean {close[0]}?" if close else f"The keys here: {', '.join(_KEYS)}."
        raise RelevanceError(f"{path}, {key}: unknown key. {hint}")
    return header


def _unit(path: Path, given: object) -> Unit:
    for unit in UNITS.values():
        if unit.name == str(given).lower():
            return unit
    raise RelevanceError(f"{path}, unit: {given!r} is not a unit. Use one of: {', '.join(UNITS)}.")


def _scale(path: Path, given: object) -> Scale:
    def refuse(problem: str) -> RelevanceError:
        return RelevanceError(f"{path}, scale: {problem} {_SCALE_ADVICE}")

    if not isinstance(given, dict) or not 2 <= len(given) <= MOST_LEVELS:
        raise refuse(f"it takes 2 to {MOST_LEVELS} levels.")
    for name, meaning in given.items():
        if isinstance(meaning, dict):
            raise refuse(f'a name with a dot needs quotes, as in "{name}.5".')
        if not isinstance(meaning, str) or not meaning.strip():
            raise refuse(f"the level {name} has no meaning in words.")
        if not name or name != name.strip() or not name.isprintable() or name.lower() == NO_CLAIM:
            raise refuse(f"{name!r} can't name a level.")
    scale = Scale.of({name: meaning.strip() for name, meaning in given.items()})
    if [scale.grade_of(name) for name in given] != list(scale.grades):
        raise refuse("two levels have the same name.")
    if len({as_number(name) is None for name in given}) > 1:
        raise refuse("name every level by a number, or none.")
    steps = {later.value > earlier.value for earlier, later in pairwise(scale.levels)}
    if len(steps) > 1:
        raise refuse("the numbers must rise or fall from the worst level to the best.")
    return scale


def _shown(path: Path, prompt: str, unit: Unit) -> frozenset[str]:
    """The case's fields that the judge will see."""
    unused = set() if unit.is_sentence else {"SENTENCES"}
    if unit is PASSAGE:
        unused.add("CONTEXT")
    known = (*placeholders.OF_RUBRIC_FILES, "EXAMPLES")
    allowed = [name for name in placeholders.OF_RUBRIC_FILES if name not in unused]
    placeholders.check(prompt, allowed, known, path, f"a rubric of the unit {unit.name}")
    if not any(character.isalpha() for character in placeholders.pattern(known).sub("", prompt)):
        raise RelevanceError(f"{path} has no prompt. Below the header, say what the judge decides.")
    used = placeholders.pattern(list(placeholders.INPUTS)).findall(prompt)
    fields = [unit.field, *(placeholders.INPUTS[name][1] for name in used)]
    if not any(fields):
        raise RelevanceError(
            f"{path} shows the judge nothing of the case. Add [ANSWER], or any of "
            f"{placeholders.listed([name for name in allowed if name in placeholders.INPUTS])}."
        )
    return frozenset(filter(None, fields))
