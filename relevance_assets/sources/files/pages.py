"""A reply of an API that says it is one page of several."""

from collections.abc import Sequence

from relevance_assets.sources.names import key_among

Page = tuple[int | None, int | None]  # its number, and how many there are; None where not stated
_FOLLOWED: Page = (None, None)
_LAST: Page = (None, 1)
_LISTS = {"data", "results", "traces", "runs", "spans", "items", "examples", "rows", "content"}
_NEXT = "next_cursor next_page_token next_token has_more has_next_page next_page next cursor"


def page_of(document: object) -> Page | None:
    if not isinstance(document, dict) or not any(type(document.get(k)) is list for k in _LISTS):
        return None
    fields = dict(document)
    for key in ("meta", "pagination", "cursors", "page_info", "links"):
        fields |= document[key] if isinstance(document.get(key), dict) else {}
    keys = tuple(fields)
    number, total = (fields.get(key_among(keys, names)) for names in ("page", "total_pages"))
    size, count = (
        fields.get(key_among(keys, names)) for names in ("size page_size limit", "total")
    )
    if total is None and type(size) is int and type(count) is int and size > 0:
        total = -(-count // size)
    if type(number) is int and type(total) is int:
        return number, total
    return _FOLLOWED if fields.get(key_among(keys, _NEXT)) else _LAST


def lacking(pages: Sequence[Page]) -> str | None:
    """What to say, if these are not all of the pages."""
    numbers = {number for number, _ in pages if number is not None}
    total = max((total or 0 for number, total in pages if number is not None), default=0)
    cure = "Export every page, into one file or into several that the dataset's `files` covers."
    if len(numbers) < total:
        held = f"page {min(numbers)}" if len(numbers) == 1 else f"{len(numbers):,} pages"
        return f"this is only {held} of {total:,}, so the other pages' cases are not judged. {cure}"
    if _FOLLOWED in pages and _LAST not in pages:
        return f"it says that a further page follows, whose cases are not judged. {cure}"
    return None
