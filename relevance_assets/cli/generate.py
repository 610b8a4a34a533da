"""`relevance generate`: questions, gold answers and evidence, from a folder of documents."""

import shlex
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from relevance_assets.cli.shell import BAD_INPUT, DONE, Shell, shell_command
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.text.plain import count

if TYPE_CHECKING:
    from relevance_assets.domain.calls import Usage
    from relevance_assets.generation.documents import LeftOut
    from relevance_assets.generation.generate import Generated

MOST_CASES = 2000
FILES_SHOWN = 20
DROPPED = {
    "no_reply": "the endpoint gave no reply (the next run asks again)",
    "unusable_reply": "the reply was not in the form asked for",
    "no_question": "what the model wrote is no question of the kind asked for",
    "other_language": "not in the language of its document",
    "needs_passage": "makes no sense without its passage",
    "copies_passage": "copies the wording of its passage",
    "evidence_not_found": "the quoted evidence is not in the document",
    "answer_not_in_evidence": "the evidence does not bear the answer out",
    "one_passage_is_enough": "meant to need two passages, but needs one",
    "repeat": "repeats another question",
    "answered_after_all": "meant to be unanswerable, but a document answers it",
    "not_checked": "meant to be unanswerable, but the model could not confirm that",
}


@click.command("generate")
@click.argument("docs", type=Path)
@click.option(
    "-n",
    "wanted",
    type=click.IntRange(1, MOST_CASES),
    default=80,
    show_default=True,
    metavar="N",
    help="How many cases to write.",
)
@click.option(
    "--output",
    "path",
    type=Path,
    default="golden.jsonl",
    show_default=True,
    metavar="FILE",
    help="Where to write them. A file that anyone has edited is never replaced.",
)
@click.option("--model", help="The language model that writes them. By default, judge.model.")
@click.option("--seed", type=int, default=0, metavar="N", help="Another draws other passages.")
@click.option("--dry-run", is_flag=True, help="Say what it would cost. It sends nothing.")
@shell_command
def command(
    shell: Shell, docs: Path, wanted: int, path: Path, model: str | None, seed: int, dry_run: bool
) -> int:
    """Write test questions, with gold answers and evidence, from your documents.

    DOCS is a folder of text, Markdown, HTML and PDF files, one such file, or a file of chunks
    (JSON Lines, JSON, CSV or Parquet). A language model writes the questions. One is kept only if
    it stands alone, and its evidence is found in the document. The cost follows -n, however many
    documents there are.
    """
    from relevance_assets.generation import documents, output
    from relevance_assets.generation.corpus import Corpus
    from relevance_assets.generation.generate import generate, model_of, own_files

    project, left_out = shell.project, documents.LeftOut()
    model = model_of(project, model)
    with project.ledger() as ledger:
        output.require_free(path, ledger)
    with closing(Corpus(seed)) as corpus:
        with shell.observer("Read") as observer:
            corpus.add(documents.read(docs, own_files(project), left_out, observer.progress))
        sources, passages = corpus.size()
        if not passages:
            advice = "Give text, Markdown, HTML or PDF files, or name one file of chunks."
            problem = f"{docs} has no passage long enough to ask about. {advice}"
            raise RelevanceError("\n".join([problem, *_left_out(left_out)]))
        with shell.observer("Drafted") as observer:
            made = generate(project, corpus, model, wanted, path, observer, dry_run=dry_run)
    lines = [f"Read {count(sources, 'document')}, with {count(passages, 'passage')} to ask about."]
    lines += [*_left_out(left_out), *made.warnings]
    data = {"model": model, "wanted": wanted, "documents": sources, "passages": passages}
    data |= asdict(made.usage) | vars(left_out) | {"warnings": made.warnings}
    if dry_run:
        lines += _estimate(made, wanted, passages)
        shell.answer(data | {"output": None, "at_most": asdict(made.at_most)}, "\n".join(lines))
        return DONE
    kinds = Counter(case.tags["kind"] for case in made.cases)
    data |= {"output": str(path) if made.cases else None, "cases": len(made.cases), "kinds": kinds}
    data |= {"tried": made.tried, "dropped": made.dropped}
    if made.cases:
        lines += _written(made, kinds, wanted, passages, path)
    else:
        data["error"] = problem = (
            f"No case was written: {model} gave no usable question with evidence, in "
            f"{count(made.tried, 'passage')}."
        )
        lines += [problem, *_dropped(made), f"Sent: {_cost(made.usage)}."]
        lines.append("Name a stronger model with --model. Replies are kept under a model's name.")
    shell.answer(data, "\n".join(lines))
    return DONE if made.cases else BAD_INPUT


def _left_out(left_out: "LeftOut") -> Iterator[str]:
    files, kinds = list(left_out.passed_over.items()), left_out.unsupported
    if files:
        yield f"Passed over {count(len(files), 'file')}:"
        yield from (f"  {name}: {why}" for name, why in files[:FILES_SHOWN])
    if len(files) > FILES_SHOWN:
        yield f"  and {len(files) - FILES_SHOWN:,} more, which --json lists"
    if kinds:
        listed = ", ".join(f"{number:,} {suffix}" for suffix, number in kinds.most_common(8))
        yield f"Not read: {count(kinds.total(), 'file')} of other kinds ({listed})."


def _estimate(made: "Generated", wanted: int, passages: int) -> Iterator[str]:
    if passages < wanted:
        yield f"A passage gives one case at most, so there will be fewer than {wanted:,}."
    if made.usage.requests:
        yield f"Still to pay, if no question is dropped: {_cost(made.usage)}."
        if made.at_most.requests > made.usage.requests:
            yield f"At most, if many are: {_cost(made.at_most)}."
        yield "Tokens are estimated. Retries and reasoning come on top."
    else:
        yield "Every reply is already in the ledger: no request, no cost."


def _written(
    made: "Generated", kinds: Counter[str], wanted: int, passages: int, path: Path
) -> Iterator[str]:
    listed = ", ".join(f"{number:,} {kind}" for kind, number in kinds.most_common())
    yield f"Wrote {count(len(made.cases), 'case')} to {path}: {listed}."
    if len(made.cases) < wanted:
        why = "every passage was tried, and each gives one case at most"
        if made.tried < passages:
            why = f"it stops after {made.tried:,} passages. Raise -n, or try a stronger --model"
        yield f"That is fewer than {wanted:,}: {why}."
    yield from _dropped(made)
    yield f"Sent: {_cost(made.usage)}."
    yield "A model wrote these cases: read them, and correct or delete any that are wrong."
    yield f"Next: relevance run {shlex.quote(str(path))} --system rag:ask"


def _dropped(made: "Generated") -> Iterator[str]:
    if made.dropped:
        yield f"Dropped {made.dropped.total():,} of {count(made.tried, 'question')}:"
    for why, number in made.dropped.most_common():
        yield f"  {number:>4,}  {DROPPED[why]}"
    for detail, _ in made.failures.most_common(1):
        yield f"The commonest fault of a request: {detail}."


def _cost(usage: "Usage") -> str:
    from relevance_assets.present import requests

    tokens = usage.input_tokens + usage.output_tokens
    return requests.cost({"generate": usage.requests}, tokens, usage.cost)
