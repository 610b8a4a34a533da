"""`relevance add`: chosen or failing cases of an evaluation, into a golden dataset."""

import click

from relevance_assets.cli.shell import Shell, evaluation_option, shell_command
from relevance_assets.domain.errors import RelevanceError


@click.command("add")
@click.argument("golden")
@click.option("--case", "ids", multiple=True, metavar="ID", help="A case's id or its trace's id.")
@click.option(
    "--failing",
    is_flag=True,
    help="Every case that fails a rubric or has no output.",
)
@click.option("--all", "everything", is_flag=True, help="Every case of the evaluation.")
@click.option("--tag", "tags", multiple=True, metavar="NAME", help="A tag to copy with the cases.")
@evaluation_option
@click.option("--dataset", metavar="NAME", help="The dataset that the cases come from.")
@shell_command
def command(
    shell: Shell,
    golden: str,
    ids: tuple[str, ...],
    failing: bool,
    everything: bool,
    tags: tuple[str, ...],
    reference: str | None,
    dataset: str | None,
) -> None:
    """Add cases, such as failures in production, to a golden dataset.

    GOLDEN is a dataset's name, or a .jsonl file, which may be new. A question that it already has
    is passed over, and none of its lines is changed. Ids and tags may name people or requests, so
    the cases get new ids, and only must_pass and the tags that you name.
    """
    from relevance_assets.domain import marks
    from relevance_assets.project import golden_sets
    from relevance_assets.sources.reading import some
    from relevance_assets.warehouse import diagnoses, evaluations, snapshots

    if not (ids or failing or everything):
        raise RelevanceError("Say which cases to add: --failing, --case ID or --all.")
    project = shell.project
    target = golden_sets.named(project, golden)
    with project.warehouse.open() as db:
        found = evaluations.find(db, reference, dataset)
        cases = snapshots.load(db, found.snapshot_id)
        wanted = set(ids)
        if failing:
            wanted |= diagnoses.failing(db, found, project.config.answers.threshold)
    if unknown := wanted - {name for case in cases for name in (case.id, case.trace_id)}:
        raise RelevanceError(
            f"Evaluation {found.title} of {found.dataset} has no case {some(sorted(unknown))}. "
            "Check the id, or choose another with --dataset or --evaluation."
        )
    chosen = [case for case in cases if everything or wanted & {case.id, case.trace_id}]
    known = {name for case in cases for name in case.tags}
    if unknown := set(tags) - known:
        raise RelevanceError(
            f"No case of {found.dataset} has the tag {some(sorted(unknown))}. "
            f"Its tags: {some(sorted(known), 20) or 'none'}."
        )
    added = golden_sets.add(project, target, chosen, tags)
    text = (
        f"Added {len(added):,} of {len(chosen):,} chosen cases of {found.dataset} to {target.path}."
    )
    if skipped := len(chosen) - len(added):
        text += f" Passed over, since it has their questions: {skipped:,}."
    names = {name for case in chosen if case.id in added for name in case.tags}
    if left := sorted(name for name in names - set(tags) if not marks.is_name(name)):
        text += f" Tags left out: {some(left, 20)}. --tag NAME copies one."
    if any(case.gold_answer is None for case in added.values()):
        text += " Write a gold_answer in each new line where you know the right answer."
    data = {
        "evaluation_id": found.evaluation_id,
        "added": [case.id for case in added.values()],
        "added_from": list(added),
        "duplicates": skipped,
    }
    shell.answer(data, text)
