"""Which queries share a session with a service that remembers them, and in what order."""

import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from relevance_assets.config.systems import SESSION, HttpConfig
from relevance_assets.domain.cases import Case


@dataclass
class Session:
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    heard: int = 0  # how many of the conversation's turns the service has answered in it

    def begin_again(self) -> None:
        self.id, self.heard = str(uuid.uuid4()), 0


@dataclass
class Conversation:
    turns: list[Case]
    # The places of turns that only a history holds. They are sent for the service's memory.
    reminders: set[int] = field(default_factory=set)


def conversations(cases: Sequence[Case], config: HttpConfig) -> Iterator[Conversation]:
    """Without a session id, each case stands alone."""
    if SESSION not in config.placeholders:
        yield from (Conversation([case]) for case in cases)
        return
    grouped: dict[str | int, list[Case]] = {}
    for at, case in enumerate(cases):
        grouped.setdefault(case.conversation_id or at, []).append(case)
    for turns in grouped.values():
        turns.sort(key=lambda case: len(case.history))
        if "history" in config.placeholders or not turns[-1].history:
            yield Conversation(turns)
        else:
            yield from _as_their_histories_say(turns)


def _as_their_histories_say(turns: list[Case]) -> Iterator[Conversation]:
    """A sample leaves gaps between turns, and a reworded turn starts a branch."""
    conversation = Conversation([])
    for case in turns:
        sent = [turn.query.strip() for turn in conversation.turns]
        earlier = [turn.content.strip() for turn in case.history if turn.role == "user"]
        is_latest_part = earlier and earlier == sent[-len(earlier) :]
        if earlier[: len(sent)] != sent and not is_latest_part:
            yield conversation
            conversation = Conversation([])
        for query in earlier[len(conversation.turns) :]:
            conversation.reminders.add(len(conversation.turns))
            conversation.turns.append(replace(case, query=query))
        conversation.turns.append(case)
    yield conversation


def resumable(
    golden: Sequence[Case], config: HttpConfig, kept: Mapping[str, Case]
) -> dict[str, Case]:
    """The kept outputs but those of an unfinished conversation, whose session is gone."""
    if SESSION not in config.placeholders:
        return dict(kept)
    unfinished = {case.conversation_id for case in golden if case.id not in kept}
    again = {c.id for c in golden if c.conversation_id and c.conversation_id in unfinished}
    return {id_: output for id_, output in kept.items() if id_ not in again}
