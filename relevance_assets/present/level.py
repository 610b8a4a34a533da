"""How good an evaluation's outputs are, in a sentence or two."""

from relevance_assets.domain.cases import RELEVANT
from relevance_assets.present import wording
from relevance_assets.present.summary import Summary
from relevance_assets.present.wording import Statement
from relevance_assets.rubrics import Rubric, rubrics_of


def level(summary: Summary) -> Statement:
    parts, passing = [], summary.means.get("answer_pass_rate")
    if passing and passing.mean is not None:
        answers = wording.count(passing.cases, "answer")
        if passing.cases < passing.of_cases:
            answers += " with a clear grade"
        parts.append(f"{wording.share(passing.mean)} of {answers} pass")
        if unanswered := summary.evaluation.cases - passing.of_cases:
            parts[-1] += f" (no answer for {wording.count(unanswered, 'more case')})"
    if total := sum(grades := summary.grades.get("passage", [])):
        relevant = wording.share(sum(grades[RELEVANT - 1 :]) / total)
        parts.append(f"{relevant} of the retrieved passages are relevant")
    others = [
        _level_of(rubric, summary)
        for rubric in rubrics_of(summary.evaluation.version).values()
        if not rubric.metrics and any(summary.grades.get(rubric.name, ()))
    ]
    clauses = filter(None, [", and ".join(parts), wording.listed(others)])
    return Statement(*[wording.sentence(one) for one in clauses] or ["Nothing has a clear grade."])


def _level_of(rubric: Rubric, summary: Summary) -> str:
    """Such as "faithfulness is 0.82", or for a scale of two levels, the share that pass."""
    grades, title = summary.grades[rubric.name], wording.mid_sentence(rubric.title)
    if len(grades) == 2:
        items = wording.count(sum(grades), rubric.item_noun)
        return f"{wording.share(grades[1] / sum(grades))} of {items} pass on {title}"
    mean, best = summary.means[rubric.mean_metric].mean, summary.metrics[rubric.mean_metric].best
    if rubric.scale.higher_is_better:
        return f"{title} is {mean:.2f} of {best:g}"
    return f"{title} is {mean:.2f} (at best {best:g})"
