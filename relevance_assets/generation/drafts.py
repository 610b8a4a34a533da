"""From what a model wrote about a passage to a case, or to the reason why there is none."""

from enum import StrEnum
from typing import NamedTuple

from relevance_assets.domain.cases import Case
from relevance_assets.domain.keys import digest
from relevance_assets.generation import questions
from relevance_assets.generation.corpus import Excerpt
from relevance_assets.generation.evidence import added_terms, bears_out, evidence_for
from relevance_assets.generation.terms import terms
from relevance_assets.rubrics.replies import Json
from relevance_assets.text.languages import in_another_language
from relevance_assets.text.overlap import share_held
from relevance_assets.text.plain import one_line
from relevance_assets.text.refusals import is_refusal

# In English whatever the documents' language, since only an English refusal is recognised.
NOT_IN_THE_DOCUMENTS = "The documents do not say."
LONGEST_QUESTION, LONGEST_HURRIED = 400, 80  # characters
_LONGEST_SOURCE = 200  # characters of it in a case's id


class Kind(StrEnum):
    FACT = "fact"
    SEVERAL = "several_passages"
    HURRIED = "hurried"
    UNANSWERABLE = "unanswerable"


class Drop(StrEnum):
    NO_REPLY = "no_reply"
    UNUSABLE = "unusable_reply"
    NO_QUESTION = "no_question"
    OTHER_LANGUAGE = "other_language"
    NEEDS_PASSAGE = "needs_passage"
    COPIED = "copies_passage"
    NO_EVIDENCE = "evidence_not_found"
    NOT_BORNE_OUT = "answer_not_in_evidence"
    ONE_PASSAGE = "one_passage_is_enough"
    REPEAT = "repeat"
    ANSWERED = "answered_after_all"
    UNCHECKED = "not_checked"


class Assignment(NamedTuple):
    kind: Kind
    passages: tuple[Excerpt, ...]  # two for Kind.SEVERAL, or else one


def case_from(assignment: Assignment, reply: Json, model: str) -> Case | Drop:
    kind, passages = assignment
    question = one_line(reply["open_question" if kind == Kind.UNANSWERABLE else "question"])
    if fault := _fault_of_question(assignment, question):
        return fault
    answer, evidence = NOT_IN_THE_DOCUMENTS, list[str]()
    if kind != Kind.UNANSWERABLE:
        answer = one_line(reply["answer"])
        quotes = [reply["quote_1"], reply["quote_2"]] if kind == Kind.SEVERAL else [reply["quote"]]
        said = added_terms(answer, question)
        found = [evidence_for(q, one.text, said) for q, one in zip(quotes, passages, strict=True)]
        evidence = [text for own in found for text in own]
        titles = "\n".join(one.title for one in passages)
        if any(set(terms("\n".join(own))) <= set(terms(titles)) for own in found):
            return Drop.NO_EVIDENCE  # a title alone is none
        if is_refusal(answer) or not bears_out(evidence, question, answer, titles):
            return Drop.NOT_BORNE_OUT
        if kind == Kind.SEVERAL and not _takes_both(passages, found, said):
            return Drop.ONE_PASSAGE
    if kind == Kind.HURRIED:
        question = question.lower().strip("¿?？؟.。 ")
    return Case(
        # As a tag, the source would make a slice of each document.
        id=f"{passages[0].source[-_LONGEST_SOURCE:]}#{digest(question)[:8]}",
        query=question,
        gold_answer=answer,
        evidence_texts=tuple(evidence),
        tags={"kind": kind.value, "written_by": f"model {model}"},
    )


def _fault_of_question(assignment: Assignment, question: str) -> Drop | None:
    text = "\n".join(f"{one.title}\n{one.text}" for one in assignment.passages)
    longest = LONGEST_HURRIED if assignment.kind == Kind.HURRIED else LONGEST_QUESTION
    if len(question) > longest or len(terms(question)) < 2:
        return Drop.NO_QUESTION
    if in_another_language(question, text):
        return Drop.OTHER_LANGUAGE
    if questions.needs_its_passage(question, text):
        return Drop.NEEDS_PASSAGE
    return Drop.COPIED if questions.copies(question, text) else None


def _takes_both(passages: tuple[Excerpt, ...], found: list[list[str]], said: set[str]) -> bool:
    """Whether each passage has evidence that the other lacks, and the answer draws on it."""
    first, second = (set(terms("\n".join(own))) for own in found)
    shared = (
        share_held("\n\n".join(own), [other.text]) == 1
        for own, other in zip(found, reversed(passages), strict=True)
    )
    return not any(shared) and bool(said & (first - second)) and bool(said & (second - first))
