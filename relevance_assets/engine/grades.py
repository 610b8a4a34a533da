"""What grading some cases came to. It is read from the ledger as it is used, a batch at a time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from relevance_assets.config.judge import JudgeConfig
from relevance_assets.domain.cases import Case, RubricName
from relevance_assets.domain.versions import JudgeVersion
from relevance_assets.engine.requests import Judged, Requests
from relevance_assets.engine.rows import Row, score_rows

CONSTANT_SHARE, CONSTANT_FROM = 0.95, 20  # of verdicts with one grade; verdicts needed to tell


@dataclass(frozen=True)
class Grading:
    """Read it while the ledger is open."""

    version: JudgeVersion
    epochs: Mapping[RubricName, int]  # every judgment is from these
    requests: Mapping[RubricName, Requests]
    config: JudgeConfig
    root: Path

    def __iter__(self) -> Iterator[Judged]:
        """The cases' items, rubric by rubric, each with its judgment."""
        return (one for cases in self.by_case().values() for case in cases for one in case)

    def by_case(self) -> dict[RubricName, Iterator[list[Judged]]]:
        return {rubric: own.by_case() for rubric, own in self.requests.items()}

    def rows(self) -> Iterator[Row]:
        return score_rows(self, self.version)

    def cautions(self) -> Iterator[str]:
        """What a reader of the grades should know. Ask once they have all been read."""
        for own in self.requests.values():
            rubric, version, grades = own.prompt.rubric, own.prompt.version, own.grades
            for grade, count in grades.most_common(1):
                # With few levels, a healthy system earns the best one nearly always.
                expected = len(rubric.scale.levels) < 5 and grade == len(rubric.scale.levels)
                if count >= max(CONSTANT_FROM, CONSTANT_SHARE * grades.total()) and not expected:
                    yield (
                        f"{rubric.title}: the judge graded nearly every {rubric.item_noun} "
                        f"{rubric.scale.level(grade).name}. Read some rationales: small models "
                        "drift to one grade."
                    )
            if version.stale_mapping:
                yield (
                    f"The mapping under [rubrics.{rubric.name}] is not used, since it was fitted "
                    "to another model or prompt. Remove it, or run relevance promote --fit."
                )
            if rubric.without_gold and not version.embedded and lacking_gold(own.cases):
                yield rubric.without_gold
        if local := [own.cases for own in self.requests.values() if own.prompt.version.embedded]:
            from relevance_assets.embedded import EmbeddedJudge

            yield from EmbeddedJudge(self.config.embedded, self.root).caveats(local[0])


def lacking_gold(cases: Sequence[Case]) -> list[str]:
    """The ids of the cases that have passages, and no gold answer to grade them by."""
    return [case.id for case in cases if case.passages and not (case.gold_answer or "").strip()]
