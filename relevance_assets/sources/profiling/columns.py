"""Which column holds what: by the dataset's mapping, then by the file's format, then by name."""

import re

from relevance_assets.sources import conversations, names, values
from relevance_assets.sources.layout import Layout
from relevance_assets.sources.names import ALIASES, ALSO_TAGS, OF_A_PASSAGE, fold
from relevance_assets.sources.payloads import messages, printed
from relevance_assets.sources.profiling import advice, nesting
from relevance_assets.sources.profiling.nesting import Flat
from relevance_assets.sources.reading import BadValue, brief, some

_OF_A_LIST = ("passages", "passage_ids", "passage_labels")
_TEXTS = ("query", "gold_answer", "answer", "passages")


def assign(flat: Flat, layout: Layout) -> list[str]:
    """Completes the layout's roles and named signals. Returns the columns that neither took.

    A file of outputs may lack the dataset's columns, and may have ids in place of queries.
    """
    log = flat.table.log
    mapped = {role: name for role, name in flat.mapping if isinstance(name, str)}
    if flat.outputs:
        # The dataset's gold answers may be in a column `answer`; among outputs that is the answer.
        mapped = {role: name for role, name in mapped.items() if name and role != "gold_answer"}
    roles = {role: found for role, name in mapped.items() if name and (found := find(flat, name))}
    signals = {found: name for name in flat.mapping.signals if (found := find(flat, name))}
    off = {role for role, name in mapped.items() if not name}
    for role, column in layout.roles.items():
        rivals = {"passage", "passages"} if role in ("passage", "passages") else {role}
        if role not in off and not rivals & roles.keys() and column not in roles.values():
            if column:
                roles[role] = column
            else:
                off.add(role)
    free = [c for c in flat.columns if c not in {*roles.values(), *signals, *layout.derived}]
    _by_known_names(flat, free, roles, off)
    _settle_row_kind(flat, roles, mapped)
    _by_shape_and_words(flat, free, roles, off)
    if "history" in roles and not {"query", "answer"} & roles.keys() and not flat.outputs:
        roles["query"] = roles.pop("history")  # it is the whole conversation
    if not flat.outputs and (idle := [r for r in mapped if mapped[r] and r not in roles]):
        unit = "a passage" if "passage" in roles else "a case"
        raise log.error(
            f"columns.{idle[0]} doesn't apply where one row is {unit}. Use "
            f"{some(OF_A_PASSAGE if 'passage' in roles else _OF_A_LIST)}, or remove it."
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
    layout.roles, layout.signals = {role: roles[role] for role in ALIASES if role in roles}, signals
    # Roles that came after files had such columns as tags leave them free.
    taken = {
        column
        for role, column in roles.items()
        if role not in ALSO_TAGS or fold(column) == "requestid"
    }
    return [column for column in free if column not in taken]


def find(flat: Flat, wanted: str) -> str | None:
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
        if role == "trace_id" and not rivals:  # it finds the request just as well
            rivals = [
                c for c in free if fold(c) == "requestid" and "." not in c and c != roles.get("id")
            ]
        if (
            role in roles
            or role in off
            or not (rivals := [c for c in rivals if _holds(flat, c, role)])
        ):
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
            and role not in (*ALSO_TAGS, "evidence_texts", "time")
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


def _holds(flat: Flat, column: str, role: str) -> bool:
    """Some known names are also used for other things, which stay tags."""
    if role == "history":
        return any(map(conversations.is_history, flat.filled(column)))
    if role == "passage_ids" and not re.search("context|passage", column, re.IGNORECASE):
        return not any(names.stands_for(c, "passages") for c in flat.columns)
    if role == "time":
        return "." not in column and _holds_times(flat, column)
    if role == "id" and fold(column).endswith("requestid"):
        # Among outputs it is new each time, and the query joins them to the dataset.
        if flat.outputs and any(names.stands_for(c, "query") for c in flat.columns if c != column):
            return False
        of_passages = "passage" in map(names.known_as, flat.columns)
        ids = {str(cell) for cell in flat.filled(column)}
        return "." not in column and of_passages != (len(ids) == len(flat.table.rows))
    return role != "evidence_texts" or advice.holds_evidence(flat, column)


def _holds_times(flat: Flat, column: str) -> bool:
    orders = values.day_orders(flat.filled(column))
    try:
        times = [values.time(cell, True in orders) for cell in flat.sample(column)]
    except BadValue:
        return False
    if len(orders) != 1:
        flat.table.log.warn(
            f"{brief(column)} was not read as the time, since the day or the month could be first. "
            "Write its dates as 2026-03-14."
        )
    return bool(times) and len(orders) == 1


def _is_conversation(flat: Flat, column: str) -> bool:
    sent_back = column.lower().startswith(("output", "response", "reference", "expect"))
    is_other = sent_back or "history" in column.lower()
    return not is_other and any(map(messages.is_list, flat.sample(column)))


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
            found = found or [c for c in spare if _is_conversation(flat, c)]
        if role == "passages" and "answer" in roles:  # beside the answer, in the same reply
            beside = roles["answer"].rpartition(".")[0]
            found = [c for c in spare if beside and _is_beside(flat, c, beside)]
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


def _is_beside(flat: Flat, column: str, parent: str) -> bool:
    around, _, field = column.rpartition(".")
    named = any(guess.role == "passages" for guess in names.guesses(field))
    listed = any(isinstance(cell, list) for cell in flat.sample(column))
    return (
        f"{around}.".startswith(f"{parent}.")
        and named
        and listed
        and advice.fits(flat, column, "passages")
    )


def _settle_row_kind(flat: Flat, roles: dict[str, str], mapped: dict[str, str]) -> None:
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
    for role in _OF_A_LIST if "passage" in roles else OF_A_PASSAGE:
        roles.pop(role, None)
