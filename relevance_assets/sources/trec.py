"""Test collections: a TREC run or a BEIR folder, with queries, corpus and qrels joined by id."""

import re
from collections.abc import Container, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from relevance_assets.config.datasets import DatasetConfig
from relevance_assets.domain.cases import RELEVANT, Case, Label, Passage
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.sources import passages, values
from relevance_assets.sources.drafts import grades_of
from relevance_assets.sources.files import json_files, locate
from relevance_assets.sources.reading import BadValue, Loaded, Log, brief, some
from relevance_assets.text.plain import storable

Ranking = dict[str, dict[str, float | None]]  # by query: its passages in rank order, with scores


class _Judgment(NamedTuple):
    label: Label | None = None
    relevant: bool = False


Judgments = dict[str, dict[str, _Judgment]]

_RUN = re.compile(r"\S+\s+(?:Q0|0)\s+\S+\s+\d+\s+[-+.\deE]+\s+\S+", re.IGNORECASE)
_QRELS = re.compile(r"[^\s,]+\s+(?:Q0|\d)\s+\S+\s+-?\d+|query-id\s+corpus-id\s+score")
_HOW = """Join its parts in relevance.toml:

  [datasets.NAME]
  path = "{run}"
  queries = "queries.tsv"  # id, tab, text; or BEIR's JSON Lines
  corpus = "corpus.tsv"    # the same, for passages
  qrels = "{qrels}"  # optional, with the label for each of its values:
  grades = {{ 0 = "1-2", 1 = 3, 2 = 4, 3 = 5 }}"""


def kind(path: Path) -> Literal["beir", "run", "qrels"] | None:
    """By its first line, since these files go by any name."""
    if path.is_dir():
        return "beir"
    with Log(str(path)).opening(), path.open(encoding="utf-8-sig", errors="replace") as file:
        first = file.read(4096).strip().partition("\n")[0].strip()
    if first.startswith(("{", "[")):
        return None
    return "run" if _RUN.fullmatch(first) else "qrels" if _QRELS.fullmatch(first) else None


def companions(path: Path, config: DatasetConfig, root: Path) -> dict[str, Path]:
    """The queries, corpus and qrels that the config names, or else that a BEIR folder holds."""
    found = {}
    if path.is_dir():
        splits = sorted(path.glob("qrels/*.tsv"))
        usual = {
            "queries": path / "queries.jsonl",
            "corpus": path / "corpus.jsonl",
            "qrels": splits[0] if len(splits) == 1 else path / "qrels" / "test.tsv",
        }
        found = {part: file for part, file in usual.items() if file.is_file()}
    named = {"queries": config.queries, "corpus": config.corpus, "qrels": config.qrels}
    return found | {part: locate(root, file) for part, file in named.items() if file}


def read(path: Path, config: DatasetConfig, root: Path, outputs: bool = False) -> Loaded:
    """As `outputs` for a dataset, the cases have ids and no queries."""
    form = kind(path)
    files = companions(root / config.path if outputs and form == "run" else path, config, root)
    logs = {part: Log(str(file), unit="line") for part, file in {"run": path, **files}.items()}
    log = logs["run"]
    _check_parts(path, form, files, log, needs_queries=not outputs)
    judged: Judgments = {}
    if "qrels" in files:
        judged = _qrels(files["qrels"], grades_of(config), logs["qrels"])
        if not config.grades:
            logs["qrels"].warn('its values are not labels until mapped: grades = { 1 = "4-5" }.')
    if form == "beir":
        ranking: Ranking = {query: dict.fromkeys(docs) for query, docs in judged.items()}
        log.notes.append("There is no run, so each query's passages are those in its qrels.")
    else:
        ranking = _run(path, config.depth, log)
        log.notes.append(f"Read a TREC run by falling score, to a depth of {config.depth}.")
    log.notes += [f"Read {file} as {part}." for part, file in files.items()]
    if not outputs:
        queries = _texts(files["queries"], None, logs["queries"])
        _check_found(ranking, queries, "queries", logs["queries"])
    else:
        queries = dict.fromkeys(ranking, "")
    wanted = dict.fromkeys(doc for docs in ranking.values() for doc in docs)
    corpus = _texts(files["corpus"], wanted, logs["corpus"])
    _check_found(wanted, corpus, "passages", logs["corpus"])
    if problems := [line for each in logs.values() for line in each.problem_lines()]:
        raise RelevanceError("\n".join(problems))
    if judged and not judged.keys() & ranking.keys():
        raise logs["qrels"].error("none of its queries is in the run. Check that they belong.")
    # A collection's queries span all of its splits; the qrels say which were to be run.
    kept = [id_ for id_ in queries if id_ in ranking or id_ in judged or not judged]
    if left := len(queries) - len(kept):
        log.warn(f"{left:,} of {len(queries):,} queries have no passages or qrels: left out.")
    if empty := [id_ for id_ in kept if id_ not in ranking]:
        log.warn(f"the run has nothing for {some(empty)}: each is an empty retrieval.")
    cases = []
    with log.opening():
        for id_ in kept:
            scores, labels = ranking.get(id_, {}), judged.get(id_, {})
            passages.check_count(len(scores))
            found = (
                Passage(doc, corpus[doc], labels.get(doc, _Judgment()).label, scores[doc])
                for doc in scores
            )
            evidence = tuple(doc for doc, judgment in labels.items() if judgment.relevant)
            cases.append(Case(id_, queries[id_], passages=tuple(found), evidence_ids=evidence))
    if not cases:
        raise log.error("it holds no cases. Check its queries and qrels.")
    return Loaded(cases, path, log.notes, [w for each in logs.values() for w in each.warnings()])


