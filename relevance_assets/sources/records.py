"""The parts of our own record: reading them, and writing a case as one."""

import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from relevance_assets.domain.cases import HOLDOUT, Case, Label
from relevance_assets.sources import labels, names, passages, payloads, values
from relevance_assets.sources.layout import Unwrap
from relevance_assets.sources.payloads import Lost, documents, messages, printed
from relevance_assets.sources.reading import MAX_NAME, BadValue, brief
from relevance_assets.text.plain import storable

T = TypeVar("T")
_HOP = re.compile(r"\A<\d+-hop>\s*")  # ragas puts it before the contexts of a multi-hop question


def split(value: object) -> str | None:
    # `Holdout` as another split would put held-out cases among those that are tuned on.
    name = values.name(value)
    return HOLDOUT if name and names.fold(name) == HOLDOUT else name


def opened(value: Any, how: Unwrap) -> Any:
    """A cell without the encodings that its column has."""
    if not isinstance(value, str) or how is Unwrap.UNWRAPPED:
        return value
    if how is Unwrap.TEXT and not value.startswith(("data:", "event:")):
        return payloads.stands_in(value) or value
    return payloads.unwrap(value, quoted=how is Unwrap.QUOTED)


def answer(value: object, how: Unwrap) -> str | Lost | None:
    """A text, or what a model's API or a pipeline returns around one."""
    found = opened(value, how)
    if found is None or isinstance(found, Lost):
        return found
    text = None if isinstance(value, dict) else payloads.answer(found, plain=True)
    if text is None:  # JSON that wraps no answer is the answer itself
        text = "" if messages.is_list(found) else values.text(value)
    return text if isinstance(text, Lost) else values.text(text)


def gold_answers(value: Any, how: Unwrap) -> list[str] | Lost:
    """A list holds several, each right alone."""
    listed = printed.unprinted(value) if how is Unwrap.PAYLOAD else value
    if isinstance(listed, list) and not any(isinstance(part, dict | list) for part in listed):
        return [values.text(part) for part in listed if not values.blank(part)]
    found = answer(listed, how)
    return found if isinstance(found, Lost) else [found or ""]


def evidence_ids(value: Any) -> tuple[str, ...]:
    if isinstance(value, str) and not printed.is_list(value):  # d1; d2, [d1, d2] or [1 2]
        listed = re.fullmatch(r"\s*\[(.*)\]\s*", value, re.DOTALL)
        value = re.split(r"[,\s]", listed[1]) if listed else re.split(r"[,;|\n]", value)
    value = printed.unprinted(value)
    entries = value if isinstance(value, list) else [value]
    ids = (link(entry.get("id", entry) if isinstance(entry, dict) else entry) for entry in entries)
    return tuple(dict.fromkeys(filter(None, ids)))


def evidence_texts(value: Any, warn: passages.Warn, piped: bool = False) -> tuple[str, ...]:
    """One text or several, written as passages are, or as texts by their ids."""
    given = printed.unprinted(value)
    if isinstance(given, dict) and not documents.has_text(given):
        given = list(given.values())
    if not isinstance(given, str):
        entries = given if isinstance(given, list) else [given]
        # A year or a price may be all of the evidence, and a workbook makes a number of it.
        given = [
            values.text(entry) if type(entry) in (int, float) else entry
            for entry in entries
            if not values.blank(entry)
        ]
    texts = (_HOP.sub("", found.text) for found in passages.parse(given, warn, piped))
    return tuple(dict.fromkeys(t for t in texts if t.strip().lower() not in values.NOTHING))


def link(value: object) -> str | None:
    """The id of something else. A placeholder would tie unrelated cases to each other."""
    name = values.name(value)
    return None if name and name.lower() in values.NOTHING else name


def tag(value: object) -> str:
    return storable(values.text(value, MAX_NAME))


def _unprinted(value: object) -> object:
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        return printed.parse(value)
    return {} if values.blank(value) else value


def tags(value: object) -> dict[str, str]:
    given = _unprinted(value)
    if isinstance(given, list):
        given = dict.fromkeys(map(tag, given), "true")
    named = given if isinstance(given, dict) else {"tags": given}
    return _by_name(named, lambda one: tag(", ".join(map(tag, one)) if type(one) is list else one))


def signals(value: object) -> dict[str, float]:
    given = _unprinted(value)
    if not isinstance(given, dict):
        raise BadValue('signals are numbers by name. Write them as {"thumbs_up": 1}.')
    return _by_name(given, values.number)


def _by_name(given: Mapping[str, Any], read: Callable[[Any], T | None]) -> dict[str, T]:
    result, faults = {}, []
    for key, value in given.items():
        try:
            if not values.absent(value) and (found := read(value)) is not None:
                if (name := values.name(key)) is None:
                    raise BadValue("it has no name. Give it one.")
                result[name] = found
        except BadValue as fault:
            faults.append(f"{brief(key)}: {fault}")
    if faults:
        raise BadValue(*faults)
    return result


def to_record(case: Case) -> dict[str, Any]:
    """The case in our own format. Reading it back gives the same case, but for `missing`.

    Its conversation, its trace and its labels of whole texts then are tags as well.
    """

    def grade(label: Label | None) -> int | list[int] | None:
        return label and (label.low if label.low == label.high else list(label))

    def given(**fields: object) -> dict[str, Any]:
        return {key: value for key, value in fields.items() if value is not None}

    return given(
        id=case.id,
        query=case.query,
        gold_answer=list(case.gold_answers) or case.gold_answer,
        answer=case.answer,
        answer_label=grade(case.answer_label),
        passages=None
        if case.passages is None
        else [
            given(
                id=p.id,
                text=p.text,
                label=grade(p.label),
                score=p.score,
                labels=labels.to_record(p.labels) or None,
            )
            for p in case.passages
        ],
        tags=dict(case.tags) or None,
        signals=dict(case.signals) or None,
        split=case.split,
        labels=labels.to_record(case.labels) or None,
        history=[turn._asdict() for turn in case.history] or None,
        conversation_id=case.conversation_id,
        trace_id=case.trace_id,
        time=case.time and f"{case.time.isoformat()}Z",
        evidence_ids=list(case.evidence_ids) or None,
        evidence_texts=list(case.evidence_texts) or None,
    )
