"""What a column's name says that it holds: a known name, or words that people combine freely."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from relevance_assets.config.datasets import ColumnsConfig
from relevance_assets.sources.reading import MAX_NAME

# Names that mean the same in any file, best first. One that only a tool uses belongs in formats/.
# LangSmith's `id` names a run, which is new each time; its `example_id` stays.
ALIASES = {
    "id": "example_id id case_id query_id question_id qid context.span_id request_id",
    "query": "query question user_input input input.value query_text prompt",
    "gold_answer": (
        "gold_answer reference ground_truth ground_truths expected_output expected_answer "
        "reference_answer ground_truth_answer gt_answer golden_answer expected "
        "reference.output reference_outputs.answer reference_outputs.output"
    ),
    "answer": (
        "answer response actual_output output output.value output.text generated_answer prediction"
    ),
    "answer_label": "answer_label",
    "split": "split",
    "history": "history chat_history conversation_history",
    "conversation_id": "conversation_id",
    "trace_id": "trace_id",
    "time": "time timestamp request_time requested_at start_time started_at created_at datetime ts",
    "evidence_ids": "evidence_ids reference_context_ids relevant_ids",
    "evidence_texts": (
        "evidence_texts evidence_text reference_contexts reference_context ground_truth_contexts "
        "ground_truth_context expected_texts expected_contexts expected_context gold_contexts "
        "gold_context gold_passages ideal_contexts ideal_context"
    ),
    "passages": (
        "passages retrieved_contexts retrieval_context retrieved_context contexts "
        "retrieved_documents retrieval.documents source_documents documents chunks context"
    ),
    "passage_ids": (
        "passage_ids retrieved_context_ids context_ids retrieved_ids retrieved_doc_ids "
        "retrieved_document_ids retrieved_chunk_ids"
    ),
    "passage_labels": "passage_labels",
    "passage": "passage passage_text chunk_text document_text document.content chunk document",
    "passage_id": "passage_id chunk_id document_id doc_id pid",
    "passage_label": "passage_label label",
    "passage_score": "passage_score document_score retrieval_score score",
    "rank": "rank passage_rank document_position position",
    "tags": "tags",
    "signals": "signals",
}
# Roles that came after files had such columns as tags. Those files keep their tags.
ALSO_TAGS = ("conversation_id", "trace_id", "evidence_ids")
# The fields of our own record that hold a case's texts and grades.
OWN = ("id", "query", "gold_answer", "answer", "answer_label", "passages", "split")
# The roles in a file that has one row a passage.
OF_A_PASSAGE = ("passage", "passage_id", "passage_label", "passage_score", "rank")
CONVERSATIONS = ("messages", "turns", "conversation", "conversations", "dialogue", "dialog", "chat")
SIGNAL = re.compile(r"signals?[.:](?=.)", re.I)
# What a tool or a person said about a case. It is prose, but none of the case's own texts.
COMMENTARY = re.compile(
    "reason|explanation|rationale|comment|note|description|error|feedback|detail|prompt|scenario"
    "|outcome|title|topic|categor|tag|label|guideline|status|instruction|^system$|^__|[.]args$",
    re.IGNORECASE,
)
_WRAPPER = re.compile(r"(?:inputs?|outputs?|vars|response|attributes)\.|(?:in|out)put_", re.I)
_NOT_A_LETTER = re.compile(r"[\W_]+")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W_a-zA-Z]+")


class _Wording(NamedTuple):
    """A name fits if all of its words are among these."""

    nouns: str  # what the thing is
    marks: str  # whose it is. With a noun, that leaves no doubt
    alone: str  # words that leave no doubt by themselves
    fillers: str


_WORDINGS = {
    "query": _Wording(
        "message text utterance",
        "user customer",
        "question query input prompt request instruction",
        "original search test eval raw",
    ),
    "gold_answer": _Wording(
        "answer response output reply completion",
        "true correct expected reference ref target desired right",
        "truth groundtruth gold golden ideal gt",
        "ground standard text human",
    ),
    "answer": _Wording(
        "answer result generation",
        "generated predicted pred model llm rag bot chatbot system actual final assistant ai agent",
        "response reply completion prediction output",
        "text",
    ),
    "passages": _Wording(
        "source text content evidence hit result snippet knowledge",
        "retrieved retrieval retriever reranked top search rag",
        "doc document chunk context passage node",
        "k list used",
    ),
}


class Guess(NamedTuple):
    role: str
    sure: bool


def fold(name: str) -> str:
    """`Gold Answer`, `gold_answer` and `goldAnswer` are one name."""
    return _NOT_A_LETTER.sub("", unicodedata.normalize("NFKC", name[:MAX_NAME]).casefold())


_KNOWN = {
    fold(name): (role, rank)
    for role, aliases in ALIASES.items()
    for rank, name in enumerate(aliases.split())
}


def same(one: str, other: str) -> bool:
    return one == other or fold(one) == fold(other) != ""


@lru_cache(maxsize=1024)
def key_among(keys: tuple[str, ...], wanted: str) -> str:
    """The best of the wanted names, as it is spelled among the keys. Empty if none is."""
    folded = {fold(key): key for key in keys}
    return next((folded[name] for name in map(fold, wanted.split()) if name in folded), "")


def alias(column: str) -> tuple[str, int] | None:
    """The role of a known name, and its rank among that role's names."""
    if column.startswith("__"):  # promptfoo's assertions: `__expected` holds no answer
        return None
    if known := _KNOWN.get(fold(column)):
        return known
    wrapper = _WRAPPER.match(column)
    if not wrapper or not (known := alias(column[wrapper.end() : MAX_NAME])):
        return None
    # `input_id` or `output_score` is no more than a name with a prefix.
    wrapped = wrapper[0].endswith(".") or known[0] in ("query", "answer", "passages")
    return (known[0], known[1] + 100) if wrapped else None


