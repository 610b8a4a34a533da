"""The documents' passages, on disk: in which order to draw them, and which match some words."""

import sqlite3
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from relevance_assets.domain.keys import digest
from relevance_assets.generation.documents import Document
from relevance_assets.generation.terms import terms
from relevance_assets.text.sentences import Span, sentences

LONGEST = 1000  # characters in a passage
LEAST = 80  # bytes of letters and digits: a shorter passage is searched, but not asked about
_SEARCHED = 16  # of a text's terms, the rarest

_TABLES = """
    CREATE TABLE passages (source, title, text, draw UNIQUE, askable);
    CREATE VIRTUAL TABLE search USING fts5(terms, content='', tokenize='ascii');
    CREATE VIRTUAL TABLE vocabulary USING fts5vocab(search, row);
"""


class Excerpt(NamedTuple):
    source: str
    title: str
    text: str


class Corpus:
    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._db = sqlite3.connect("")  # a temporary file, which SQLite itself removes
        self._db.executescript(_TABLES)

    def close(self) -> None:
        self._db.close()

    def add(self, documents: Iterable[Document]) -> None:
        """A passage that stands in several places, as a disclaimer does, is kept once."""
        for source, title, whole in documents:
            for text in _passages(whole):
                askable = len("".join(filter(str.isalnum, text)).encode()) >= LEAST
                row = source, title, text, digest(self._seed, text), askable
                added = self._db.execute("INSERT OR IGNORE INTO passages VALUES (?,?,?,?,?)", row)
                if added.rowcount:
                    entry = added.lastrowid, " ".join(terms(f"{title}\n{text}"))
                    self._db.execute("INSERT INTO search (rowid, terms) VALUES (?, ?)", entry)

    def size(self) -> tuple[int, int]:
        """The documents that have a passage to ask about, and those passages."""
        query = "SELECT count(DISTINCT source), count(*) FROM passages WHERE askable"
        documents, passages = self._db.execute(query).fetchone()
        return documents, passages

    def drawn(self, most: int) -> list[Excerpt]:
        """Every document gives one before any gives two. More begin with the same ones."""
        # Documents go by the end of the hash: long ones would come first by its start.
        rows = self._db.execute(
            """SELECT source, title, text FROM passages JOIN (
                SELECT draw, row_number() OVER (PARTITION BY source ORDER BY draw) AS turn
                FROM passages WHERE askable ORDER BY turn, substr(draw, 17) LIMIT ?
            ) USING (draw) ORDER BY turn, substr(draw, 17)""",
            [most],
        )
        return [Excerpt(*row) for row in rows]

    def matching(self, text: str, most: int, *, besides: Excerpt) -> list[Excerpt]:
        """The other passages that best match a text, by BM25."""
        own = set(terms(f"{besides.title}\n{besides.text}"))
        counts = (  # of the terms that any other passage has
            self._db.execute(
                "SELECT doc, term FROM vocabulary WHERE term = ? AND doc > ?", [term, term in own]
            ).fetchone()
            for term in set(terms(text))
        )
        rarest = sorted(filter(None, counts))[:_SEARCHED]
        rows = self._db.execute(
            """SELECT source, title, text FROM search JOIN passages ON passages.rowid = search.rowid
            WHERE search MATCH ? AND text <> ? ORDER BY rank, draw LIMIT ?""",
            [" OR ".join(f'"{term}"' for _, term in rarest) or '""', besides.text, most],
        )
        return [Excerpt(*row) for row in rows]


def _passages(text: str) -> Iterator[str]:
    """Runs of whole sentences. A heading starts a new one, unless too little stands before it."""
    start = end = 0
    for span in _pieces(text):
        is_heading = text.startswith("#", span.start) and end - start > LONGEST / 4
        if end > start and (span.end - start > LONGEST or is_heading):
            yield text[start:end]
            start = end
        start, end = start if end > start else span.start, span.end
    if end > start:
        yield text[start:end]


def _pieces(text: str) -> Iterator[Span]:
    """The sentences. One that is longer than a passage is cut, at a space if it has any."""
    for start, end in sentences(text):
        while end - start > LONGEST:
            space = text.rfind(" ", start + LONGEST // 2, start + LONGEST)
            cut = space if space > 0 else start + LONGEST
            yield Span(start, cut)
            start = cut
        yield Span(start, end)