def _check_parts(
    path: Path, form: str | None, files: Mapping[str, Path], log: Log, needs_queries: bool
) -> None:
    if form == "qrels":
        how = _HOW.format(run="run.txt", qrels=path.name)
        raise log.error(f"these are qrels: judgments by id, with no texts and no ranking. {how}")
    if form is None:
        raise log.error(
            "queries, corpus and qrels go with a BEIR folder or a TREC run, and this is neither. "
            "A run's lines are: query Q0 passage rank score name."
        )
    if form == "beir" and len(files) < 3:
        raise log.error(
            "this is a folder, and not BEIR's, with queries.jsonl, corpus.jsonl and "
            "qrels/test.tsv. Name a file, or a pattern such as FOLDER/*.jsonl. If it holds "
            "documents, first have questions written from them: relevance generate FOLDER"
        )
    if "corpus" not in files or (needs_queries and "queries" not in files):
        how = _HOW.format(run=path.name, qrels="qrels.txt")
        raise log.error(f"this is a TREC run: it has ids, but no texts to judge. {how}")


def _check_found(wanted: Mapping[str, Any], found: Container[str], what: str, log: Log) -> None:
    if lacking := [id_ for id_ in wanted if id_ not in found]:
        raise log.error(
            f"it lacks {len(lacking):,} of the {len(wanted):,} {what} needed: {some(lacking)}. "
            "Check that the files are of one collection."
        )


def _lines(path: Path, log: Log) -> Iterator[tuple[int, str]]:
    with log.opening(), path.open(encoding="utf-8-sig") as file:
        yield from json_files.lines(file, log)


def _run(path: Path, depth: int, log: Log) -> Ranking:
    hits: dict[str, dict[str, tuple[float, int]]] = {}
    for number, line in _lines(path, log):
        try:
            fields = storable(line).split()
            score = values.number(fields[4]) if len(fields) == 6 else None
            if score is None or not re.fullmatch(r"\d{1,9}", fields[3]):
                raise BadValue("a run's line is: query Q0 passage rank score name. Correct it.")
            found = hits.setdefault(fields[0], {})
            if fields[2] in found:
                raise BadValue(f"{brief(fields[2])} is ranked twice for this query. Keep one.")
            found[fields[2]] = (-score, int(fields[3]))
        except BadValue as fault:
            log.problem(number, str(fault))
    # By score, as trec_eval does: many runs don't fill in their ranks.
    return {
        query: {doc: -found[doc][0] for doc in sorted(found, key=found.__getitem__)[:depth]}
        for query, found in hits.items()
    }


def _qrels(path: Path, grades: Mapping[str, Label | None], log: Log) -> Judgments:
    judged: Judgments = {}
    for number, line in _lines(path, log):
        fields = storable(line).split()
        if fields[0].lower() == "query-id":
            continue
        try:
            if len(fields) not in (3, 4):
                raise BadValue("a line of qrels is: query 0 passage value. Correct it.")
            label = values.mapped_label(fields[-1], grades) if grades else None
            # Without `grades`, as in trec_eval: any value of 1 or more.
            relevant = label.low >= RELEVANT if label else bool(re.match(r"0*[1-9]", fields[-1]))
            of_query = judged.setdefault(fields[0], {})
            if of_query.setdefault(fields[-2], _Judgment(label, relevant)).label != label:
                raise BadValue(f"{brief(fields[-2])} is judged twice, differently. Keep one.")
        except BadValue as fault:
            log.problem(number, str(fault))
    if not judged:
        raise log.error("it holds no judgments. Export it again, or remove qrels from the config.")
    return judged


def _texts(path: Path, wanted: Container[str] | None, log: Log) -> dict[str, str]:
    """Streamed, keeping only what is wanted: a corpus can be far larger than memory."""
    texts: dict[str, str] = {}
    for number, line in _lines(path, log):
        try:
            id_, title, body = _entry(line)
            if id_ is not None and wanted is not None and id_ not in wanted:
                continue
            if id_ is None or values.absent(body) or (wanted is None and values.blank(body)):
                raise BadValue('write an id, a tab and the text, or {"_id": ..., "text": ...}.')
            whole = body if values.blank(title) else f"{title}\n{body}"
            text = passages.stored(whole, log.warn)
            if texts.setdefault(id_, text) != text:
                raise BadValue(f"the id {brief(id_)} has two texts. Keep one.")
        except BadValue as fault:
            log.problem(number, str(fault))
    return texts


def _entry(line: str) -> tuple[str | None, Any, Any]:
    if not line.lstrip().startswith("{"):
        given, tab, body = line.rstrip("\n").partition("\t")
        return values.name(given) if tab else None, None, body
    record = json_files.parse_line(line)

    def first(*keys: str) -> Any:
        return next((record[key] for key in keys if key in record), None)

    id_ = values.name(first("_id", "id", "query_id", "qid", "doc_id", "docid", "pid"))
    return id_, record.get("title"), first("text", "query", "contents", "passage")