def known_as(column: str) -> str | None:
    return known[0] if (known := alias(column)) else None


def guesses(column: str) -> list[Guess]:
    """The roles that a name's words fit, as `true_answers` and `retrieved_docs` do."""
    if column.startswith("__") or len(column) > 100:
        return []
    if (wrapper := _WRAPPER.match(column)) and wrapper[0].endswith("."):
        column = column[wrapper.end() :]
    used, found = words(column), []
    for role, wording in _WORDINGS.items():
        nouns, marks, alone, fillers = (used.intersection(part.split()) for part in wording)
        if (nouns or marks or alone) and used == nouns | marks | alone | fillers:
            found.append(Guess(role, sure=bool(alone or (nouns and marks))))
    return found


def words(name: str) -> set[str]:
    """In lower case, and in the singular."""
    return {re.sub("ies$", "y", word.lower()).removesuffix("s") for word in _WORD.findall(name)}


@lru_cache(maxsize=4096)
def is_surely(name: str, role: str) -> bool:
    return (role, True) in guesses(name)


def stands_for(name: str, role: str) -> bool:
    """As one of the role's known names, or by its words."""
    return known_as(name) == role or is_surely(name, role)


def role_of(column: str, mapping: ColumnsConfig) -> str | None:
    """The role that a column has by its name alone, whatever it holds."""
    for role, mapped in mapping:
        if isinstance(mapped, str) and mapped and same(mapped, column):
            return role
    known = known_as(column)
    return None if known in (*ALSO_TAGS, "history", "evidence_texts", "time") else known


def is_read(column: str, mapping: ColumnsConfig) -> bool:
    """For a role or a signal, and not merely as a tag."""
    mapped = any(same(name, column) for name in mapping.signals)
    guessed = any(guess.sure for guess in guesses(column))
    return bool(mapped or guessed or role_of(column, mapping) or SIGNAL.match(column))


def header_strength(names: Iterable[object], mapping: ColumnsConfig) -> int:
    """How many roles these would fill as column names; 0 without a query or an id among them."""
    texts = {name for name in names if isinstance(name, str)}
    roles = {role_of(name, mapping) for name in texts} - {None}
    if not roles & {"query", "id"}:  # by words alone, one could be a title or a value
        roles |= {guess.role for name in texts for guess in guesses(name) if guess.sure}
        return int("query" in roles and len(roles) > 1)
    return len(roles)
