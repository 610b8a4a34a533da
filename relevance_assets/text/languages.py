"""Which script and language a text is in. Where that is in doubt, it is taken for English."""

import re
import unicodedata
from collections import Counter
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from relevance_assets.text.plain import IDEOGRAPHS

if TYPE_CHECKING:
    from py3langid.langid import LanguageIdentifier

LATIN = "Latin"
SAMPLE = 1500  # characters from a text's start that are looked at
FEWEST_WORDS = 4  # fewer may be a name, a title or a search
# Probabilities. Short English texts get a low one for every language, English too.
LIKELY, RULED_OUT = 0.5, 0.01

_IDEOGRAPH = re.compile(f"[{IDEOGRAPHS}]")
_FOUND_IN_ENGLISH = ("zxx", "la")  # figures, markup and code; scientific names
_MAYBE_A_NAME = re.compile(r"(?<=[\w,] )[A-ZÀ-Þ][a-zß-ɏ]\w*")
_NOT_PROSE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`|(?<!\S)\S*(?:://|www\.|@|_)\S*", re.DOTALL)


def script(text: str) -> str:
    """The script of most of the text. An ideograph says as much as several letters."""
    if text.isascii():
        return LATIN
    counts = Counter[str]()
    for letter in filter(str.isalpha, text):
        counts[_script_of(letter)] += 3 if _IDEOGRAPH.match(letter) else 1
    latin = counts.pop(LATIN, 0)
    return counts.most_common(1)[0][0] if counts.total() > latin else LATIN


def is_english(text: str) -> bool:
    return script(text[:SAMPLE]) == LATIN and language(text[:SAMPLE]) is None


def in_another_language(question: str, text: str) -> bool:
    """Whether a question is clearly not in the language of a text. The text's names don't count."""
    own = " ".join(w for w in question.split() if not (w[0].isupper() and w.strip("?,.") in text))
    asked, written = (dict(_identifier().rank(one.lower())) for one in (own, text[:SAMPLE]))
    likeliest = max(asked, key=asked.__getitem__)
    shared = sum(chance * written[code] for code, chance in asked.items())
    return asked[likeliest] > LIKELY and shared < RULED_OUT


def without_names(text: str) -> str:
    """Without the words that have a capital inside a sentence: a name tells no language."""
    return _MAYBE_A_NAME.sub("", text)


@lru_cache(maxsize=4096)
def language(text: str) -> str | None:
    """The code, such as "de", of a text in Latin script that is clearly not English."""
    words = [word for word in _NOT_PROSE.sub(" ", text).split() if script(word) == LATIN]
    if sum(any(map(str.isalpha, word)) for word in words) < FEWEST_WORDS:
        return None
    chances = dict(_identifier().rank(" ".join(words)))
    code = max(chances, key=chances.__getitem__)
    is_clear = chances[code] > LIKELY and chances["en"] < RULED_OUT
    return code if is_clear and code not in _FOUND_IN_ENGLISH else None


@cache
def _identifier() -> "LanguageIdentifier":
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


@cache
def _script_of(letter: str) -> str:
    name = unicodedata.name(unicodedata.normalize("NFKC", letter)[0], LATIN).split()[0]
    return name if name == "CJK" else name.title()
