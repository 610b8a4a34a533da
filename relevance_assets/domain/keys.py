"""Every formula for a key or id that is stored. None of them may change.

A request key that moves makes every user pay again. A text key that moves loses people's labels.
A fingerprint that moves makes sensors start runs. So a new field enters through `if_any`, and
tests/domain/test_keys.py holds each formula to the values that earlier releases gave.

One stored id is not here, since DuckDB computes it: `judgment_id`, in warehouse/scores.py.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from relevance_assets.domain.calls import Request
    from relevance_assets.domain.cases import Case, Passage
    from relevance_assets.domain.versions import JudgeVersion, RubricSpec, RubricVersion


def digest(*parts: object) -> str:
    """A stable 128-bit name for JSON-like values."""
    return text_id(json.dumps(parts, sort_keys=True, separators=(",", ":")))


def text_id(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def if_any(*parts: object) -> tuple[object, ...]:
    """For fields that a digest gained later: where all are empty, it stays what it was."""
    return parts if any(parts) else ()


# Ids for what a dataset leaves unnamed


def query_id(query: str, earlier_queries: Sequence[str]) -> str:
    follow_up = f"-{digest(earlier_queries)[:8]}" if earlier_queries else ""
    return "q-" + digest(query)[:12] + follow_up


def conversation_id(asked: str | Sequence[str]) -> str:
    return "c-" + digest(asked)[:12]


def passage_id(text: str) -> str:
    return "p-" + text_id(text)[:10]


# Snapshots and their cases


def snapshot_id(cases: Iterable[Case]) -> str:
    whole = hashlib.sha256()
    for c in cases:
        passages = c.passages and [(p.id, p.text, p.label, p.score) for p in c.passages]
        asked = (c.id, c.query, c.gold_answer, dict(c.tags), c.split)
        given = (c.answer, c.answer_label, passages, dict(c.signals), c.missing)
        labels = [(p.id, p.labels) for p in c.passages or () if p.labels]
        # An id that is also the tag of its name is in the digest already.
        ids = {"conversation_id": c.conversation_id, "trace_id": c.trace_id}
        untagged = {name: own for name, own in ids.items() if own != c.tags.get(name)}
        later = if_any(c.labels, labels, c.history, untagged, c.evidence_ids)
        evidence = if_any(c.evidence_texts and {"evidence_texts": c.evidence_texts})
        # A trace has but one time, so its id stands for that too.
        time = if_any(c.time and not c.trace_id and {"time": c.time.isoformat()})
        whole.update(
            digest(asked, given, *later, *if_any(c.gold_answers), *evidence, *time).encode()
        )
    return whole.hexdigest()[:32]


def case_key(case: Case) -> str:
    """Names what the system was asked. Two evaluations' cases are paired by it."""
    return digest(case.id, case.query, case.gold_answer, *if_any(case.history))


def outputs_key(case: Case) -> str:
    """Names what the system gave."""
    return digest(case.answer, case.passages and [passage.text for passage in case.passages])


# Items. A text key names the text that a grade or a label is about. Ids have no part in it, and
# neither has the prompt's wording.


def answer_key(case: Case) -> str:
    context = [passage.text for passage in case.passages or ()]
    return digest("answer", case.query, context, case.answer, *if_any(case.history))


def passage_key(case: Case, passage: Passage) -> str:
    return digest("passage", case.query, case.gold_answer, passage.text, *if_any(case.history))


def text_keys(
    rubric: RubricSpec, case: Case, places: Iterable[tuple[Passage | None, Sequence[int] | None]]
) -> list[str]:
    """Under any other rubric: for each of a case's items, given by its passage or its span."""
    shown: dict[str, object] = {field: getattr(case, field) for field in rubric.shows}
    if "passages" in shown:
        context = () if rubric.unit == "passage" else case.passages or ()
        shown["passages"] = [passage.text for passage in context]
    common = digest(rubric.name, rubric.scale.names, shown, case.history)
    return [digest(common, passage and passage.text, span) for passage, span in places]


def cut_id(rubric: RubricSpec, sentence_rules: int) -> str:
    """Names all that decides which items a case has, and what their labels mean."""
    parts = rubric.unit, rubric.needs, rubric.shows, rubric.scale.names, sentence_rules
    return f"{rubric.name}/{digest(*parts)}"


def sheet_row_code(
    evaluation_id: str, text_key: str, source: str, exported_at: datetime | None
) -> str:
    """Ends an item's name in a review sheet."""
    return digest(evaluation_id, text_key, source, str(exported_at))[:8]


# Requests and calls


