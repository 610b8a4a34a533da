"""The report's first screen: the finding in a sentence, and how far it can be relied on."""

from dataclasses import replace

from relevance_assets.domain.verdicts import MIN_COVERAGE
from relevance_assets.present import changed_cases, wording
from relevance_assets.present.caveats import open_alerts
from relevance_assets.present.drift import Drift
from relevance_assets.present.headline import Headline
from relevance_assets.present.level import level
from relevance_assets.present.page import ChangedCases, Status, Tone
from relevance_assets.present.report.cases import FIXED, by_change
from relevance_assets.present.summary import Summary
from relevance_assets.present.trust import State

# The gravest first. `{}` names the rubrics, unless all are in one state.
JUDGE_STATES: dict[State, tuple[Tone, str, str]] = {
    "disagrees": ("bad", "Disagrees with people", "Its grades don't match your reviewers'{}."),
    "misses_faults": ("bad", "Misses planted faults", "It is not shown to see gross damage{}."),
    "never_checked": ("doubt", "Never checked", "No person's labels test its grades{} yet."),
    "too_few_labels": ("doubt", "Too few labels", "It takes more labels to check it{}."),
    "catches_faults": ("good", "Catches planted faults", "It sees gross damage{}."),
    "agrees": ("good", "Agrees with people", "Its grades match your reviewers'{}."),
}


def lede(summary: Summary, headline: Headline) -> str:
    """Of how good the outputs are, only the first sentence: the others repeat the scores."""
    said = level(summary)
    sentences = [] if headline.said == said else [said.lead]
    gate = summary.explicit_gate
    if summary.fixes.failing and not (gate and gate.outcome == "pass"):
        sentences.append(summary.failing)
    return " ".join(sentences)


def changed(summary: Summary) -> list[ChangedCases]:
    found, first = [], summary.newly_failing[:5]
    for key, cases in by_change(summary.newly_failing, summary.fixed).items():
        title = changed_cases.title_of_fixed if key == FIXED else changed_cases.title
        shown = cases[:3] if key == FIXED else [one for one in cases[:5] if one in first]
        if cases:
            found.append(ChangedCases(title(cases), key, shown, len(cases) - len(shown)))
    return found


def facts(summary: Summary) -> list[tuple[str, str]]:
    evaluation = summary.evaluation
    found = [("Cases", f"{evaluation.cases:,}"), ("Judge", summary.judge)]
    if summary.drift:
        found.append(("Baseline", summary.drift.baseline.title))
    return [*found, *evaluation.meta.items()]


def _changes(drift: Drift) -> str:
    return f"Changed: {wording.listed(drift.changes)}." if drift.changes else "Nothing changed."


def statuses(summary: Summary, headline: Headline, *, is_comparison: bool) -> list[Status]:
    against = _drift(summary, headline)
    if is_comparison and summary.drift:
        against = replace(against, title=f"Against {summary.drift.baseline.title}, as baseline")
    return [against, _judge(summary), _coverage(summary)]


def notices(summary: Summary, headline: Headline, *, is_comparison: bool) -> list[Status]:
    drift, found = summary.drift, []
    if drift:
        doubts = dict.fromkeys(wording.doubted(one.model, one.found_by) for one in drift.doubts)
        found += [Status("In doubt", "doubt", "", text) for text in doubts]
        found += [
            Status("Also", "bad" if loss.found.is_sure else "doubt", "", str(loss.said))
            for loss in drift.other_losses(headline.loss)
        ]
    if not summary.evaluation.gated:
        found += [Status("Alert", "bad", "", alert.message) for alert in summary.other_alerts]
    elif summary.alerts:  # a gate neither raises nor resolves one
        found.append(Status("Note", "plain", "", open_alerts(summary)))
    found += [Status("Not scored", "doubt", "", text) for text in summary.unscored]
    found += [Status("Warning", "doubt", "", text) for text in summary.evaluation.warnings]
    if drift and not is_comparison and (standing := summary.standing()):
        found.append(Status("Note", "plain", "", standing))
    return found


def _drift(summary: Summary, headline: Headline) -> Status:
    if summary.drift:
        return Status(
            "Against the baseline", headline.tone, headline.label, _changes(summary.drift)
        )
    if summary.evaluation.baseline_id:
        return Status("Baseline", "plain", "This evaluation", "Later runs are compared with it.")
    return Status("Baseline", "plain", "None yet", summary.standing() or "")


def _judge(summary: Summary) -> Status:
    groups = {
        state: wording.listed(
            [wording.mid_sentence(one.rubric.title) for one in summary.checks if one.state == state]
        )
        for state in JUDGE_STATES
    }
    present = [state for state, rubrics in groups.items() if rubrics]
    if not present:
        return Status("Judge", "doubt", "Never checked", "There was nothing for it to grade.")
    tone, answer, _ = JUDGE_STATES[present[0]]
    if tone == "doubt" and JUDGE_STATES[present[-1]][0] == "good":
        answer = "Partly checked"
    reasons = (
        JUDGE_STATES[one][2].format(f" on {groups[one]}" if present[1:] else "") for one in present
    )
    return Status("Judge", tone, answer, " ".join([*reasons, summary.blind_spots]).rstrip())


def _coverage(summary: Summary) -> Status:
    evaluation, drift = summary.evaluation, summary.drift
    tone: Tone = "good" if evaluation.coverage >= MIN_COVERAGE else "bad"
    sentences = [wording.scored(evaluation), wording.sentence(summary.cost)]
    if tone == "good" and drift and any(loss.found.kind == "outputs" for loss in drift.losses):
        tone = "doubt"
        sentences.insert(1, "That does not count what was lost since the baseline.")
    answer = f"{wording.percent(evaluation.coverage)} scored"
    return Status("Coverage and cost", tone, answer, " ".join(sentences))
