"""Near-duplicates among one case's passages, found from the text alone."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain, pairwise

from relevance_assets.domain.cases import Passage
from relevance_assets.text.overlap import words

# Jaccard similarity of word pairs. One word changed in a sentence of eight is above it;
# chunks that overlap by half are well below.
SIMILAR = 0.6
_FEW = 20  # up to here, comparing every pair is cheaper than an index

Pairs = set[tuple[bytes, bytes]]


def find_duplicates(passages: Sequence[Passage], grades: Sequence[int | None]) -> list[str | None]:
    """For each passage, the id of the twin with the higher grade, then the better rank.

    The best of its twins gets None. A failed passage (grade None) yields to any scored twin.
    Grades don't decide who is a twin, so the number of duplicates is the same under any judge.
    """
    twins: list[str | None] = [None] * len(passages)
    for group in _groups([_word_pairs(passage.text) for passage in passages]):
        best = max(group, key=lambda at: grades[at] or 0)
        for at in group:
            if at != best:
                twins[at] = passages[best].id
    return twins


def _word_pairs(text: str) -> Pairs:
    return set(pairwise([b"", *words(text), b""]))


def _groups(texts: list[Pairs]) -> list[list[int]]:
    """Each text joins the first group whose first text it resembles, so likeness can't chain."""
    groups: dict[int, list[int]] = {}
    index: defaultdict[object, list[int]] = defaultdict(list)
    for at, (text, keys) in enumerate(zip(texts, _index_keys(texts), strict=True)):
        for first in sorted({first for key in keys for first in index[key]}):
            shared = len(text & texts[first])
            if shared >= SIMILAR * (len(text) + len(texts[first]) - shared):
                groups[first].append(at)
                break
        else:
            groups[at] = [at]
            for key in keys:
                index[key].append(at)
    return list(groups.values())


def _index_keys(texts: list[Pairs]) -> Sequence[Sequence[object]]:
    """Keys of which any two similar texts share one: their rarest pairs (prefix filtering)."""
    if len(texts) <= _FEW:
        return [[None]] * len(texts)
    counts = Counter(chain.from_iterable(texts))
    rarity = {pair: at for at, pair in enumerate(sorted(counts, key=counts.__getitem__))}
    return [
        sorted(rarity[pair] for pair in text)[: len(text) - int(SIMILAR * len(text)) + 1]
        for text in texts
    ]
