"""What makes a question unfit for a test. Each rule is cheap, and needs no model."""

import re
from difflib import SequenceMatcher

from relevance_assets.domain.cases import Case
from relevance_assets.generation.evidence import added_terms
from relevance_assets.generation.terms import content_terms, terms
from relevance_assets.text.languages import is_english
from relevance_assets.text.overlap import words

COPIED = 0.7  # of a question's words, in one run of its passage's
# Words in a run: fewer may be a name, and more are copied however long the question is.
# Where there are no spaces, it takes twice as many.
LEAST_COPIED, SURELY_COPIED = 6, 11
ALIKE = 0.6  # Jaccard similarity of terms

_TEXT = r"""(?:(?:given|provided|above|following|first|second|two)\ )?
    (?:text|passage|document|article|context|excerpt|paragraph|quote|sentence)s?(?:\ \[?\d\]?)?"""
_POINTS_AT_THE_TEXT = re.compile(
    rf"""\b(?:according\ to|based\ on|in|from|of|per)\ (?:the\ |both\ )?{_TEXT}
        (?:\ (?:above|provided|given))?(?=\s*(?:[,.?:]|$)|\ (?:wh|how|is|are|was|were|do|about))
    | \bthe\ {_TEXT}\ (?:say|state|mention|describe|discuss|suggest|refer|give|provide|list)s?\b
    | \b(?:mentioned|described|discussed|listed|shown)\ (?:above|below|here|earlier)\b
    | \b(?:aforementioned|above-mentioned)\b
    | \b(?:laut|gemäß|im|dem|diese[mr])\ (?:text|abschnitt|dokument|artikel)\b(?!\ \d)
    | \b(?:selon|d['’]après|dans)\ (?:le\ |ce\ |cet\ |l['’])(?:texte|passage|document|extrait)\b
    | \b(?:según|en|con)\ (?:el|este)\ (?:texto|pasaje|documento|fragmento)\b
    | \b(?:segundo\ o|com\ o|no|neste)\ (?:texto|trecho)\b
    | \b(?:secondo\ il|nel)\ (?:testo|brano)\b
    | \b(?:volgens|in)\ de(?:ze)?\ tekst\b | \b(?:согласно\ тексту|в\ (?:этом\ )?тексте)\b
    | 文中|本文|上文|上述|这篇|这段|根据(?:文本|文章|段落)|この(?:文章|文書|記事|テキスト)|上記
    | 본문|이\ 글|지문에|(?:पाठ|गद्यांश|अनुच्छेद)\ (?:के\ अनुसार|में)|وفق\w*\ للنص|في\ النص""",
    re.IGNORECASE | re.VERBOSE,
)
_PRONOUN = r"""he|she|him|his|her|they|them|their|its
    | it(?!\ .*\b(?:to|that|if|when|for)\ )"""  # but not that of "how long does it take to …"
_ASKING = r"""wh\w+|how|many|much|long|often|old|year|is|are|was|were|do|does|did|has|have|had|can
    |will|would|should|in|on|at|to|for|of|the|an?|name|kind|type"""
_DANGLES = re.compile(
    rf"\b(?:this|these)\b | ^(?:(?:{_ASKING})\W+)*(?:\w+\ )?(?!(?-i:IT))(?:{_PRONOUN})\b",
    re.IGNORECASE | re.VERBOSE,
)
_DANGLES_ELSEWHERE = re.compile(
    r"""\b(?:diese[mnrs]?|cet|cette|ces|est[ao]s|quest[aeio]|эт(?:от|ой|ом|ого|их))\b
    | ^(?:[他她它]|彼女?[はがの])|这个|这些|这种|この|その""",
    re.IGNORECASE | re.VERBOSE,
)


def needs_its_passage(question: str, passage: str) -> bool:
    """Whether it points at the text, has a pronoun for its subject, or names nothing of it."""
    dangles = _DANGLES if is_english(passage) else _DANGLES_ELSEWHERE
    named = content_terms(question) or set(terms(question))
    return bool(
        _POINTS_AT_THE_TEXT.search(question)
        or dangles.search(question)
        or named.isdisjoint(terms(passage))
    )


def copies(question: str, passage: str) -> bool:
    """Any search by words finds such a question's passage, so it tells no retrievers apart."""
    own = words(question)
    run = SequenceMatcher(None, own, words(passage), autojunk=False).find_longest_match().size
    length = run / 2 if len(own) > 2 * len(question.split()) else run
    return length >= (LEAST_COPIED if run >= COPIED * len(own) else SURELY_COPIED)


class Asked:
    """The questions so far."""

    def __init__(self) -> None:
        self._wordings: set[frozenset[str]] = set()
        self._meanings: list[tuple[set[str], set[str]]] = []  # what each names, and its answer

    def add(self, case: Case) -> bool:
        """False for a repeat: it has another's words, or about its subject and its answer.

        Where each names something that the other doesn't, they are two questions of one pattern.
        """
        wording, named = frozenset(terms(case.query)), content_terms(case.query)
        answer = added_terms(case.gold_answer or "", case.query)
        if wording in self._wordings or any(
            (named <= other or other <= named) and _alike(named, other) and _alike(answer, its)
            for other, its in self._meanings
        ):
            return False
        self._wordings.add(wording)
        self._meanings.append((named, answer))
        return True


def _alike(one: set[str], other: set[str]) -> bool:
    return len(one & other) >= ALIKE * len(one | other)
