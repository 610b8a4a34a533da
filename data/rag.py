"""A toy retriever over the files in docs/, with two settings to try."""

import math
import re
from collections import Counter
from pathlib import Path

DOCUMENTS = [path.read_text("utf-8") for path in sorted(Path(__file__).parent.glob("docs/*.md"))]


def ask(question: str, k: int = 3, chunk: int = 1) -> dict[str, object]:
    """Retrieves `k` passages of `chunk` sentences each. A whole system adds its "answer" too."""
    passages = [passage for document in DOCUMENTS for passage in split(document, chunk)]
    return {"passages": ranked(question, passages)[:k]}


def split(text: str, size: int) -> list[str]:
    sentences = re.split(r"(?<=[.?!])\s+", re.sub(r"(?m)^#.*", "", text).strip())
    return [" ".join(sentences[start : start + size]) for start in range(0, len(sentences), size)]


def ranked(question: str, texts: list[str]) -> list[str]:
    """Those first that share the most and the rarest words with the question."""
    asked = words(question)
    shared = {text: words(text) & asked for text in texts}
    spread = Counter(word for own in shared.values() for word in own)
    weight = {word: math.log((len(texts) + 1) / count) for word, count in spread.items()}
    return sorted(texts, key=lambda text: -math.fsum(weight[word] for word in shared[text]))


def words(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"\w+", text.lower().replace("e-bike", "ebike"))}
