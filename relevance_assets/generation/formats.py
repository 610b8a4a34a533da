"""The text of one document: plain text, Markdown, HTML or PDF."""

import logging
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from relevance_assets.sources.reading import BadValue, brief

MAX_TEXT_BYTES = 10_000_000  # of a text or HTML file, and characters in a PDF's text
MAX_PDF_BYTES = 100_000_000
MAX_PAGES = 2_000

_NOT_TEXT = {"script", "style", "noscript", "template", "svg", "nav", "footer", "button", "select"}
_NOT_TEXT_ROLES = ("navigation", "banner", "contentinfo", "search")
_BLOCKS = {"title", "p", "div", "section", "article", "main", "header", "aside", "blockquote"}
_BLOCKS |= {"pre", "li", "dt", "dd", "tr", "caption", "figcaption", "summary", "br", "hr"}
_BLOCKS |= {f"h{level}" for level in range(1, 7)}


def _plain(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise BadValue("it is not text in UTF-8")
    return text


def _html(path: Path) -> str:
    blocks = "".join(_visible(path.read_bytes())).split("\0")
    return "\n\n".join(filter(None, (" ".join(block.split()) for block in blocks)))


def _visible(markup: bytes) -> Iterator[str]:
    """A page's text, with NUL where a block begins or ends."""
    import bs4

    with warnings.catch_warnings(action="ignore"):  # of markup that looks like XML or a path
        waiting: list[object] = [bs4.BeautifulSoup(markup, "html.parser")]
    while waiting:  # no recursion: unclosed tags nest without limit
        node = waiting.pop()
        if type(node) in (str, bs4.element.NavigableString):  # comments and the like are subclasses
            yield str(node)
        elif isinstance(node, bs4.Tag):
            hidden = node.has_attr("hidden") or node.get("role") in _NOT_TEXT_ROLES
            if node.name not in _NOT_TEXT and not hidden:
                edge = "\0" if node.name in _BLOCKS else " " if node.name in ("td", "th") else ""
                waiting += [edge, *reversed(node.contents), edge]


def _pdf(path: Path) -> str:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it logs each flaw that it mends
    pages, size = [], 0
    with path.open("rb") as file:
        try:
            found = pypdf.PdfReader(file).pages
            if len(found) > MAX_PAGES:
                raise BadValue(f"it is past the limit of {MAX_PAGES:,} pages")
            for page in found:
                pages.append(page.extract_text())
                if (size := size + len(pages[-1])) > MAX_TEXT_BYTES:
                    raise BadValue(f"it is past the limit of {MAX_TEXT_BYTES:,} characters")
        except pypdf.errors.FileNotDecryptedError:
            raise BadValue("it is encrypted") from None
    if not any(map(str.strip, pages)):
        raise BadValue("it has no text layer, as a scan has none")
    return "\n\n".join(pages)


class _Format(NamedTuple):
    read: Callable[[Path], str]
    most_bytes: int = MAX_TEXT_BYTES


FORMATS = {
    **dict.fromkeys((".txt", ".md", ".markdown", ".mdx", ".rst"), _Format(_plain)),
    **dict.fromkeys((".html", ".htm", ".xhtml"), _Format(_html)),
    ".pdf": _Format(_pdf, MAX_PDF_BYTES),
}


def text_of(path: Path) -> str:
    """Raises BadValue, with the reason to pass the file over."""
    read, most_bytes = FORMATS[path.suffix.lower()]
    try:
        size = path.stat().st_size
        if not path.is_file():
            raise BadValue("it is a pipe or a device")
        if size > most_bytes:
            raise BadValue(f"it is past the limit of {most_bytes // 10**6} MB")
        text = read(path) if size else ""
    except BadValue:
        raise
    except OSError as error:
        raise BadValue(f"it can't be read: {error.strerror or error}") from None
    except Exception as error:  # a parser meets a damaged file with any kind of error
        raise BadValue(f"it is broken: {brief(error)}") from None
    if not any(map(str.isalnum, text)):
        raise BadValue("it is empty")
    return text