def request_settings(version: RubricVersion, schema: Mapping[str, object], system: str) -> str:
    """What all of a rubric version's requests share."""
    first_temperature = version.temperatures[0]
    return digest(
        version.model, first_temperature, version.max_tokens, version.params, schema, system
    )


def request_key(settings: str, user_message: str) -> str:
    return digest(settings, user_message)


def repeat_key(request_key: str, old: Iterable[str], new: Iterable[str], number: int) -> str:
    """For the same message again. `old` and `new` are the keys in which two outputs differ."""
    return request_key + digest(sorted(old), sorted(new), number)[:16]


def repeated_key(key: str) -> str:
    """The key of the request that a repeat asks again. Any other key is its own."""
    return key[:32]


def embedded_request_key(
    version: RubricVersion, request: Request, text_keys: Sequence[str], *, shows_gold: bool
) -> str:
    """The embedded judge also reads a gold answer that a prompt would not show."""
    unshown_gold = not shows_gold and request.gold_answer
    more = if_any(unshown_gold, request.gold_answers, not request.context_recorded)
    return digest(version.model_version, *text_keys, *more)


def call_key(request_hash: str, attempt: int, created_at: datetime) -> str:
    """Names a call in the warehouse, whichever ledger it came from."""
    return digest(request_hash, attempt, created_at.isoformat())


def dialect_note(version: RubricVersion, address: str, azure_api_version: str | None) -> str:
    """Names the ledger's note of what an endpoint rejects."""
    # With the settings, since `reasoning_effort` may decide whether a temperature is taken.
    where = address, azure_api_version
    return f"dialect/{version.model}/{digest(where, version.params, version.max_tokens)}"


# Judge versions. They have three kinds of id:
#
#   id           equal ids give equal grades. Baselines and calibration go by it.
#   raw id       equal raw ids give equal verdicts, before any mapping. The canary goes by it.
#   fingerprint  what the user configured, so an upgrade leaves it as it is. Sensors go by it.
#
# Each is made of a model version and a prompt version, which the public tables show.


def prompt_version(version: RubricVersion) -> str:
    spec = version.spec
    levels = spec and [spec.unit, spec.scale.model_dump(mode="json")]
    later = if_any(levels, version.fractions)
    return digest(version.prompt, version.examples, version.risk_level, *later)[:12]


def embedded_weights(
    rubric: str, rules: int, thresholds: Mapping[str, object], file_hashes: Sequence[Sequence[str]]
) -> str:
    """The embedded judge's model version."""
    return f"embedded-{digest(rubric, rules, thresholds, file_hashes)[:12]}"


def unread_weights(settings: Mapping[str, object]) -> str:
    """Stands in for that where the models are left unread, as a sensor leaves them."""
    return f"unread-{digest(settings)[:12]}"


def raw_id(version: RubricVersion) -> str:
    if version.rearranged and not version.embedded:
        return digest(_as_configured(version), "rearranged")[:12]
    return _as_configured(version)


def rubric_version_id(version: RubricVersion) -> str:
    return _with_mapping(raw_id(version), version)


def judge_version_id(judge: JudgeVersion) -> str:
    return digest(*map(rubric_version_id, judge.values()))[:12]


def fingerprint(judge: JudgeVersion) -> str:
    """It covers prompts even where the embedded judge reads none."""
    versions = judge.values()
    configured = digest(*(_with_mapping(_as_configured(one), one) for one in versions))[:12]
    needs = [one.spec.needs for one in versions if one.spec]
    return digest(configured, *map(prompt_version, versions), *needs)[:12]


def _as_configured(version: RubricVersion) -> str:
    asked = () if version.embedded else (prompt_version(version), version.parameters)
    return digest(version.rubric, version.model_version, *asked)[:12]


def _with_mapping(name: str, version: RubricVersion) -> str:
    return digest(name, version.mapping)[:12] if version.mapping else name


# Sensors' cursors. Settings come without the keys that have their defaults, so that a release which
# adds a key starts no run.

CONFIG_DIGEST_PREFIX = "config:"  # the first release's cursors lack it, and covered defaults too


def config_digest(settings: Mapping[str, object]) -> str:
    return CONFIG_DIGEST_PREFIX + digest(settings)


def files_digest(file_hashes: Sequence[str], settings: Mapping[str, object]) -> str:
    """Changes when a dataset's files do, or the way in which they are read."""
    return digest(file_hashes, settings)


def change_key(judge: JudgeVersion, files: str) -> str:
    """A sensor asks for a run when this changes."""
    return digest(fingerprint(judge), files)[:12]
