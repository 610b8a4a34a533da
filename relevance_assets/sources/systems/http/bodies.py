"""What a service is sent for a case: `http.body` with its placeholders filled in."""

import json
from collections.abc import Mapping
from types import MappingProxyType

from pydantic import JsonValue

from relevance_assets.config.systems import HISTORY, PLACEHOLDER, SESSION, SETTING, TAG
from relevance_assets.domain.cases import Case

NO_SETTINGS: Mapping[str, JsonValue] = MappingProxyType({})


def body(
    template: JsonValue,
    case: Case,
    settings: Mapping[str, JsonValue] = NO_SETTINGS,
    *,
    session_id: str | None = None,
) -> JsonValue:
    """The template is filled in once, as values: a user's text can't add a key or a placeholder.

    Without `session_id`, the result is the same in every run.
    """
    history: list[JsonValue] = [{"role": t.role, "content": t.content} for t in case.history]
    values: dict[str, JsonValue] = {
        "query": case.query,
        "id": case.id,
        "history": history,
        SESSION: session_id or case.conversation_id or case.id,
        **{TAG + name: value for name, value in case.tags.items()},
        **{SETTING + name: value for name, value in settings.items()},
    }

    def text(name: str) -> str:
        value = values.get(name)
        if value is None:
            return ""
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

    def filled(part: JsonValue) -> JsonValue:
        if isinstance(part, dict):
            return {key: filled(inner) for key, inner in part.items()}
        if isinstance(part, list):  # among a list of messages, the history's take its place
            return [one for p in part for one in (history if p == HISTORY else [filled(p)])]
        if not isinstance(part, str):
            return part
        if whole := PLACEHOLDER.fullmatch(part):
            return values.get(whole[1])
        return PLACEHOLDER.sub(lambda found: text(found[1]), part)

    return filled(template)
