"""A model's reasoning, such as <think>…</think>. It is no part of the answer that it stands in."""

import re
from collections.abc import Iterator

from relevance_assets.text.sentences import Span

_TAG = re.compile(
    r"""```.*?(?:```|\Z) | `[^`\n]*`  # code, in which a tag is only shown
    | <(?P<closes>/?)(?P<name>think|thinking|thought|reasoning)>""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
_INSIDE_A_SENTENCE = re.compile(r"""[\w,][ "'“(]+\Z""")  # as in: it writes <think> first


def without_reasoning(answer: str) -> str:
    """An answer that has none comes back as it is."""
    return _replaced(answer, keep_length=False).strip() if any(_blocks(answer)) else answer


def reasoning_blanked(answer: str) -> str:
    """With white space in its place, so that each sentence stays where it is."""
    return _replaced(answer, keep_length=True)


def _replaced(answer: str, *, keep_length: bool) -> str:
    parts, last_end = [], 0
    for start, end in _blocks(answer):
        blank = " " * (end - start - 2) if keep_length else ""
        parts += [answer[last_end:start], "\n", blank, "\n"]
        last_end = end
    return "".join([*parts, answer[last_end:]])


def _blocks(answer: str) -> Iterator[Span]:
    at, is_first = 0, True
    while "<" in answer and (tag := _TAG.search(answer, at)):
        at = tag.end()
        if not tag["name"]:
            continue
        is_mentioned = _INSIDE_A_SENTENCE.search(answer, max(tag.start() - 5, 0), tag.start())
        if tag["closes"]:
            # A chat template may open the block itself, so that only its end shows.
            if is_first and not is_mentioned:
                yield Span(0, at)
        elif not is_mentioned:
            if end := re.compile(f"</{tag['name']}>", re.IGNORECASE).search(answer, at):
                yield Span(tag.start(), at := end.end())
            else:
                if not answer[: tag.start()].strip():  # it was cut off before it answered
                    yield Span(tag.start(), len(answer))
                return
        is_first = False
