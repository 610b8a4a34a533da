"""Single values, as people and their tools write them: text, ids, numbers, labels."""

import datetime
import json
import math
import re
import unicodedata
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any

from relevance_assets.domain.cases import GRADES, Label
from relevance_assets.sources.reading import (
    MAX_NAME,
    MAX_NESTING,
    MAX_TEXT,
    TOO_DEEP,
    BadValue,
    brief,
)
from relevance_assets.text.plain import storable

NOTHING = {"", "-", "na", "n/a", "#n/a", "<na>", "nan", "none", "null"}
_TRUTH = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_POINTED_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}\.\d{3}")
# Groups of thousands, then decimals after another mark: 1,200.5, 1.200,5, 1 200, 12,00,000.
_GROUPED = re.compile(r"([+-]?[1-9]\d{0,2}([,. '’])(?:\d{2,3}\2)*\d{3})(?:(?!\2)([.,])(\d+))?")
AN_ID = re.compile(r"(?=.*[\d_/.:#@-])[!-~]+\w")
# A weekday or a clock time may stand before a date whose year is written in full.
_DAY_MONTH = re.compile(r"(?:\s*|.{,20}\s(?=\S{,6}20\d\d))(\d\d?)[./-](\d\d?)[./-]\d\d")
_A_DATE = re.compile(r"(?=.{8,40}$)(\s*\d+[./-]\d+[./-]\d|.*\d\W.*\b20\d\d\b)")
_GRADE = r"([1-5])(?:[.,]0+)?"
_RANGE = re.compile(rf"{_GRADE}(?: ?(?:[-‐–—−]|\.\.|to) ?{_GRADE})?")
_PAIR = re.compile(rf"[\[(] ?{_GRADE}(?:[,; ] ?{_GRADE})? ?[\])]")
_LABELS = {(low, high): Label(low, high) for low in GRADES for high in GRADES if low <= high}


def is_id(value: object) -> bool:
    """Whether it looks like a key, a file's name or an address: no space, and not just a word."""
    if not (isinstance(value, str) and 4 < len(value) <= MAX_NAME and AN_ID.fullmatch(value)):
        return False
    return bool(re.search(r"\d|[@/]|\.\w{2,4}$", value)) and not _A_DATE.match(value)


def is_prose(cells: list[Any], words: int = 2) -> bool:
    """Texts that were written for each case, unlike ids, numbers and categories."""
    texts = [str(cell) for cell in cells if isinstance(cell, str | list)]
    # Chinese, Japanese and Thai have no spaces: two such letters count as a word.
    worded = [
        t for t in texts if len(re.findall(r"[\u0e00-\ud7ff]{2}|[^\W\d_]\S*", t[:500])) >= words
    ]
    return 3 * len(worded) > len(cells) and 2 * len(set(texts)) > len(texts)


def numbered(stem: str, repeats: dict[str, int]) -> str:
    """`stem` the first time, then `stem-2`, `stem-3`."""
    count = repeats[stem] = repeats.get(stem, 0) + 1
    return stem if count == 1 else f"{stem}-{count}"


def moment(value: Any) -> datetime.datetime | None:
    """From ISO 8601, or a count of seconds or their parts since 1970. With no zone, it is UTC."""
    with suppress(ValueError, OverflowError, OSError):
        if isinstance(value, str):
            is_count = value.replace(".", "", 1).isdecimal()
            value = float(value) if is_count else datetime.datetime.fromisoformat(value.strip())
        if type(value) in (int, float) and 0 <= value < 1e20:
            per_second = next(unit for unit in (1, 1e3, 1e6, 1e9, 1e12) if value / unit < 1e10)
            return datetime.datetime.fromtimestamp(value / per_second, datetime.UTC)
        if isinstance(value, datetime.datetime):
            return (value if value.tzinfo else value.replace(tzinfo=datetime.UTC)).astimezone(
                datetime.UTC
            )
    return None


def time(value: object, day_first: bool = False) -> datetime.datetime | None:
    """When a request was made, in UTC. A small number is a duration or a count."""
    if blank(value):
        return None
    if (found := moment(value)) is None and isinstance(value, str) and _A_DATE.match(value):
        from dateutil import parser

        # dateutil would also swap the day and month of a date that starts with its year.
        day_first = day_first and bool(_DAY_MONTH.match(value))
        with suppress(ValueError, OverflowError, Warning), warnings.catch_warnings(action="error"):
            found = moment(parser.parse(value, dayfirst=day_first))
    if found is None or found.year < 2001:
        raise BadValue(f"{brief(value)} is not a time. Write it as 2026-03-14T09:30:00Z.")
    return datetime.datetime.combine(found.date(), found.time())


def day_orders(dates: Iterable[object]) -> set[bool]:
    """Whether the day may come first in all of these, and whether the month may."""
    pairs = [(int(m[1]), int(m[2])) for date in dates if (m := _DAY_MONTH.match(str(date)))]
    orders = {first for first in (True, False) if all(pair[first] <= 12 for pair in pairs)}
    return orders if any(a != b for a, b in pairs) else {False}


def absent(value: object) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def blank(value: object) -> bool:
    return (not value or value.isspace()) if isinstance(value, str) else absent(value)


def value_at(value: Any, *path: str) -> Any:
    """The value at a path, through the first entry of each list on the way."""
    for key in path:
        value = value[0] if isinstance(value, list) and value else value
        value = value.get(key) if isinstance(value, dict) else None
    return value


