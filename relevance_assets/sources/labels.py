"""Labels by rubric: `{"polite": "pass", "faithfulness": [{"start", "end", "label"}]}`."""

from collections.abc import Iterable
from typing import Any

from relevance_assets.domain.cases import NamedLabel
from relevance_assets.sources import values
from relevance_assets.sources.payloads import printed
from relevance_assets.sources.reading import MAX_NAME, BadValue, brief

_SPAN = '{"start": 0, "end": 57, "label": "supported"}'


def could_be(value: object) -> bool:
    """Files also keep topics and the like under `labels`: a list of those is no label."""
    if isinstance(value, list):
        return all(isinstance(part, dict) and "label" in part for part in value)
    if isinstance(value, str):
        return len(value) <= MAX_NAME or printed.is_list(value)
    return not isinstance(value, dict | bytes)


def of_rubric(rubric: str, value: Any) -> tuple[NamedLabel, ...]:
    if isinstance(value, str) and value.lstrip().startswith(("[{", "[]")):
        value = printed.parse(value)
    if not could_be(value):
        return ()
    if isinstance(value, list):
        return tuple(_span(rubric, part) for part in value)
    return (NamedLabel(rubric, level),) if (level := values.name(value)) else ()


def by_rubric(value: object) -> tuple[NamedLabel, ...]:
    if isinstance(value, str) and printed.is_object(value):
        value = printed.parse(value)
    if not isinstance(value, dict):
        return ()
    named = ((values.name(key), given) for key, given in value.items())
    return tuple(label for name, given in named if name for label in of_rubric(name, given))


def _span(rubric: str, part: dict[str, Any]) -> NamedLabel:
    level = values.name(part["label"])
    start, end = values.number(part.get("start")), values.number(part.get("end"))
    if level and start is None and end is None:
        return NamedLabel(rubric, level)
    if not level or start is None or end is None or start % 1 or end % 1 or not 0 <= start < end:
        raise BadValue(f"{brief(part)} does not mark a part of the text. Write it as {_SPAN}.")
    return NamedLabel(rubric, level, int(start), int(end))


def to_record(labels: Iterable[NamedLabel]) -> dict[str, Any]:
    grouped: dict[str, list[dict[str, Any]]] = {}
    for label in labels:
        span = {} if label.start is None else {"start": label.start, "end": label.end}
        grouped.setdefault(label.rubric, []).append({**span, "label": label.level})
    return {
        rubric: parts[0]["label"] if len(parts) == 1 and "start" not in parts[0] else parts
        for rubric, parts in grouped.items()
    }


def added(own: tuple[NamedLabel, ...], others: Iterable[NamedLabel]) -> tuple[NamedLabel, ...]:
    """`own`, and those of `others` whose rubric it has no label for."""
    rubrics = {label.rubric for label in own}
    return (*own, *(label for label in others if label.rubric not in rubrics))
