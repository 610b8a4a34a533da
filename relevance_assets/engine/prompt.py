"""From a case to the requests that judge it: messages, reply schema and ledger key."""

import json
import re
from collections.abc import Iterator, Sequence

from relevance_assets.domain import keys
from relevance_assets.domain.calls import Request
from relevance_assets.domain.cases import Case
from relevance_assets.domain.versions import RubricVersion
from relevance_assets.engine import layout, splitting
from relevance_assets.rubrics import Item, placeholders, rubric_of
from relevance_assets.rubrics.replies import Expected, Json
from relevance_assets.rubrics.units import PASSAGE
from relevance_assets.text.sentences import Span

SURROUNDINGS = 2000  # characters shown around sentences, where a request lacks their neighbours
NOT_RECORDED = (
    "(It was not recorded. Conclude nothing from that: take it that the context could answer the "
    "query, and that it bears the answer out.)"
)
_ENCODER = json.JSONEncoder(ensure_ascii=False)


def to_json(value: object) -> str:
    """Non-ASCII text stays as it is, but for lone surrogates, which UTF-8 can't carry."""
    return _ENCODER.encode(value).encode(errors="backslashreplace").decode()


def quote(value: object) -> str:
    """JSON in which no text can close a template's tag, or pass for a chat model's own tokens."""
    return to_json(value).replace("</", "<\\/").replace("<|", "\\u003c|")


def inputs_among(names: Sequence[str]) -> re.Pattern[str]:
    return placeholders.pattern([name for name in names if name in placeholders.INPUTS])


class Prompt:
    """One rubric version, ready to be filled in."""

    def __init__(self, version: RubricVersion) -> None:
        self.version, self.rubric = version, rubric_of(version)
        is_whole, reader = self.rubric.reply is not None, self.rubric.reader
        names = placeholders.OF_WHOLE_PROMPTS if is_whole else placeholders.OF_RUBRIC_FILES
        arrange = layout.as_written if is_whole and not version.rearranged else layout.rearranged
        system, self._template = arrange(version.prompt, inputs_among(names))
        self._placeholder = placeholders.pattern(names)
        self._fixed = {
            "EXAMPLES": version.examples or "",
            "RISK_LEVEL": version.risk_level or "",
            "SCALE": self.rubric.scale.describe(),
        }
        self.system = self._placeholder.sub(lambda found: self._fixed[found[1]], system)
        note = self.rubric.high_risk_note if version.risk_level == "high" else None
        if note:
            self.system += f"\n{note}"
        self._asks_uncertainty = note is not None
        # A model may follow a prompt's own sample reply to the letter, and no schema at all.
        self.strict = not (
            version.rearranged and layout.sample_fields(version.prompt, reader.field)
        )
        self.demands_uncertainty = self._asks_uncertainty and self.strict
        self.stored = version.model_dump_json()  # with each call, so that it can be read later
        self._settings = keys.request_settings(version, self.schema(1, counted=False), self.system)

    def schema(self, size: int, *, counted: bool = True) -> Json:
        expected = Expected(size, self._asks_uncertainty, self.version.fractions)
        schema = self.rubric.reader.schema(expected, counted=counted)
        return schema if self.strict else layout.opened(schema, self.system)

    def requests(
        self, case: Case, items: Sequence[Item]
    ) -> Iterator[tuple[Request, Sequence[Item]]]:
        """Each request for these items of a case, with the items in its order.

        An item is in several where its evidence is too long for one.
        """
        for request, own in splitting.requests(self.rubric, self.version, case, items):
            if self.version.embedded:
                texts, shows_gold = self.rubric.text_keys(own), "gold_answer" in self.rubric.shows
                key = keys.embedded_request_key(self.version, request, texts, shows_gold=shows_gold)
            else:
                key = keys.request_key(self._settings, self.user(request))
            yield request._replace(key=key), own

    def user(self, request: Request, positions: Sequence[int] | None = None) -> str:
        """The message that asks about the request's items, or only about those at `positions`.

        It is filled in one pass, so a placeholder inside a case's text stays text.
        """
        if positions is not None:
            request = request.only(positions)

        def fill(found: re.Match[str]) -> str:
            match found[1]:
                case "QUERY":
                    return quote(request.query)
                case "GOLD_ANSWER":
                    return quote(request.gold_answer)
                case "ANSWER":
                    return quote(request.answer)
                case "CONTEXT" | "PASSAGES" if not request.context_recorded:
                    return NOT_RECORDED
                case "CONTEXT":
                    numbered = enumerate(request.texts, 1)
                    return "\n".join(f"[{n}] {quote(text)}" for n, text in numbered) or "(none)"
                case "PASSAGES":
                    named = zip(PASSAGE.ids(len(request.texts)), request.texts, strict=True)
                    return quote([{"id": name, "text": text} for name, text in named])
                case "SENTENCES":
                    return quote(list(self._sentences(request)))
            return self._fixed[found[1]]

        message = self._placeholder.sub(fill, self._template)
        if request.history:
            turns = quote([turn._asdict() for turn in request.turns])
            return f"Conversation before the query (JSON data): {turns}\n{message}"
        return message

    def _sentences(self, request: Request) -> Iterator[Json]:
        """Those to grade, with ids, among the text around them, so that "It" means something."""
        unit, spans = self.rubric.unit, [Span(*span) for span in request.spans]
        text: str = getattr(request, unit.field or "")
        ends = [max(0, spans[0].start - SURROUNDINGS), *(span.end for span in spans)]
        for name, span, last_end in zip(unit.ids(len(spans)), spans, ends, strict=False):
            if between := text[last_end : span.start].strip():
                yield {"not_graded": between}
            yield {"id": name, "text": text[span.start : span.end]}
        if after := text[ends[-1] : ends[-1] + SURROUNDINGS].strip():
            yield {"not_graded": after}
