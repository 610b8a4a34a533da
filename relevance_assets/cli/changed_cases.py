"""The cases that newly fail, and those that were fixed, in the terminal."""

from relevance_assets.cli.display import heading, say
from relevance_assets.present import wording
from relevance_assets.present.case_changes import clipped
from relevance_assets.present.changed_cases import described, title, title_of_fixed
from relevance_assets.present.summary import Summary
from relevance_assets.project.folder import Project


def show_first(summary: Summary, most: int) -> None:
    worse, fixed = summary.newly_failing, summary.fixed
    if worse:
        say(f"{title(worse)}:", "bold")
    for one in worse[:most]:
        say(f"{clipped(one.case_id, 48)}: {clipped(one.query or '', 80)}", indent=2)
        # A lost passage explains the rest, and a quotation tells more than a grade does.
        for change in sorted(one.changes, key=lambda c: (not c.passage_id, c.kind == "grade"))[:1]:
            say(change.in_a_line(120 if change.passage_id else 300), indent=4)
    if rest := [clipped(one.case_id, 48) for one in worse[most:]]:
        say(f"Also {wording.some(rest)}.", "dim", indent=2)
    if fixed:
        say(f"{title_of_fixed(fixed)}: {wording.some([clipped(c.case_id, 48) for c in fixed])}.")
    if worse or fixed:
        say()


def show_all(project: Project, summary: Summary) -> None:
    for cases, is_fix in ((summary.newly_failing, False), (summary.fixed, True)):
        if not cases:
            continue
        heading(title_of_fixed(cases) if is_fix else title(cases))
        with project.warehouse.open() as db:  # not while printing, which a pager can hold up
            loaded = list(described(db, summary.evaluation, cases, is_fix=is_fix))
        for one in loaded:
            say(f"{clipped(one.case_id, 100)}: {clipped(one.query or '', 200)}", "bold", indent=2)
            for name, text in zip(("Before", "After"), one.answers(300), strict=True):
                if text is not None and one.before != one.after:
                    say(f"{name}: {text}", indent=4)
            for change in one.changes:
                say(change.in_a_line(300 if change.passage_id else 3000), indent=4)
                if change.reason:
                    say(f"The judge: {clipped(change.reason, 500)}", "dim", indent=6)
