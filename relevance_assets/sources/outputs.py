"""Outputs from a file or a command, joined to the dataset's cases."""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import replace

from relevance_assets.domain.cases import Case, Passage
from relevance_assets.domain.spool import Spool
from relevance_assets.sources import labels
from relevance_assets.sources.cases import query_id, query_key
from relevance_assets.sources.reading import Log, some


def renumbered(
    golden: Sequence[Case], outputs: Sequence[Case], ids_are_fixed: bool, log: Log
) -> Sequence[Case]:
    """Outputs that ask the dataset's questions under other ids lose those, to be joined by query.

    Where ids are fixed, only if no id is the dataset's: a few that differ are likelier a mistake.
    """
    asked = {case.id: query_key(case.query) for case in golden}
    if ids_are_fixed and any(output.id in asked for output in outputs):
        return outputs
    given = [(output.id, query_key(output.query)) for output in outputs]
    others = {id_ for id_, query in given if id_ and query and asked.get(id_) != query}
    shared = set(asked.values()).intersection(query for _, query in given)
    if not others or 2 * len(shared) <= min(len(set(asked.values())), len(given)):
        return outputs
    log.notes.append(f"{len(others):,} ids are not the dataset's, so those outputs go by query.")
    return Spool(replace(output, id="") if output.id in others else output for output in outputs)


def match(golden: Sequence[Case], outputs: Sequence[Case], log: Log) -> dict[str, Case]:
    """Each output under the id of its case. Where either side has no id, the query joins them."""
    known = {case.id for case in golden}
    found = {output.id: output for output in outputs if output.id in known}
    rest = [output for output in outputs if output.id not in known]
    waiting: dict[str, deque[Case]] = defaultdict(deque)
    for case in golden if rest else ():
        if case.id not in found:
            waiting[query_key(case.query)].append(case)
    unknown = []
    for output in rest:
        twins = waiting.get(query_key(output.query))
        if twins and (not output.id or twins[0].id.startswith(query_id(output.query))):
            alike = _after_the_same_questions(twins, output)
            if len(alike) > 1:
                log.warn("some cases share a query, and were matched in order. Give them ids.")
            found[alike[0].id] = output
            twins.remove(alike[0])
        else:
            unknown.append(output.id or output.query)
    if unknown and not found:
        raise log.error(
            f"none of its cases is in the dataset. It has {some(unknown, 3)}; the dataset has "
            f"{some((case.id for case in golden), 3)}. Use the dataset's ids, or its queries alone."
        )
    if unknown:
        log.warn(f"{len(unknown):,} not in the dataset, and left out: {some(unknown)}.")
    return {
        id_: output
        for id_, output in found.items()
        if output.answer is not None or output.passages is not None or output.missing
    }


def _after_the_same_questions(twins: Sequence[Case], output: Case) -> Sequence[Case]:
    """A follow-up such as "Why?" is asked in many conversations."""
    if not output.history:
        return twins
    wanted = query_id(output.query, output.history)
    return [case for case in twins if query_id(case.query, case.history) == wanted] or twins


def for_other_queries(golden: Sequence[Case], found: dict[str, Case]) -> list[str]:
    """The ids whose output says that it answers another query than the dataset's."""
    return [
        case.id
        for case in golden
        if (output := found.get(case.id))
        and output.query not in ("", case.query)
        and query_key(output.query) != query_key(case.query)
    ]


def merge(
    golden: Sequence[Case], found: dict[str, Case], reason: Callable[[str], str], log: Log
) -> Sequence[Case]:
    """Every case of the dataset, in its order. `reason` says, of an id, why it has no output."""
    if absent := [case.id for case in golden if case.id not in found]:
        log.warn(f"no outputs for {len(absent):,} of {len(golden):,} cases: {some(absent)}.")
    missing = {id_: reason(id_) for id_ in absent}
    # Half an output is judged, and counts as missing: dropping hard answers must not score better.
    for part in ("answer", "passages"):
        given = {id_ for id_, output in found.items() if getattr(output, part) is not None}
        without = [c.id for c in golden if c.id in found and c.id not in given and _due(c, part)]
        if given and without:
            log.warn(f"no {part} for {len(without):,} of {len(found):,} outputs: {some(without)}.")
            missing |= dict.fromkeys(without, f"its output has no {part}")

    def output_of(case: Case) -> Case:
        output = found.get(case.id) or Case(case.id, case.query)
        return replace(output, missing=output.missing or missing.get(case.id))

    return Spool(_joined(case, output_of(case)) for case in golden)


def _due(golden: Case, part: str) -> bool:
    """Not where the dataset itself has only the other part."""
    return getattr(golden, part) is not None or (golden.answer is None and golden.passages is None)


def _joined(golden: Case, output: Case) -> Case:
    case = replace(
        output,
        id=golden.id,
        query=golden.query,
        gold_answer=golden.gold_answer,
        gold_answers=golden.gold_answers,
        tags=golden.tags,
        split=golden.split,
        history=golden.history,
        conversation_id=golden.conversation_id,
        evidence_ids=golden.evidence_ids,
        evidence_texts=golden.evidence_texts,
    )
    # A label belongs to the text that it judged. Query, history and gold answer are the dataset's,
    # so the outputs alone decide whether that text is still there.
    if not case.missing and case.answer == golden.answer and _texts(case) == _texts(golden):
        case = replace(case, labels=labels.added(case.labels, golden.labels))
        if case.answer is not None:
            case = replace(case, answer_label=case.answer_label or golden.answer_label)
    labelled = [passage for passage in golden.passages or () if passage.label or passage.labels]
    if not labelled or not case.passages:
        return case
    by_text = {passage.text: passage for passage in reversed(labelled)}
    by_both = {(passage.id, passage.text): passage for passage in golden.passages or ()}

    def with_labels(new: Passage) -> Passage:
        if (old := by_both.get((new.id, new.text), by_text.get(new.text))) is None:
            return new
        return replace(
            new, label=new.label or old.label, labels=labels.added(new.labels, old.labels)
        )

    return replace(case, passages=tuple(map(with_labels, case.passages)))


def _texts(case: Case) -> list[str]:
    return [passage.text for passage in case.passages or ()]
