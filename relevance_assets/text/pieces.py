"""Which passages of two retrievals are the same text, cut in another way."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from relevance_assets.text.overlap import PHRASE, Words, phrases, places_held, words

DEPTH = 100  # every pair is compared, so passages below this rank count only as exact copies
_OWN_PART = 0.25  # of a piece: what it must add to the pieces that were joined before it

Place = tuple[int, int]  # a side (0 or 1), and a rank


class Pieces(NamedTuple):
    joined: list[tuple[int, int]]  # a rank on each side, of which one holds most of the other
    held: list[Place]  # the passages of which the other side has every word


class _Overlap(NamedTuple):
    size: int  # of the shorter passage
    words: dict[Place, set[int]]  # for both passages, the places of the words that they share


def pieces(before: Sequence[str], after: Sequence[str]) -> Pieces:
    """Passages that both sides have to the letter are left out, unless they hold another.

    Each word counts for one piece, so passages that share only a header are not joined.
    """
    sides, copies = (before[:DEPTH], after[:DEPTH]), set(before) & set(after)
    texts = {(side, rank): text for side in (0, 1) for rank, text in enumerate(sides[side], 1)}
    if copies.issuperset(texts.values()):
        return Pieces([], [])
    cut: dict[Place, Words] = {place: words(text) for place, text in texts.items()}
    copied = {place for place, text in texts.items() if text in copies}
    overlaps = sorted(_overlaps(cut, copied), key=lambda one: -min(map(len, one.words.values())))
    covered: defaultdict[Place, set[int]] = defaultdict(set)
    for one in overlaps:
        for place, shared in one.words.items():
            covered[place] |= shared
    held = [place for place, own in covered.items() if len(own) == len(cut[place])]
    taken = {place: set(range(len(cut[place]))) if place in copied else set() for place in cut}
    joined = []
    for size, shared_by in overlaps:
        is_piece = all(
            len(own) > size / 2 and len(own - taken[place]) >= _OWN_PART * size
            for place, own in shared_by.items()
        )
        if is_piece or any(place in held and not taken[place] for place in shared_by):
            (_, old), (_, new) = shared_by
            joined.append((old, new))
            for place, own in shared_by.items():
                taken[place] |= own
    return Pieces(joined, [place for place in held if place not in copied])


def _overlaps(cut: dict[Place, Words], copied: set[Place]) -> Iterator[_Overlap]:
    known = {place: set(phrases(text)) for place, text in cut.items()}
    old, new = ([place for place in cut if place[0] == side] for side in (0, 1))
    for left in old:
        for right in new:
            size = min(len(cut[left]), len(cut[right]))
            may_overlap = 0 < size < PHRASE or not known[left].isdisjoint(known[right])
            if may_overlap and not copied.issuperset((left, right)):
                shared = {
                    left: places_held(cut[left], [cut[right]]),
                    right: places_held(cut[right], [cut[left]]),
                }
                if shared[left]:
                    yield _Overlap(size, shared)
