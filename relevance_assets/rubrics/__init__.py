"""Rubrics: what a judge is asked. The built-in ones and a user's own have one interface.

What sets one rubric apart from another belongs in its data. Code outside `builtin/` names a rubric
only where a public name is about that one, as `judge_answer` and `[answers]` are.
"""

from dataclasses import replace

from relevance_assets.domain.versions import JudgeVersion, RubricVersion
from relevance_assets.rubrics.builtin import BUILT_IN
from relevance_assets.rubrics.rubric import Rubric
from relevance_assets.rubrics.units import Item
from relevance_assets.rubrics.writing import WRITING

__all__ = ["BUILT_IN", "Item", "Rubric", "rubric_of", "rubrics_of"]


def rubric_of(version: RubricVersion) -> Rubric:
    """The rubric that a stored version judged by, even if its file has since changed or gone."""
    if version.spec is None or version.rubric in BUILT_IN:
        rubric = BUILT_IN.get(version.rubric) or WRITING[version.rubric]
    else:
        rubric = Rubric.of(version.spec, version.prompt)
    return rubric if rubric.rules == version.rules else replace(rubric, rules=version.rules)


def rubrics_of(version: JudgeVersion) -> dict[str, Rubric]:
    return {name: rubric_of(own) for name, own in version.items()}
