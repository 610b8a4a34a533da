"""Which column holds what: by the dataset's mapping, then by the file's format, then by name."""

import difflib
import re
from dataclasses import dataclass, field
from typing import Any

from relevance_assets.sources import (
    advice,
    conversations,
    labels,
    messages,
    names,
    nesting,
    printed,
    tags,
    values,
)
from relevance_assets.sources.formats import ToolFormat
from relevance_assets.sources.names import ALIASES, ALSO_TAGS, OWN, fold
from relevance_assets.sources.nesting import Flat
from relevance_assets.sources.reading import MAX_NAME, brief, some

_OF_A_LIST = ("passages", "passage_ids", "passage_labels")
_OF_A_PASSAGE = ("passage", "passage_id", "passage_label", "passage_score", "rank")
_TEXTS = ("query", "gold_answer", "answer", "passages")
_LABEL = re.compile(r"(passage_)?labels[.:]([^.]+)", re.I)
_INDEX = re.compile(r"|Unnamed: \d+(\.\d+)?|__index_level_\d+__")


@dataclass
class ColumnPlan:
    roles: dict[str, str]  # role: column
    tags: dict[str, str] = field(default_factory=dict)  # column: the tag's name
    signals: dict[str, str] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)  # column: the rubric; "" for all
    passage_labels: dict[str, str] = field(default_factory=dict)
    unused: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # could be tags, if they were named

    def describe(self) -> list[str]:
        """Nothing for our own format, where there is nothing to tell."""
        own = (*OWN, *ALSO_TAGS, "history", "evidence_texts", "tags", "signals")
        named = self.labels | self.passage_labels
        tagged = [c for c in self.tags if c not in named and c not in self.roles.values()]
        if not (tagged or self.signals or self.unused) and all(
            role == column and role in own for role, column in self.roles.items()
        ):
            return []
        taken = ", ".join(f"{brief(column)} as {role}" for role, column in self.roles.items())
        groups = {"Labels": named, "Tags": tagged, "Signals": self.signals, "Not used": self.unused}
        return [
            f"Read {taken}." + (" One row is one passage." if "passage" in self.roles else ""),
            *(f"{title}: {some(found, 12)}." for title, found in groups.items() if found),
        ]


def plan(flat: Flat, form: ToolFormat) -> ColumnPlan:
    """A file of outputs may lack the dataset's columns, and may have ids in place of queries."""
    log = flat.table.log
    mapped = {role: name for role, name in flat.mapping if isinstance(name, str)}
    if flat.outputs:
        # The dataset's gold answers may be in a column `answer`; among outputs that is the answer.
        mapped = {role: name for role, name in mapped.items() if name and role != "gold_answer"}
    roles = {role: found for role, name in mapped.items() if name and (found := _find(flat, name))}
    signals = {found: name for name in flat.mapping.signals if (found := _find(flat, name))}
    off = {role for role, name in mapped.items() if not name}
    for role, column in form.roles.items():
        rivals = {"passage", "passages"} if role in ("passage", "passages") else {role}
        if role not in off and not rivals & roles.keys() and column not in roles.values():
            if column:
                roles[role] = column
            else:
                off.add(role)
    free = [c for c in flat.columns if c not in {*roles.values(), *signals, *form.added}]
    _by_known_names(flat, free, roles, off)
    _settle_layout(flat, roles, mapped)
    _by_shape_and_words(flat, free, roles, off)
    if not flat.outputs and (idle := [r for r in mapped if mapped[r] and r not in roles]):
        layout = "a passage" if "passage" in roles else "a case"
        raise log.error(
            f"columns.{idle[0]} doesn't apply where one row is {layout}. Use "
            f"{some(_OF_A_PASSAGE if 'passage' in roles else _OF_A_LIST)}, or remove it."
        )
    vague = "passage" not in mapped and fold(roles.get("passage", "")) in ("chunk", "document")
    if vague and (text := next((c for c in free if fold(c) in ("text", "content")), None)):
        log.warn(
            f"{roles['passage']} was read as passage, not {text}. "
            f"If that is wrong, {flat.remedy(passage=text)}."
        )
    if "query" not in roles and flat.has("_id", "title", "text"):
        raise log.error("this is a BEIR corpus, with no queries. Name the folder that holds it.")
    spare = [column for column in free if column not in roles.values()]
    if "query" not in roles and not (flat.outputs and "id" in roles):
        raise log.error(advice.no_query(flat, spare))
    advice.check(flat, roles, spare, settled=off | (mapped.keys() & roles.keys()))
    result = ColumnPlan({role: roles[role] for role in ALIASES if role in roles}, signals=signals)
    taken = {column for role, column in roles.items() if role not in ALSO_TAGS}
    named = [found for name in flat.mapping.tags if (found := _find(flat, name))]
    named += tags.mark_columns(flat)
    for column in free:
        cells = [] if column in taken else list(flat.filled(column))
        if cells and _place(column, cells, result, flat) and column not in named:
            if tags.describes_the_test(column, cells, flat, form):
                named.append(column)
            elif column not in (*roles.values(), *result.labels, *result.passage_labels):
                result.left_out.append(column)
    for column in sorted(set(named), key=flat.columns.index):
        result.tags[column] = tags.name_of(column, flat, result.tags.values())
    return result


