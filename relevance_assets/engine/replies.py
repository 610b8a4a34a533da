"""Finds the verdict in what a model wrote. The rubric's own reader takes it from there."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

from relevance_assets.domain.calls import Call, ParsedReply
from relevance_assets.domain.verdicts import Verdict
from relevance_assets.domain.versions import RubricVersion
from relevance_assets.engine.openai.responses import Fault, Response, understand
from relevance_assets.rubrics import BUILT_IN, rubric_of
from relevance_assets.rubrics.replies import Expected, InvalidReply, Json, Reply

_THINKING = "think|thinking|thought|reasoning|reflection|scratchpad|analysis"
_LANDMARK = re.compile(rf'<(/?)({_THINKING})>|\{{\s*"')
_STRING = re.compile(r'"(?:[^"\\\n]++|\\.)*+"')
_MOST_FALSE_STARTS = 50  # each may scan the rest of the reply


def read(call: Call, response: Response | None = None) -> ParsedReply:
    """Needs only what the ledger holds, so a reply that outlived its process can be read too."""
    response = response or understand(call.http_status or 200, call.raw_reply or "")
    reader, fractions = _reader(call.rubric, call.rubric_version)
    try:
        if response.refusal:
            raise Fault("refusal", f"the model refused: {response.refusal[:200]}")
        if response.finish_reason == "content_filter":
            raise Fault("content_filter", "the endpoint's content filter stopped the reply")
        if response.finish_reason == "length":
            raise Fault("cut_off", "the reply was cut off at the token limit")
        expected = Expected(len(call.positions), call.high_risk, fractions)
        verdicts = parse(response.text, reader, expected, _quoted(call.request_tail, reader.field))
    except Fault as fault:
        return ParsedReply(call, (), str(fault))
    at = call.positions  # a call may hold only some of its request's items
    for place, verdict in enumerate(verdicts):
        if offset := verdict.twin_offset:
            verdicts[place] = replace(verdict, twin_offset=at[place + offset] - at[place])
    return ParsedReply(call, verdicts)


def parse(text: str, reader: Reply, expected: Expected, quoted: list[Json]) -> list[Verdict]:
    """A verdict for each item. The `quoted` objects stand in the judged text, and so are none."""
    try:
        if not text.strip():
            raise InvalidReply("the reply was empty")
        found = [fields for fields in _objects(text) if reader.field in fields]
        own = [fields for fields in found if fields not in quoted]
        if found and not own:
            raise InvalidReply("its only JSON object was copied from the text that you judge")
        if not own:
            raise InvalidReply(f"the reply held no JSON object with {reader.field}")
        if any(other != own[0] for other in own):
            raise InvalidReply("the reply held several verdicts that differ")
        return reader.read(own[0], expected)
    except InvalidReply as problem:
        raise Fault("invalid_reply", str(problem)) from None


@lru_cache(64)
def _reader(rubric: str, stored: str | None) -> tuple[Reply, bool]:
    if stored is None:  # a call from ledger format 1
        return BUILT_IN[rubric].reader, False
    version = RubricVersion.model_validate_json(stored)
    return rubric_of(version).reader, version.fractions


def _quoted(request_tail: str, field: str) -> list[Json]:
    """The verdict-shaped objects in a case's texts, which its message holds as JSON strings."""
    if f'{field}\\\\\\"' not in request_tail:
        return []
    message, _ = _DECODER.raw_decode('"' + request_tail)
    found = []
    for string in _STRING.findall(message):
        if field in string:
            with suppress(ValueError):
                text = json.loads(string)
                for start in list(re.finditer(r'\{\s*"', text))[:1000]:
                    with suppress(ValueError, RecursionError, InvalidReply):
                        found.append(_DECODER.raw_decode(text, start.start())[0])
    return found


def _unique(pairs: list[tuple[str, Any]]) -> Json:
    fields = dict(pairs)
    if any(fields[name] != value for name, value in pairs):
        raise InvalidReply("a field was given twice, with different values")
    return fields


_DECODER = json.JSONDecoder(strict=False, object_pairs_hook=_unique)  # allows raw newlines


def _objects(text: str) -> list[Json]:
    """The outermost JSON objects, but for those in the model's thinking."""
    objects: list[Json] = []
    at = false_starts = 0
    while mark := _LANDMARK.search(text, at):
        at = mark.end()
        if mark[1]:  # a chat template may open the block itself, so only its end shows
            objects.clear()
        elif mark[2]:
            at = text.find(f"</{mark[2]}>", at)
            if at < 0:
                raise InvalidReply(f"a <{mark[2]}> block was never closed")
            at += len(mark[2]) + 3
        else:
            try:
                found, at = _DECODER.raw_decode(text, mark.start())
                objects.append(found)
            except (ValueError, RecursionError):
                false_starts += 1
                if false_starts > _MOST_FALSE_STARTS:
                    raise InvalidReply("the reply was not valid JSON") from None
    return objects
