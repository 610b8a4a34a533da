"""A loss that no mean shows, worded for a list and for the top of a summary."""

from dataclasses import dataclass, replace

from relevance_assets.domain.findings import GAPS, Finding
from relevance_assets.present.context import Context
from relevance_assets.present.findings import got_worse, statement
from relevance_assets.present.wording import IN_FULL, Statement, count


@dataclass(frozen=True)
class Loss:
    found: Finding
    said: Statement

    @classmethod
    def of(cls, found: Finding, context: Context) -> "Loss":
        return cls(found, statement(found, context))

    @property
    def as_headline(self) -> Statement:
        found = self.found
        if found.kind == "slice":
            return Statement(f"Cases with {found.subject} {got_worse(found)}.", self.said.rest)
        if found.kind == "evidence":
            finds = "finds" if found.is_sure else "may find"
            lead = f"Your retriever {finds} less evidence than the baseline's, or ranks it lower."
            return Statement(lead, str(self.said))
        if found.kind in GAPS or (found.kind, found.why) == ("regression", "too_few_cases"):
            return self.said
        got = "got" if found.outcome == "fail" else "may have got"
        return Statement(f"Your system {got} worse.", str(self.said))

    def without_texts(self) -> "Loss":
        """With no case's id and no tag."""
        found = replace(self.found, case_ids=(), fixed_ids=())
        cases = count(len(self.found.case_ids), "case")
        if found.kind == "slice":
            found = replace(found, subject="one value of a tag")
            return Loss(found, Statement(f"{found.subject} {got_worse(found)}.", IN_FULL))
        lead = {
            "evidence": f"Relevant passages were lost, or ranked lower, in {cases}.",
            "cases": f"The dataset lacks {cases} that the baseline had.",
            "outputs": f"The {found.subject}s that the baseline had are missing from {cases}.",
        }.get(found.kind, f"{cases.capitalize()} got worse. {IN_FULL}")
        return Loss(found, Statement(lead))
