"""Readings that look wrong are said aloud, each with the mapping that would change it."""

import re
from collections.abc import Collection
from typing import Any

from relevance_assets.sources import conversations, names, passages, payloads, records, values
from relevance_assets.sources.layout import Unwrap
from relevance_assets.sources.payloads import documents, messages, printed
from relevance_assets.sources.payloads.unwrapping import leaves
from relevance_assets.sources.profiling import nesting
from relevance_assets.sources.profiling.nesting import Flat
from relevance_assets.sources.reading import BadValue, brief, some
from relevance_assets.sources.values import is_prose

_WHAT = {"answer": "the system's answers", "gold_answer": "gold answers", "passages": "passages"}
_EXPECTED = re.compile("reference|expect|gold|truth|relevant|ideal", re.IGNORECASE)
_NOT_A_SCORE = re.compile(r"idx|index|number|count|order|threshold|token|id$|Reason", re.I)
_FLAGS = {"0", "1", "true", "false", "pass", "fail", "correct", "incorrect"}


def fits(flat: Flat, column: str, role: str) -> bool:
    """Whether the column could be read for the role, and holds what the role would."""
    cells = flat.sample(column)
    try:
        if role == "passages":
            # One short text is likelier a document's title than a passage.
            return is_prose(_passage_texts(cells), 2 if any(map(printed.is_list, cells)) else 5)
        read = records.gold_answers if role == "gold_answer" else records.answer
        found = (read(cell, Unwrap.TEXT) for cell in cells)
        texts = ["\n".join(one) if isinstance(one, list) else str(one) for one in found]
    except BadValue:
        return False
    if role == "query":
        plain = not any(isinstance(cell, list) for cell in cells)
        return plain and bool(texts) and not all(map(values.is_number, texts))
    named = names.is_surely(column, role)
    return is_prose(texts) or (named and not {text.lower() for text in texts} <= _FLAGS)


def is_plainly(flat: Flat, column: str, role: str) -> bool:
    """Whether its name and its cells leave so little doubt that it is read without asking."""
    chain = (column, role) == ("result", "answer") and flat.has("source_documents")  # LangChain's
    if role == "passages" and "retriev" in column.lower() and names.guesses(column):
        found = [documents.found_in(printed.if_whole(cell)) for cell in flat.sample(column)]
        if any(found) and all(
            one.text is documents.NO_TEXT for each in found for one in each or ()
        ):
            return True  # reading it says that the texts are missing
    if not (chain or names.is_surely(column, role)) or not fits(flat, column, role):
        return False
    cells = flat.sample(column)
    if role == "passages":  # a golden dataset often has the `doc` that a question was written from
        return any(map(printed.is_list, cells)) or "retriev" in column.lower()
    # A short answer, such as a name or a year, is no prose. Unlike a grade, it seldom repeats.
    texts = set(map(str, cells))
    varied = 2 * len(texts) > len(cells) and max(map(len, texts)) > 1
    measured = all(values.is_number(text) and not text.isdigit() for text in texts)
    return role == "query" or (not measured and (varied or is_prose(list(texts), words=4)))


def holds_evidence(flat: Flat, column: str) -> bool:
    """Under these names people also keep ids or flags, which no passage's text would hold."""
    if names.same(column, "evidence_texts"):
        return True
    try:
        texts = [t for c in flat.sample(column) for t in records.evidence_texts(c, lambda _: None)]
    except BadValue:
        return True  # reading its rows will say where
    if texts and all(map(values.AN_ID.fullmatch, texts)):
        flat.table.log.warn(
            f"{brief(column)} was not read as evidence_texts, since it holds what look like ids, "
            f"such as {brief(texts[0])}. If they are passages', {flat.remedy(evidence_ids=column)}."
        )
        return False
    return not {text.lower() for text in texts} <= _FLAGS | {"yes", "no"}


