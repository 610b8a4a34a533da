"""`relevance init`: a new project to start from."""

from pathlib import Path

import click

from relevance_assets.cli.shell import Shell, shell_command
from relevance_assets.domain.suggested import SUGGESTED_MODEL

PACKAGE = Path(__file__).parent.parent
CONFIG = f"""\
[judge]
# "embedded" runs on this machine and costs nothing. For real use, name a strong model.
model = "embedded"
# model = "{SUGGESTED_MODEL}"
# base_url = "http://127.0.0.1:8000/v1"  # any OpenAI-compatible endpoint
# api_key_env = "OPENAI_API_KEY"
answer_prompt = "prompts/answer.md"
passage_prompt = "prompts/passage.md"
passage_examples = "prompts/passage_examples.json"

# A criterion of your own, for a language model. To use it, add "polite" to a dataset's rubrics.
[rubrics.polite]
file = "rubrics/polite.md"

"""
OWN = """\
# Your questions, and the function that answers them.
# [datasets.golden]
# path = "golden.jsonl"
# function = "rag:ask"
"""
SAMPLE = """\
# Delete this section once you have a dataset of your own: a bare `relevance run` judges them all.
[datasets.sample]
path = "data/golden.jsonl"
rubrics = ["answer", "passage", "faithfulness", "correctness", "recall"]
labelled_by = "model"  # leave this out where people wrote the labels
schedule = "0 6 * * *"
"""
FIRST_STEPS = """\
No sample was added here. To try it in a folder of its own: relevance init NEW_FOLDER
Next{where}: write questions from your documents, and judge the function that answers them.
  relevance generate docs/ --output golden.jsonl
  relevance run golden.jsonl --system rag:ask"""


@click.command("init")
@click.argument("folder", metavar="[DIR]", type=Path, required=False)
@click.option(
    "--sample/--no-sample",
    "with_sample",
    default=None,
    help="Whether to add the sample dataset. By default only a new or empty folder gets it.",
)
@shell_command
def command(shell: Shell, folder: Path | None, with_sample: bool | None) -> None:
    """Start a project. A new folder gets a sample to try.

    It writes relevance.toml, and prompts and a rubric to edit. It overwrites nothing.
    """
    from relevance_assets.rubrics import BUILT_IN
    from relevance_assets.rubrics.files import EXAMPLE

    root = folder or shell.root
    # A wheel holds the sample inside the package; a checkout, beside it.
    sample = PACKAGE / "sample" if (PACKAGE / "sample").is_dir() else PACKAGE.parent / "data"
    with_sample = _is_for_trying(root) if with_sample is None else with_sample
    files = {"relevance.toml": (CONFIG + (SAMPLE if with_sample else OWN)).encode()}
    for name, rubric in BUILT_IN.items():
        if rubric.takes_prompt:
            files[f"prompts/{name}.md"] = rubric.prompt.encode()
        if rubric.examples:
            files[f"prompts/{name}_examples.json"] = rubric.examples.encode()
    files["rubrics/polite.md"] = EXAMPLE.encode()
    if with_sample:
        for path in (*sorted(sample.glob("*.*")), *sorted(sample.glob("docs/*"))):
            files[f"data/{path.relative_to(sample)}"] = path.read_bytes()
    written, kept = [], []
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        try:
            with (root / name).open("xb") as file:
                file.write(content)
            written.append(name)
        except FileExistsError:
            kept.append(name)
    lines = [f"wrote {root / name}" for name in written] + [f"kept  {root / name}" for name in kept]
    where = "" if root.resolve() == Path.cwd() else f" in {root}"
    lines.append(f"Next{where}: relevance run" if with_sample else FIRST_STEPS.format(where=where))
    shell.answer({"written": written, "kept": kept}, "\n".join(lines))


def _is_for_trying(root: Path) -> bool:
    """Whether the folder has the sample already, or nothing of a user's own."""
    config = root / "relevance.toml"
    if config.is_file() and b"\n[datasets.sample]" in config.read_bytes():
        return True
    names = {path.name for path in root.glob("*")} - {config.name}
    return all(name.startswith(".") and name != ".git" for name in names)
