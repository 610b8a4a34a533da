"""What a function returned, as an output: a text, a mapping, or a framework's own objects."""

import contextlib
import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

# Ours first, then those of LangChain's chains and LlamaIndex's responses.
_ANSWER = ("answer", "result", "response", "output")
_PASSAGES = ("passages", "contexts", "source_documents", "source_nodes", "documents", "context")
_EXPECTED = "Return a text, or a dict with answer, passages or both"


class UnusableError(Exception):
    """Its message names types alone, and never quotes a value."""


def output_of(value: Any) -> dict[str, Any]:
    """Plain JSON values under `answer`, `passages` and `signals`."""
    answer, passages = _first(value, _ANSWER), _first(value, _PASSAGES)
    if hasattr(value, "source_nodes") and not answer:  # LlamaIndex's may be yet to stream
        with contextlib.suppress(AttributeError, ValueError):
            answer = value.response_gen
    if answer is None and passages is None:
        match value:
            case tuple([str() as answer, list() as passages]):
                pass
            case list() as passages:  # from a retriever
                pass
            case _ if (answer := _text(value)) is None:
                what = "a dict with neither" if isinstance(value, Mapping) else _kind(value)
                raise UnusableError(f"returned {what}. {_EXPECTED}")
    output = {
        "answer": None if answer is None else _answer(answer),
        "passages": None if passages is None else _passages(passages),
        "signals": _first(value, ["signals"]),
    }
    given = {part: found for part, found in output.items() if found is not None}
    return dict(json.loads(json.dumps(given, default=_plain, skipkeys=True)))


def _first(value: Any, names: Iterable[str]) -> Any:
    for name in names:
        found = value.get(name) if isinstance(value, Mapping) else getattr(value, name, None)
        if found is not None:
            return found
    return None


def _text(value: Any) -> str | None:
    """Of a text, a model's message, or a document."""
    if isinstance(value, str):
        return str(value)
    found = (getattr(value, name, None) for name in ("page_content", "text", "content"))
    return next((str(one) for one in found if isinstance(one, str)), None)


def _answer(value: Any) -> str:
    pieces = [_text(piece) for piece in (value if isinstance(value, Iterator) else [value])]
    if None in pieces:
        raise UnusableError(f"returned {_kind(value)} as its answer. Return a text there")
    return "".join(filter(None, pieces))


def _passages(value: Any) -> list[Any]:
    is_one = isinstance(value, Mapping) or _text(value) is not None
    if not is_one and not isinstance(value, Iterable):
        raise UnusableError(f"returned {_kind(value)} as its passages. Return a list there")
    return [_passage(one) for one in ([value] if is_one else value)]


def _passage(value: Any) -> dict[Any, Any]:
    match value:
        case Mapping():
            return dict(value)
        case (document, score) if not isinstance(score, str):  # from a search with scores
            return _passage(document) | {"score": score}
    if (text := _text(value)) is None:
        raise UnusableError(
            f"returned {_kind(value)} as a passage. Return texts, dicts with text, or documents"
        )
    return {
        "text": text,
        "id": _first(value, ["node_id", "id"]),
        "doc_id": _first(getattr(value, "metadata", None), ["id"]),  # its chunks all have this
        "score": getattr(value, "score", None),
    }


def _plain(value: Any) -> Any:
    """For what JSON lacks: NumPy's numbers, and whatever a passage's metadata holds."""
    if hasattr(value, "tolist"):
        return value.tolist()
    return dict(value) if isinstance(value, Mapping) else _text(value) or str(value)


def _kind(value: Any) -> str:
    return "None" if value is None else f"an object of type {type(value).__name__}"
