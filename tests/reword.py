"""Rewords every message in a copy of the repository, and runs the tests of behaviour there.

    python -m tests.reword [PACKAGE...] [--list] -- [pytest arguments]

A PACKAGE is a path under relevance_assets/, such as `sources` or `cli/run.py`; the default is all.
`--list` prints what would be reworded. A test that fails in the copy shows one of three things:
code that reads its own wording, a test that should assert behaviour, or one that lacks the mark
`wording`.

A message is a Python string that reads as English. Its words get other vowels, and its sentences
other punctuation. Placeholders, places ("row 3") and the names of files, flags, keys and commands
stay. Templates and scripts of web pages are not reworded.
"""

import argparse
import ast
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "relevance_assets"

# These hold prompts or word lists, so only the errors that they raise are messages.
ONLY_ERRORS = (
    "embedded/lexicon.py",
    "engine/layout.py",
    "engine/prompt.py",
    "rubrics/builtin/",
    "rubrics/replies.py",
    "sources/names.py",
    "text/",
)
# How the other strings start that read as English and are no message.
NOT_MESSAGES = (
    # Flags in the stores.
    "the ledger lost earlier verdicts",
    "the schema of ",
    # The heading by which a gate knows its earlier summary, whichever release wrote it.
    "## Relevance gate, ",
    # The names of conditions, in JSON and the tables.
    "must pass",
    "other slices",
    # Parts of prompts.
    "+++",
    "\n\nYour last reply",
    "\n\nThe reply must fit",
    "Gold answer",
    # Word lists.
    "jan feb",
    "sun mon",
    # Protocols and markup.
    "Unnamed: ",
    "bold ",
    "Bearer ",
    "default-src",
    "<",
)
SQL = re.compile(
    r"\b(SELECT|FROM|WHERE|AND|OR|NOT|AS|IS|IN|ON|BY|SET|NULLS?|INTO|TABLE|PRAGMA|FILTER|DESC)\b"
    r"|\$[a-z]|::"
)
PATTERN = re.compile(r"\\[bdsw]|\(\?|\w\|\w")
YAML = re.compile(r"\w:\n +\w+:")
# Methods whose arguments look for a text. They keep theirs, as after an edit to the message alone.
SEARCHES = {"startswith", "endswith", "removeprefix", "removesuffix", "partition", "rpartition"}
SEARCHES |= {"split", "rsplit", "find", "index", "count", "get", "replace"}

COMMANDS = "|".join(path.stem for path in sorted((SOURCE / "cli").glob("[a-z]*.py")))
HOLE = "\0"  # stands for an f-string's placeholder
WORD = r"[A-Za-z][a-z]*(?:'[a-z]+)?"
PHRASE = re.compile(rf"(?:^|[ (]){WORD}:? (?:{WORD}\b|{HOLE})|{HOLE}:? {WORD}(?:[ .,:]|$)")
TOKEN = re.compile(
    rf"""
    (?P<name>
        `[^`]*` | "[^"\s]*" | \{{[^{{}}]*\}} | \w+\ =
        | \b(?:line|row|record|column|field)s?\ (?={HOLE}|$)
        | \brelevance\ (?:baseline\ \w+|{COMMANDS})\b
    )
    | (?<![^\s(\]]) (?P<word>{WORD}) (?=[.,:;?!)]*(?:\s|$|\[/|{HOLE}))
    | (?P<stop>(?<!\.)[.:;]) (?=\s|$)
    """,
    re.VERBOSE,
)
STOPS = {".": "!", ":": ";", ";": ":"}
VOWELS = "aeiou"


def reworded(text, names, turn):
    """`turn` is from 1 to 4: how far each vowel moves on."""
    moved = VOWELS[turn:] + VOWELS[:turn]
    vowels = str.maketrans(VOWELS + VOWELS.upper(), moved + moved.upper())

    def change(found):
        if found["stop"]:
            return STOPS[found["stop"]]
        if found["word"] and found["word"] not in names:
            return found["word"].translate(vowels)
        return found[0]

    return TOKEN.sub(change, text)


def key_names():
    """The config's keys, and a case's fields."""
    files = [*(SOURCE / "config").glob("*.py"), SOURCE / "domain" / "cases.py"]
    return {
        field.target.id
        for file in files
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))
        if isinstance(node, ast.ClassDef)
        for field in node.body
        if isinstance(field, ast.AnnAssign)
    }


