"""Writes the cases. A file that is there is replaced only if nobody has changed it."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

from relevance_assets.domain.cases import Case
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.files import has_content, replacing
from relevance_assets.ledger.ledger import Ledger
from relevance_assets.sources.records import to_record


def require_free(path: Path, ledger: Ledger) -> None:
    if path.suffix.lower() != ".jsonl":
        raise RelevanceError(f"{path}: the cases are written as JSON Lines. End it with .jsonl.")
    if has_content(path) and (path.is_dir() or ledger.note(_note(path)) is None):
        raise RelevanceError(
            f"{path} exists and is not as relevance generate wrote it, so it was left as it is. "
            "Give another --output, or remove it first."
        )


def write(path: Path, cases: Sequence[Case], ledger: Ledger) -> None:
    text = "".join(json.dumps(to_record(case), ensure_ascii=False) + "\n" for case in cases)
    content = text.encode()
    # First, so that a kill can't leave a file of ours that looks like somebody else's.
    ledger.set_note(f"generated/{hashlib.sha256(content).hexdigest()}", "yes")
    with replacing(path) as draft:
        draft.write_bytes(content)
        require_free(path, ledger)  # it may have been edited while the model wrote


def _note(path: Path) -> str:
    with path.open("rb") as file:
        return f"generated/{hashlib.file_digest(file, 'sha256').hexdigest()}"