def of_a_case(flat: Flat, roles: dict[str, str], columns: list[str]) -> list[str]:
    """With one row a passage, those of the columns that are the same throughout each case."""
    key = roles.get("id", roles.get("query"))
    if "passage" not in roles or key is None:
        return columns
    rows = [row for _, row in flat.table.rows[: nesting.SAMPLE]]

    def agrees(column: str) -> bool:
        pairs = {(str(r.get(key)), str(r[column])) for r in rows if not values.blank(r.get(column))}
        return len(pairs) == len(dict(pairs))

    return list(filter(agrees, columns))


def _passage_texts(cells: list[Any]) -> list[str]:
    found = (passage.text for cell in cells for passage in passages.parse(cell, lambda _: None))
    return list(dict.fromkeys(found))


def no_query(flat: Flat, spare: list[str]) -> str:
    wanted = "the query or the id" if flat.outputs else "the query"
    said = f"no column holds {wanted}; there are {some(flat.columns, 20) or 'none'}."
    if flat.has("role", "content"):
        return f'{said} Write a whole conversation in each row, as a list under "messages".'
    texts = [column for column in spare if fits(flat, column, "query")]
    if not texts:
        return f"{said} Add a column named query."

    def likelihood(column: str) -> tuple[int, bool, bool]:
        cells = flat.sample(column)
        asked = sum(str(cell).rstrip().endswith(("?", "？")) for cell in cells)
        return asked, any(guess.role == "query" for guess in names.guesses(column)), is_prose(cells)

    best = max(texts, key=likelihood)
    return f"{said} If it is {brief(best)}, {flat.remedy(query=best)}."


def check(flat: Flat, roles: dict[str, str], spare: list[str], settled: Collection[str]) -> None:
    """`settled` are the roles that the dataset or the format has decided."""
    for role in ("query", "answer", "gold_answer"):
        if role in roles and (role == "query" or role not in settled):
            _whole_objects(flat, roles[role], role)
    if "passages" in roles and "passages" not in settled:
        _not_texts(flat, roles["passages"], spare)
    query = roles.get("query")
    talk = bool(query and any(map(messages.is_list, flat.sample(query))))
    held = {role for role, column in roles.items() if flat.sample(column)}
    held |= {"passages"} if "passage" in held else set()
    held |= {"answer"} if talk else set()
    held |= {"gold_answer"} if flat.outputs else set()
    vacant = [role for role in _WHAT if role not in held and role not in settled]
    # A golden dataset has gold answers and no outputs, and its other texts are no answers.
    questions_only = held & _WHAT.keys() == {"gold_answer"} and not flat.outputs
    spare = of_a_case(flat, roles, spare)
    for column in spare:
        if (
            names.known_as(column) == "history"
            and "history" not in {*roles, *settled}
            and any(isinstance(cell, list) and cell for cell in flat.sample(column))
        ):
            flat.table.log.warn(
                f"{brief(column)} is not used, since it doesn't say who spoke. "
                'Write each message as {"role": "user", "content": "..."}.'
            )
        elif likely := _likely_role(flat, column, vacant, questions_only):
            flat.table.log.warn(
                f"no column was read as {likely}, but {brief(column)} looks as if it holds "
                f"{_WHAT[likely]}. If it does, {flat.remedy(**{likely: column})}."
            )
        elif query and not talk and "history" not in {*roles, *settled}:
            _unread_messages(flat, column, query)
    if "answer" in roles and "answer" not in settled and "gold_answer" in vacant:
        _gold_as_answer(flat, roles["answer"], spare)


def _likely_role(flat: Flat, column: str, vacant: list[str], questions_only: bool) -> str | None:
    cells = flat.sample(column)
    if not vacant or not cells or any(map(messages.is_list, cells)) or "history" in column.lower():
        return None
    parent, _, field = column.rpartition(".")
    likely = [guess.role for guess in names.guesses(field)]
    expected = _EXPECTED.search(column)
    if not names.COMMENTARY.search(column):
        if any(map(printed.is_list, cells)):
            likely += [] if expected else ["passages"]
        elif parent and (around := nesting.role_around(parent)):
            likely.append(around)
        elif not expected and is_prose(cells, words=40):
            likely += ["passages", "answer"]
        elif is_prose(cells, words=3) and (expected or not questions_only):
            likely.append("gold_answer" if expected else "answer")
    if _EXPECTED.search(parent):
        likely = [role for role in likely if role == "gold_answer"]
    return next((role for role in likely if role in vacant and fits(flat, column, role)), None)