def plain(value: Any, depth: int = 0) -> Any:
    """A value from numpy, pandas or a caller's own objects, as JSON would hold it."""
    if depth > MAX_NESTING:
        raise BadValue(TOO_DEEP)
    if value is None or type(value) in (str, int, float, bool):
        return value
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if hasattr(value, "tolist"):
        return plain(value.tolist(), depth + 1)
    if isinstance(value, Mapping):
        return {str(key): plain(inner, depth + 1) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [plain(inner, depth + 1) for inner in value]
    if hasattr(value, "model_dump"):
        return plain(value.model_dump(), depth + 1)
    if type(value).__name__ == "UUID":
        return str(value)
    return value


def text(value: object, limit: int = MAX_TEXT) -> str:
    if not isinstance(value, str):
        value = _spelled(value)
    if len(value) > limit:
        raise BadValue(f"{len(value):,} characters are past the limit of {limit:,}. Shorten it.")
    return value


def _spelled(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        if not math.isfinite(value):
            raise BadValue(f"{value} is not text.")
        return repr(value).removesuffix(".0")
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, int | Decimal | datetime.timedelta):
        return str(value)
    kind = type(value).__name__
    kind = {"list": "a list", "dict": "an object"}.get(kind, kind)
    raise BadValue(f"this is {kind}, where text is expected. Give the text alone.")


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def name(value: object) -> str | None:
    """An id, a split or a tag's name."""
    if type(value) is str and len(value) <= MAX_NAME and value.isprintable():
        return value.strip() or None
    if blank(value):
        return None
    if isinstance(value, float) and abs(value) >= 1e15:
        raise BadValue(f"{value} has lost digits by being stored as a number. Store it as text.")
    return storable(text(value, MAX_NAME)).strip()


def number(value: object) -> float | None:
    if type(value) is float and abs(value) < 1e100:
        return value
    if absent(value):
        return None
    figure = value
    if isinstance(value, str):
        typed = _typed(value).replace("−", "-")
        if typed in NOTHING:
            return None
        if _THOUSANDS.fullmatch(typed):
            raise BadValue(
                f"{typed} could be {typed.replace(',', '')} or {typed.replace(',', '.')}. "
                "Write it as one of those."
            )
        if _NUMBER.fullmatch(typed):
            figure = float(typed.replace(",", "."))
        elif grouped := _GROUPED.fullmatch(typed):
            figure = float(f"{grouped[1].replace(grouped[2], '')}.{grouped[4] or 0}")
        else:
            figure = _TRUTH.get(typed)
    if not isinstance(figure, int | float | Decimal) or not -1e100 < figure < 1e100:
        raise BadValue(f"{brief(value)} is not a finite number. Write one such as 0.5, or nothing.")
    return float(figure)


def is_number(value: object, flags: bool = True) -> bool:
    """With `flags`, true and false are numbers too."""
    try:
        return number(value) is not None and (flags or str(value).lower() not in _TRUTH)
    except BadValue:
        return False


def _has_decimal_comma(typed: str) -> bool:
    if _NUMBER.fullmatch(typed):
        return "," in typed
    grouped = _GROUPED.fullmatch(_typed(typed))
    return bool(grouped and (grouped[2] == "." or grouped[3] == ","))


def mixed_marks(column: Iterable[tuple[int, object]]) -> Iterator[tuple[int, str]]:
    """The rows, with what is wrong, where a point stands among decimal commas."""
    texts = [(row, value.strip()) for row, value in column if isinstance(value, str)]
    if any(_has_decimal_comma(typed) for _, typed in texts):
        for row, typed in texts:
            if _POINTED_THOUSANDS.fullmatch(typed):
                whole = typed.replace(".", "")
                yield row, f"beside decimal commas, {typed} could be {whole}. Use one decimal mark."


def label(value: object) -> Label | None:
    if type(value) is int and value in GRADES:
        return _LABELS[value, value]
    if absent(value):
        return None
    ends: list[Any] = value if isinstance(value, list) else [value]
    if isinstance(value, str):
        typed = _typed(value)
        if typed in NOTHING:
            return None
        match = _RANGE.fullmatch(typed) or _PAIR.fullmatch(typed)
        ends = [int(end) for end in match.groups() if end] if match else []
    elif isinstance(value, datetime.date):
        raise BadValue(
            f"{text(value)} is a date: a spreadsheet makes one of a range such as 4-5. "
            "Format the column as text, and type it again."
        )
    elif value == []:
        return None
    elif isinstance(value, list):
        ends = [number(end) if isinstance(end, str) else end for end in value]
    if (
        len(ends) in (1, 2)
        and all(type(end) in (int, float, Decimal) for end in ends)
        and (found := _LABELS.get((ends[0], ends[-1])))
    ):
        return found
    raise BadValue(f"{brief(value)} is not a grade. Use 1-5, or a range such as 4-5.")


def mapped_label(value: object, grades: Mapping[str, Label | None]) -> Label | None:
    """A label on the user's own scale, through the dataset's `grades`."""
    key = name(value)
    if key is None:
        return None
    if key not in grades and (key := re.sub(r"[.,]0+$", "", key)) not in grades:
        if _typed(key) in NOTHING:
            return None
        raise BadValue(f"the dataset's grades have no entry for {brief(key)}. Add one.")
    return grades[key]


def _typed(value: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", value[:MAX_NAME]).lower().split())
