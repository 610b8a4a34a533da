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

[datasets.sample]
path = "data/golden.jsonl"
rubrics = ["answer", "passage", "faithfulness", "correctness", "recall"]
labelled_by = "model"  # leave this out where people wrote the labels
schedule = "0 6 * * *"
"""


@click.command("init")
@click.argument("folder", metavar="[DIR]", type=Path, required=False)
@shell_command
def command(shell: Shell, folder: Path | None) -> None:
    """Start a project, with a sample to try.

    It writes relevance.toml, and prompts and a rubric to edit. It overwrites nothing.
    """
    from relevance_assets.rubrics import BUILT_IN
    from relevance_assets.rubrics.files import EXAMPLE

    root = folder or shell.root
    # A wheel holds the sample inside the package; a checkout, beside it.
    sample = PACKAGE / "sample" if (PACKAGE / "sample").is_dir() else PACKAGE.parent / "data"
    files = {"relevance.toml": CONFIG.encode()}
    for name, rubric in BUILT_IN.items():
        if rubric.takes_prompt:
            files[f"prompts/{name}.md"] = rubric.prompt.encode()
        if rubric.examples:
            files[f"prompts/{name}_examples.json"] = rubric.examples.encode()
    files["rubrics/polite.md"] = EXAMPLE.encode()
    files |= {f"data/{path.name}": path.read_bytes() for path in sorted(sample.glob("*.*"))}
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
    shell.answer(
        {"written": written, "kept": kept}, "\n".join([*lines, f"Next{where}: relevance run"])
    )
