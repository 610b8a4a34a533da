"""The numbers that a text states, in any script. Those of citations, links and lists are not."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from relevance_assets.text.overlap import words

_NUMBER = re.compile(
    r"""\[[^\[\]\n]{1,300}\](?:\([^()\n]{1,2000}\))? | 【[^【】\n]{1,300}】
    | <sup>[^<\n]{1,100}</sup> | (?:https?://|www\.)\S+
    | \(\d{1,2}\) | ^[ \t#>*]*\d{1,3}[.)]\s | [A-Za-z_][-\#]?\d+
    | (?P<digits>\d+(?:[.,]\d+)*)""",
    re.VERBOSE | re.MULTILINE,
)
_AROUND = 40  # characters in which to look for a neighbouring word
_TELLING = 3  # digits: two texts share a shorter number by chance
_LEADING = 4  # characters: a change further back may be lost in rounding


class Figure(NamedTuple):
    digits: str
    start: int
    before: bytes  # the neighbouring words, where it has any
    after: bytes

    def repeats(self, other: "Figure") -> bool:
        """Whether both state the same thing, as far as their words can tell."""
        neighbours = (self.before, other.before), (self.after, other.after)
        return self.digits == other.digits and (
            len(self.digits) >= _TELLING or any(own and own == theirs for own, theirs in neighbours)
        )


def figures(text: str) -> Iterator[Figure]:
    for found in _NUMBER.finditer(text):
        if found["digits"]:
            start, end = found.span()
            before = words(text[max(start - _AROUND, 0) : start])[-1:]
            after = words(text[end : end + _AROUND])[:1]
            yield Figure(found["digits"], start, b"".join(before), b"".join(after))


def other_numbers(digits: str) -> list[str]:
    """Those that differ plainly in one digit, and are written alike: 1993 for 1998, 70 for 30."""
    places = [at for at, one in enumerate(digits[:_LEADING]) if one.isdecimal() and int(one)]
    if not places:
        return []
    at, old = places[-1], int(digits[places[-1]])
    new = (chr(ord(digits[at]) - old + value) for value in range(1, 10) if abs(value - old) > 1)
    return [digits[:at] + digit + digits[at + 1 :] for digit in new]


def with_number(text: str, old: str, new: str) -> str:
    """Wherever the text states the old one."""
    return _NUMBER.sub(lambda found: new if found["digits"] == old else found[0], text)