def _find(flat: Flat, wanted: str) -> str | None:
    if wanted in flat.columns:
        return wanted
    found = next((column for column in flat.columns if names.same(column, wanted)), None)
    if found is None and not flat.outputs:
        raise flat.table.log.error(
            f"the dataset's columns name {brief(wanted)}, which is not among "
            f"{some(flat.columns, 20)}. Correct the name."
        )
    return found


def _by_known_names(flat: Flat, free: list[str], roles: dict[str, str], off: set[str]) -> None:
    log = flat.table.log
    known = {column: names.alias(column) for column in free}
    doubts: dict[str, list[str]] = {}
    for role in ALIASES:
        rivals = [column for column, alias in known.items() if alias and alias[0] == role]
        if role == "history":  # in plain text it is a tag
            rivals = [c for c in rivals if any(map(conversations.is_history, flat.filled(c)))]
        if role == "evidence_texts" and role not in {*roles, *off}:
            rivals = [c for c in rivals if advice.holds_evidence(flat, c)]
        if role in roles or role in off or not rivals:
            continue
        rivals.sort(key=lambda column: (known[column], column != role))
        if any(fold(column) == "retrievalcontext" for column in rivals):
            # DeepEval's `context` is what should have been retrieved, even where nothing was.
            rivals = [column for column in rivals if fold(column) != "context"]
        best, *others = [c for c in rivals if next(flat.filled(c), None) is not None] or rivals[:1]
        others = [other for other in others if not _twins(flat, best, other)]
        roles[role] = best
        if (
            others
            and role not in (*ALSO_TAGS, "evidence_texts")
            and (role == "answer" or known[best] == known[others[0]])
        ):
            doubts[role] = [best, *others]
        elif others and role in (*_TEXTS, "passage", "evidence_texts"):
            log.warn(
                f"{brief(best)} was read as {role}, not {some(others)}. "
                f"If that is wrong, {flat.remedy(**{role: others[0]})}."
            )
    if doubts:
        chosen = {role: rivals[0] for role, rivals in doubts.items()}
        # Beside `response`, a column named `answer` is most often the gold answer.
        if fold(chosen.get("answer", "")) == "answer" and "gold_answer" not in {*roles, *off}:
            chosen |= {"answer": doubts["answer"][1], "gold_answer": chosen["answer"]}
        said = "; ".join(f"{some(rivals)} could each hold the {r}" for r, rivals in doubts.items())
        example = f", or say which: for example, {flat.remedy(**chosen)}" if flat.mappable else ""
        raise log.error(f"{said}. Rename all but one{example}.")


def _twins(flat: Flat, one: str, other: str) -> bool:
    """ragas' results repeat their inputs under its old names and its new ones."""
    pairs = ((row.get(one), row.get(other)) for _, row in flat.table.rows)
    return all(a == b or (values.blank(a) and values.blank(b)) for a, b in pairs)


