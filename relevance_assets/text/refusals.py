"""Refusals, courtesies and lead-ins, which state nothing. They are known by their English words."""

import re
from collections.abc import Iterable, Iterator

from relevance_assets.text.overlap import words
from relevance_assets.text.reasoning import without_reasoning
from relevance_assets.text.sentences import sentence_texts, without_citations

_NOT = r"(?:n['’]t|not|\bno|\bunable\ to)"
_SOURCE = r"""(?:context|passages?|documents?|documentation|docs|sources?|articles?|texts?
    |question|information|help\ cent(?:er|re)|knowledge\ base|search\ results)"""
# A whole sentence that can be nothing but a refusal.
_BARE_REFUSAL = r"""idk|n/a|unknown|unanswerable|unsure|unclear|not\ (?:known|found)
    |(?:I\ )?(?:dunno|(?:do\ not|don['’]?t)\ know)(?:\ that|\ the\ answer(?:\ to\ (?:that|this))?)?
    |(?:I\ )?can(?:not|['’]?t)\ (?:say|tell|answer(?:\ that|\ this)?)
    |(?:I\ have\ )?no\ (?:idea|clue|answer|info|information)(?:\ found|\ available)?
    |(?:I['’]m\ |I\ am\ )?not\ sure|no\ results?\ found|nothing\ found
    |(?:insufficient|not\ enough)\ (?:information|context|data)"""
_DECLINES = re.compile(
    rf"""\bI\b.{{0,12}}{_NOT}\ (?:\w+\ ){{0,3}}?
            (?:know|find|answer|tell|say|see|determine|sure|idea|information|details|help|assist
            |confirm|provide|access)\b
    | \b{_SOURCE}\b(?:\ \w+){{0,10}}?\ ?{_NOT}\ (?:\w+\ )?
            (?:say|state|mention|contain|cover|include|provide|specify|answer|address|give|explain
            |identify|indicate|discuss|list)
    | \b(?:no|not\ enough|insufficient)\ (?:\w+\ )?(?:information|mention)
            \ (?:about|on|in|of|to|regarding|available|provided)\b
    | ^(?:do|does)\ not\ (?:\w+\ )?(?:mention|specify)
    | {_NOT}\ (?:\w+ly\ )?(?:mentioned|specified|stated)\W*$
    | \b(?:nothing|none)\ (?:in|of)\ the\ (?:\w+\ )?{_SOURCE}\b
    | {_NOT}\ (?:\w+\ ){{1,2}}(?:in|from|by)\ the\ (?:\w+\ )?{_SOURCE}\b
    | \b(?:question|query|answer)\ can(?:not|['’]t)\ be\ (?:\w+\ )?(?:answered|provided|given)
    | ^\W*unable\ to\ (?:answer|find|help)
    | ^\W*(?:{_BARE_REFUSAL})\W*$""",
    re.IGNORECASE | re.VERBOSE,
)
# What may stand before a statement: "Sorry, it costs €5."
_OPENING = re.compile(
    r"""(?:(?:(?:I['’]m\ |I\ am\ )?(?:so\ |very\ )?sorry(?:\ (?:to\ hear|for|about)[^\d,.!;:]*)?
        |(?:I\ |my\ )?apologi[sz]?es?(?:\ for[^\d,.!;:]*)?|(?:hi|hello|hey)(?:\ \w+)?
        |good\ (?:morning|afternoon|evening|news|luck)|(?:thanks|thank\ you)(?:\ for[^\d,.!;:]*)?
        |(?:that['’]s\ a\ )?(?:good|great)\ question|sure|certainly|of\ course|ok(?:ay)?
        |no\ problem|you['’]re\ welcome|(?:best|kind)\ regards|unfortunately|however
    )\s*(?:[,.!:;—–]+\s*|$)(?:(?:but|and)\ )?)+""",
    re.IGNORECASE | re.VERBOSE,
)
_REPLY = rf"""(?:{_SOURCE}|answers?|summary|overview|breakdown|details?|results?|findings|info
    |explanation|response|steps|points|list|rundown|following)\b"""
