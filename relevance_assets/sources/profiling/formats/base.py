"""The helpers that several tools' modules need."""

from typing import Any

from relevance_assets.sources import names
from relevance_assets.sources.layout import Layout
from relevance_assets.sources.payloads import printed
from relevance_assets.sources.profiling.nesting import Flat
from relevance_assets.sources.reading import brief


def expected_outputs(name: str, flat: Flat, inputs: str, parent: str) -> Layout:
    """In a tool's dataset, the outputs are what people expect, not what a system gave."""
    gold = flat.text_in(parent, "gold_answer") or (parent if flat.holds_text(parent) else "")
    texts = [column for column in flat.under(parent) if flat.holds_text(column)]
    if texts and not gold and flat.mapping.gold_answer is None:
        flat.table.log.warn(
            f"it is not plain which field of {parent} is the gold answer. "
            f"If it is {brief(texts[0])}, {flat.remedy(gold_answer=texts[0])}."
        )
    roles = {"gold_answer": gold, "answer": ""}
    if any(names.known_as(column) == "passages" for column in flat.under(parent)):
        roles["passages"] = ""
    return Layout(name, roles, own=flat.fields_of(inputs))


def ideal_context(flat: Flat, column: str) -> dict[str, str]:
    """The role of a column that holds what should be retrieved, under a name for what was."""
    mapping = flat.mapping
    claimed = any(isinstance(name, str) and names.same(name, column) for _, name in mapping)
    if claimed or not flat.sample(column):
        return {}
    others = [other for other in flat.columns if other != column]
    if any(names.known_as(other) in ("passages", "passage") for other in others):
        return {"evidence_texts": column}
    if flat.outputs:  # evidence is the dataset's, so a system's context is what it retrieved
        return {}
    if mapping.passages is None:
        flat.table.log.notes.append(
            f"In this format {brief(column)} is the ideal retrieval, so it is not judged. If it "
            f"holds what your system retrieved, {flat.remedy(passages=column)}."
        )
    return {"evidence_texts": column, "passages": ""}


def objects(value: object) -> list[dict[str, Any]]:
    """The objects in a list, also a printed one. Anything else has none."""
    found = printed.unprinted(value)
    return [part for part in found if isinstance(part, dict)] if isinstance(found, list) else []


def spread_scores(flat: Flat, column: str) -> tuple[str, ...]:
    """A list of `{"name", "score"}` becomes a column for each name, which can be a signal."""
    made: dict[str, None] = {}
    for _, row in flat.table.rows.edit():
        for metric in objects(row[column]) if isinstance(row.get(column), list) else ():
            if isinstance(metric.get("name"), str):
                row[name := f"{column}.{metric['name']}"] = metric.get("score")
                made[name] = None
    flat.columns += made
    return tuple(made)