def _by_shape_and_words(flat: Flat, free: list[str], roles: dict[str, str], off: set[str]) -> None:
    """Fill the roles that no known name fills, where one column alone plainly fits."""
    for role in _TEXTS:
        if role in off or (role == "passages" and "passage" in roles):
            continue
        held = roles.get(role)
        if held and (next(flat.filled(held), None) is not None or not flat.under(held)):
            continue
        spare = advice.of_a_case(flat, roles, [c for c in free if c not in roles.values()])
        parents = dict.fromkeys(c[: dot.start()] for c in spare for dot in re.finditer(r"\.", c))
        inner = [flat.text_in(p, role) for p in parents if nesting.role_around(p) == role]
        found = [column for column in spare if column in inner]
        if role == "query":
            # The prompt that was made of a query counts only where the query itself is not there.
            found = [c for c in found if not c.startswith("prompt.")] or found
            found = found or [c for c in spare if conversations.is_conversation(flat, c)]
        if role == "query" and flat.outputs and "id" in roles:  # it needs no query
            answered = roles.keys() & {"answer", "passages", "passage"}
            found = [
                c for c in found if not answered and any(map(messages.is_list, flat.sample(c)))
            ]
        elif not found:
            found = [column for column in spare if advice.is_plainly(flat, column, role)]
            if len(found) == 1 and role != "query":
                flat.table.log.notes.append(
                    f"{brief(found[0])} was taken for the {role} by its name. "
                    f"If that is wrong, {flat.remedy(**{role: ''})}."
                )
        if len(found) == 1:
            roles[role] = found[0]


def _settle_layout(flat: Flat, roles: dict[str, str], mapped: dict[str, str]) -> None:
    """One row a case, or one row a passage: keep the roles of the one."""
    of_a_passage = roles.keys() & {"passage_id", "rank"}
    if flat.has("text") and "text" not in roles.values():
        if "query" not in roles and flat.has("_id") and not flat.has("title"):  # BEIR's queries
            roles["query"] = "text"
        elif of_a_passage and not roles.keys() & {"passage", "passages"}:
            roles["passage"] = "text"
    if "passage" in roles and "passages" in roles:
        del roles["passages" if mapped.get("passage") else "passage"]
    elif "passage" in roles and "passage" not in mapped and roles.get("passage_id") != "passage_id":
        if (found := list(flat.filled(roles["passage"]))) and all(map(printed.is_list, found)):
            roles["passages"] = roles.pop("passage")
    elif (
        "passages" in roles
        and fold(roles["passages"]) == "context"
        and not mapped.keys() & {"passage", "passages"}
        and of_a_passage
        and not any(map(printed.is_list, flat.filled(roles["passages"])))
    ):
        roles["passage"] = roles.pop("passages")
    for role in _OF_A_LIST if "passage" in roles else _OF_A_PASSAGE:
        roles.pop(role, None)


def _place(column: str, found: list[Any], result: ColumnPlan, flat: Flat) -> bool:
    """A column with no role is a signal or a label if it says so. Returns if it could be a tag."""
    # People retype headers, and a name that changed its case would be a new metric.
    header = column.lower() if flat.table.cells else column
    if prefix := names.SIGNAL.match(header):
        result.signals[column] = header[prefix.end() :]
        return False
    if (named := _LABEL.fullmatch(header)) and all(map(labels.could_be, found)):
        (result.passage_labels if named[1] else result.labels)[column] = named[2].strip()
    elif header == "labels" and all(map(printed.is_object, found)):
        result.labels[column] = ""
    vacant = [role for role in OWN if role not in result.roles and role != column.lower()]
    close = difflib.get_close_matches(column[:40].lower(), vacant, n=1, cutoff=0.8)
    if close and not names.guesses(column):
        flat.table.log.warn(
            f"{brief(column)} was not read as {close[0]}. If it is that, rename it."
        )
    if (
        _INDEX.fullmatch(column)
        or len(column) > MAX_NAME
        or any(isinstance(value, list | dict | bytes) for value in found)
        or any(isinstance(value, str) and len(value) > MAX_NAME for value in found)
    ):
        if column not in (*result.labels, *result.roles.values()):
            result.unused.append(column or "the unnamed column")
        return False
    return True
