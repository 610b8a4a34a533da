"""One case as the app shows it: what changed in it, its texts, and what people said of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from relevance_assets.domain.evaluations import Evaluation
from relevance_assets.present import changed_cases
from relevance_assets.present.case_changes import Change
from relevance_assets.present.changed_cases import ChangedCase
from relevance_assets.present.report import case_view, cases
from relevance_assets.present.report.case_view import CaseView
from relevance_assets.warehouse import remarks
from relevance_assets.warehouse.case_list import CaseList, ListedCase
from relevance_assets.warehouse.remarks import Remark

CLIP = 50_000  # characters of one text


@dataclass(frozen=True)
class Panel:
    case: CaseView
    before: Evaluation | None  # what it is compared with
    changes: Sequence[tuple[Change, str | None]]  # each with the key of its sentence, if it has one
    remarks: Mapping[str, Sequence[Remark]]  # by text key


def panel(every: CaseList, case_id: str, changed: Sequence[ChangedCase]) -> Panel | None:
    """None if the list has no such case. `changed` are those that newly fail, or were fixed."""
    if not (listed := every.cases([case_id])):
        return None
    (case,) = case_view.described(every, listed, CLIP)
    keys = [
        verdict.text_key
        for side in filter(None, (case.now, case.before))
        for own in side.verdicts.values()
        for verdict in own
        if verdict.text_key
    ]
    sentences = {
        whole.text[start:end]: key
        for whole in filter(None, (case.now.gold, case.now.answer))
        for (start, end), (key, _) in whole.sentences.items()
    }
    own = next((one for one in changed if one.case_id == case_id), None)
    changes = _changes(every, case.listed, own) if own else []
    return Panel(
        case=case,
        before=every.earlier.evaluation if every.earlier else None,
        changes=[(one, sentences.get(one.text or "")) for one in changes],
        remarks=remarks.of_texts(every.db, every.evaluation.dataset, keys),
    )


def _changes(every: CaseList, listed: ListedCase, changed: ChangedCase) -> Sequence[Change]:
    evaluation = every.evaluation
    if every.earlier and every.earlier.evaluation.evaluation_id != evaluation.baseline_id:
        evaluation = replace(
            evaluation,
            baseline_id=every.earlier.evaluation.evaluation_id,
            baseline_snapshot_id=None,
            asked_snapshot_id=None,
        )
    (found,) = changed_cases.described(
        every.db,
        evaluation,
        [changed],
        is_fix=cases.FIXED in listed.filters,
        old_ids={listed.case_id: listed.old_id} if listed.old_id else None,
    )
    return found.changes