def _gold_as_answer(flat: Flat, answer: str, spare: list[str]) -> None:
    """Question sets call the gold answer `answer`, and people add their system's beside it."""
    for column in spare if names.fold(answer) == "answer" else ():
        if names.is_surely(column, "answer") and fits(flat, column, "answer"):
            remedy = flat.remedy(answer=column, gold_answer=answer)
            flat.table.log.warn(
                f"{brief(answer)} was read as the system's answer, and {brief(column)} was not. If "
                f"{brief(answer)} is the gold answer, {remedy}."
            )
            return


def _whole_objects(flat: Flat, column: str, role: str) -> None:
    objects = [found for found in map(nesting.fields, flat.sample(column)) if found]
    is_unwrapped = role == "answer" and (flat.table.cells or column != role)
    if not objects or (
        is_unwrapped
        and type(flat.sample(column)[0]) is str
        and payloads.answer(objects[0], plain=True)
    ):
        return
    field, _ = max(leaves(objects[0]), key=lambda leaf: len(leaf[1]), default=("", ""))
    remedy = flat.remedy(**{role: f"{column}.{field}"})
    how = f" To read one field, such as {brief(field)}, {remedy}." if field else ""
    cells = flat.sample(column)
    if all(isinstance(cell, dict) for cell in cells):
        raise flat.table.log.error(f"{brief(column)} holds objects, where text is expected.{how}")
    if not any(isinstance(cell, dict) for cell in cells):  # else its row is named as a problem
        flat.table.log.warn(
            f"{brief(column)} holds JSON objects, and each was read whole as the {role}.{how}"
        )


def _not_texts(flat: Flat, column: str, spare: list[str]) -> None:
    cells = flat.sample(column)
    try:
        counts = bool(cells) and all(values.is_number(cell, flags=False) for cell in cells)
        texts = [] if counts else _passage_texts(cells[:20])
    except BadValue:
        return  # reading its rows will say where
    ids = len(texts) > 1 and all(
        values.AN_ID.fullmatch(t) and not t.startswith("file://") for t in texts
    )
    if counts or ids:
        lists = [c for c in spare if any(map(printed.is_list, flat.sample(c)))]
        better = next((c for c in lists if fits(flat, c, "passages")), "")
        said = (
            f"{brief(column)} should hold the passages' texts, but holds what look like "
            f"{'counts' if counts else 'ids or file names'}, such as {brief((texts or cells)[0])}. "
            f"To read {brief(better) or 'no passages'} instead, {flat.remedy(passages=better)}."
        )
        if counts and flat.table.cells:
            raise flat.table.log.error(said)
        flat.table.log.warn(said)


def _unread_messages(flat: Flat, column: str, query: str) -> None:
    row = next(
        (row for _, row in flat.table.rows[: nesting.SAMPLE] if messages.is_list(row.get(column))),
        None,
    )
    try:
        if row is None or not (said := conversations.history(row[column])):
            return
    except BadValue:
        return
    # Messages that hold the query itself are the prompt or the whole talk, not what came before.
    if not any(str(row.get(query)) in turn.content for turn in said):
        flat.table.log.warn(
            f"{brief(column)} holds messages, which the judge is not shown. If they came before "
            f"the query, {flat.remedy(history=column)}."
        )


def scores(flat: Flat, candidates: Collection[str]) -> list[str]:
    """The columns of numbers that are neither counters nor ids."""
    return [
        column
        for column in candidates
        if not _NOT_A_SCORE.search(column)
        and (cells := flat.sample(column))
        and all(values.is_number(cell, flags=False) for cell in cells)
    ]
