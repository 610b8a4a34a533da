import pytest

from tests.reword import reword_module


def after(code, name="cli/run.py", **values):
    exec(reword_module(code, name, {"budget"})[0], values)
    return values["said"]


def test_words_and_stops_change_and_names_stay():
    kept = ["a.csv, row 3", "budget", "judge.model", "--limit", "relevance run", "`this one`"]
    text = "{file}, row {n}: check budget and judge.model. Add --limit to relevance run `this one`."
    said = after(f'said = f"{text}"', file="a.csv", n=3)
    assert [part for part in kept if part not in said] == []
    assert [part for part in ("check", "Add", ": ", ". ") if part in said] == []


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ('said = "SELECT score FROM the scores"', "cli/sql.py"),
        (r'said = r"too (large|big)\b"', "engine/openai/errors.py"),
        ('said = "one two three".split()', "drift/diagnosis.py"),
        ('kept = "name dataset cases"\nsaid = kept.split()', "present/summary.py"),
        ('said = "You grade each passage."', "rubrics/builtin/passage.py"),
        ('def f():\n "Does a thing."\nsaid = f.__doc__', "cli/run.py"),
    ],
)
def test_what_is_no_message_stays(code, name):
    exec(code, before := {})
    assert after(code, name) == before["said"]


def test_code_that_reads_its_own_wording_breaks():
    assert not after('text = "It got worse."\nsaid = text.startswith("It got")')
