"""Daily traffic as a dataset: the cases of several files together, and a seeded sample of them."""

from collections.abc import Sequence
from dataclasses import replace

from relevance_assets.config.datasets import SampleConfig
from relevance_assets.domain.cases import Case
from relevance_assets.domain.keys import digest
from relevance_assets.sources.reading import Loaded
from relevance_assets.sources.values import numbered


def joined(readings: Sequence[Loaded]) -> Loaded:
    """The files' cases, oldest file first. Where two exports overlap, a case counts once."""
    if len(readings) == 1:
        return readings[0]
    found: dict[str, Case] = {}
    repeats: dict[str, int] = {}
    for case in (case for reading in readings for case in reading.cases):
        if found.setdefault(case.id, case) != case:  # each day's log may count from 1
            while (id_ := numbered(case.id, repeats)) in found:
                pass
            found[id_] = replace(case, id=id_)
    notes = dict.fromkeys(note for reading in readings for note in reading.notes)
    warnings = [warning for reading in readings for warning in reading.warnings]
    return Loaded(
        list(found.values()), readings[-1].path, list(notes), warnings, readings[-1].layout
    )


def sampled(reading: Loaded, sample: SampleConfig) -> Loaded:
    """Drawn by id and seed alone, so neither the file's order nor a case's outcome has a say."""

    def unit(case: Case) -> tuple[bool, str]:
        if sample.of == "conversations" and case.conversation_id:
            return True, case.conversation_id
        return False, case.id

    units = {unit(case) for case in reading.cases}
    chosen = set(sorted(units, key=lambda one: digest(sample.seed, one))[: sample.size])
    note = f"Sampled {len(chosen):,} of {len(units):,} {sample.of}, with seed {sample.seed}."
    cases = [case for case in reading.cases if unit(case) in chosen]
    return replace(reading, cases=cases, notes=[*reading.notes, note])