def is_message(text):
    if text.startswith(NOT_MESSAGES) or any(code.search(text) for code in (SQL, PATTERN, YAML)):
        return False
    return bool(PHRASE.search(text))


def is_text(node):
    return isinstance(node, ast.JoinedStr) or (
        isinstance(node, ast.Constant) and isinstance(node.value, str)
    )


def left_alone(node):
    """Those of a node's children that are no message, whatever they say."""
    match node:
        case ast.Expr(value=ast.Constant()):  # a docstring
            return [node.value]
        case ast.Compare() | ast.MatchValue():
            return list(ast.iter_child_nodes(node))
        case ast.Attribute(attr="split"):  # a word list
            return [node.value]
        case ast.Call(func=ast.Attribute(value=ast.Name(id="re"))):
            return node.args[:1]
        case ast.Call(func=ast.Attribute(attr=method)) if method in SEARCHES:
            return node.args[:1]
        case ast.AnnAssign() | ast.arg() | ast.FormattedValue():
            return [getattr(node, "annotation", None), getattr(node, "format_spec", None)]
    return []


def strings(node, wanted):
    """Each string and f-string under a node. Unless `wanted`, only those in a `raise`."""
    wanted = wanted or isinstance(node, ast.Raise)
    if wanted and is_text(node):
        yield node
    skipped = left_alone(node)
    for child in ast.iter_child_nodes(node):
        is_part = isinstance(node, ast.JoinedStr) and isinstance(child, ast.Constant)
        if not is_part and child not in skipped:
            yield from strings(child, wanted)


def word_lists(tree):
    """Strings that are given a name, by which they are then split."""
    nodes = list(ast.walk(tree))
    split = {
        ast.unparse(n.value) for n in nodes if isinstance(n, ast.Attribute) and n.attr == "split"
    }
    return [
        n.value for n in nodes if isinstance(n, ast.Assign) and ast.unparse(n.targets[0]) in split
    ]


def reword_module(code, name, names):
    """The module's new code, and each changed message's line and old text."""
    tree, changed = ast.parse(code), []
    lists = word_lists(tree)
    for node in strings(tree, wanted=not name.startswith(ONLY_ERRORS)):
        parts = node.values if isinstance(node, ast.JoinedStr) else [node]
        old = "".join(part.value if isinstance(part, ast.Constant) else HOLE for part in parts)
        if node in lists or not is_message(old):
            continue
        # Two copies of a message mostly come out differently, as when only one is edited.
        new = reworded(old, names, turn=1 + zlib.crc32(f"{name}:{node.lineno}".encode()) % 4)
        start = 0
        for part in parts:
            length = len(part.value) if isinstance(part, ast.Constant) else len(HOLE)
            if isinstance(part, ast.Constant):
                part.value = new[start : start + length]
            start += length
        if new != old:
            changed.append((node.lineno, old.replace(HOLE, "{}")))
    return ast.unparse(tree), changed


def modules(packages):
    for package in packages or [""]:
        path = SOURCE / package
        if not path.exists():
            sys.exit(f"There is no {path}.")
        yield from [path] if path.is_file() else sorted(path.rglob("*.py"))


def copy_repository(folder):
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)


def main(arguments):
    split = arguments.index("--") if "--" in arguments else len(arguments)
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("packages", nargs="*")
    parser.add_argument("--list", action="store_true")
    given = parser.parse_args(arguments[:split])
    names, new_code, messages = key_names(), {}, []
    for path in modules(given.packages):
        name = path.relative_to(SOURCE).as_posix()
        new_code[name], changed = reword_module(path.read_text(encoding="utf-8"), name, names)
        messages += [f"{name}:{line}: {text!r}" for line, text in changed]
    if given.list:
        print(*messages, sep="\n")
        return 0
    print(f"Reworded {len(messages):,} messages.", flush=True)
    with tempfile.TemporaryDirectory(prefix="reworded-") as folder:
        copy_repository(Path(folder))
        for name, code in new_code.items():
            Path(folder, SOURCE.name, name).write_text(code + "\n", encoding="utf-8")
        pytest = [sys.executable, "-m", "pytest", "-m", "not wording and not system"]
        # Processes that the tests start must load the copy too.
        environment = os.environ | {"PYTHONPATH": folder}
        return subprocess.call([*pytest, *arguments[split + 1 :]], cwd=folder, env=environment)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