# A few words, with no figure and no clause that could state something.
_MORE = r"(?:\ (?!that\ (?!up|down|for))[^\W\d]+(?:['’-]\w+)?){0,10}?"
# What only announces an answer: "Here is what I found." It too may stand before a statement.
_LEAD_IN = re.compile(
    rf"""(?:(?:
      (?:here|below|the\ following)(?:['’]s|\ is|\ are)
        \ (?:what|how|why|(?:\w+\ ){{1,3}}{_REPLY}){_MORE}
    | here\ (?:you\ go|you\ are|it\ is)|(?:please\ )?see\ below
    | in\ (?:short|summary)|to\ sum(?:\ up|mari[sz]e)|I\ can\ help(?:\ you)?(?:\ with\ th(?:at|is))?
    | (?:this|that)(?:['’]s|\ is)\ (?:what|all)\ (?:I|we|the\ (?:\w+\ )?{_SOURCE}){_MORE}
    | let(?:\ me|['’]s)
        \ (?:explain|check|look|see|help|break|walk|summari[sz]e|find|search|take\ a\ look){_MORE}
    | (?:I|we)(?:['’]ve|\ have)?\ (?:found|searched|checked|reviewed|looked\ (?:at|in|into|through))
        \ (?:this|that|it|(?:\w+\ ){{0,3}}{_REPLY})(?:\ for\ you|\ (?:in|about|on)\b{_MORE})?
    | (?:based\ on|according\ to|to\ answer)\ (?:\w+\ ){{1,3}}{_SOURCE}(?:\ provided)?
    | the\ (?:\w+\ )?{_REPLY}\ (?:is|are)\ (?:as\ follows|below)
    )\s*(?:[,.!:;—–…]+\s*|$)(?:and\ )?)+""",
    re.IGNORECASE | re.VERBOSE,
)
_ONLY_REFUSAL = re.compile(rf"(?:{_BARE_REFUSAL})\W*", re.IGNORECASE | re.VERBOSE)
_COURTESY = re.compile(
    r"""let\ (?:me|us)\ know|(?:feel\ free|hesitate)\ to\ (?:ask|reach|contact)|anything\ else
    |^(?:I\ )?hope\b|^I\ understand\b|(?:happy|glad)\ to\ (?:help|assist)|^have\ a\ \w+\ day""",
    re.IGNORECASE | re.VERBOSE,
)
_TURN = re.compile(r"[,;]? (?:but|however,?|although|though) |; |, (?=which )", re.IGNORECASE)


def is_refusal(answer: str) -> bool:
    """Whether the answer opens by saying that it can't answer. A blank answer is no refusal."""
    return declines(next(_all_parts(answer), ""))


def only_refuses(answer: str) -> bool:
    """Whether the answer declines, and states nothing besides."""
    return is_refusal(answer) and all(map(declines, _all_parts(answer)))


def gives_no_answer(answer: str, query: str, sources: Iterable[str]) -> bool:
    """Whether it declines, and what it adds, such as whom to ask, is not from the sources."""
    if not is_refusal(answer):
        return False
    rest = words(" ".join(part for part in _all_parts(answer) if not declines(part)))
    own = {word for word in rest if len(word) > 3 or word.isdigit()} - set(words(query))
    drawn = own.intersection(word for text in sources for word in words(text))
    return len(drawn) < 2 or 2 * len(drawn) <= len(own)


def surely_states_nothing(sentence: str) -> bool:
    """Whether it is a bare refusal or a lead-in. Other sentences take a judge to tell."""
    rest = _after(_OPENING, " ".join(without_citations(sentence).replace("*", "").split()))
    said = _after(_LEAD_IN, rest)
    return bool(_ONLY_REFUSAL.fullmatch(said) or (rest and not said))


def declines(sentence: str) -> bool:
    return bool(_DECLINES.search(sentence))


def statement(sentence: str) -> str:
    """What is left of a sentence without refusals, courtesies and lead-ins. It may be nothing."""
    return "; ".join(part for part in _parts(sentence) if not declines(part))


def _after(opening: re.Pattern[str], sentence: str) -> str:
    found = opening.match(sentence)
    return sentence[found.end() :] if found else sentence


def _all_parts(answer: str) -> Iterator[str]:
    for sentence in sentence_texts(without_reasoning(answer)):
        yield from _parts(without_citations(sentence))


def _parts(sentence: str) -> list[str]:
    sentence = _after(_LEAD_IN, _after(_OPENING, " ".join(sentence.split())))
    mixed = declines(sentence) or _COURTESY.search(sentence)
    parts = _TURN.split(sentence) if mixed else [sentence]
    return [part for part in parts if any(map(str.isalnum, part)) and not _is_courtesy(part)]


def _is_courtesy(part: str) -> bool:
    """With a figure in it, it is more than that: "Let us know within 30 days"."""
    return bool(_COURTESY.search(part)) and not declines(part) and not re.search(r"\d", part)
