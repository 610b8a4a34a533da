"""A Python function as the system, in a process of its own and in memory."""

import asyncio
import threading
from dataclasses import dataclass, field
from textwrap import dedent
from types import SimpleNamespace

import numpy as np
import pytest

from relevance_assets import sources
from relevance_assets.config.datasets import DatasetConfig
from relevance_assets.domain.cases import Case, Turn
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.sources.systems import InMemory, Keep, function, hosts

GOLDEN = [Case(name, name, gold_answer="Gold.") for name in "abcdef"]


@pytest.fixture
def ask(tmp_path, monkeypatch):
    """Asks a function, or the one named `ask` in a module with this source."""
    monkeypatch.setattr(hosts, "GRACE", 0.3)

    def ask(system, golden=GOLDEN, name="rag:ask", keep=None, **config):
        in_memory = InMemory(system) if callable(system) else None
        if not in_memory:
            (tmp_path / "rag.py").write_text(dedent(system))
        config = DatasetConfig(path="x", function=name, **config)
        tell = lambda text: ask.told.append(text) or "told."  # noqa: E731
        return sources.ask(golden, config, tmp_path, tell, keep, in_memory=in_memory)

    ask.told = []
    return ask


def answers(loaded):
    return {case.id: case.answer for case in loaded.cases if not case.missing}


def test_a_named_function_gets_its_settings_and_may_print(ask, capfd):
    loaded = ask(
        """
        print("loading")
        def ask(question, k):
            print('{"id": "a", "answer": "printed"}')
            return {"answer": question.upper(), "passages": ["x", "y", "z"][:k]}
        """,
        settings={"k": 2},
    )
    assert answers(loaded) == {name: name.upper() for name in "abcdef"}
    assert [passage.text for passage in loaded.cases[0].passages] == ["x", "y"]
    assert loaded.cases[0].signals.keys() == {"latency_seconds"}
    assert (loaded.warnings, *capfd.readouterr()) == ([], "", "")


def test_plain_calls_run_side_by_side(ask):
    three = threading.Barrier(3, timeout=20)
    assert len(answers(ask(lambda query: str(three.wait()), function_concurrency=3))) == 6


def test_async_calls_run_side_by_side_on_one_loop_in_every_run(ask):
    three, loops = asyncio.Barrier(3), set()

    async def system(query):
        loops.add(asyncio.get_running_loop())
        return str(await three.wait())

    for given in (system, lambda query: system(query)):
        assert len(answers(ask(given, function_concurrency=3))) == 6
    assert len(loops) == 1


def test_one_call_at_a_time_is_made_where_the_module_was_imported(ask):
    source = """
        import sqlite3
        db = sqlite3.connect(":memory:")
        def ask(query):
            return db.execute("SELECT ?", [query]).fetchone()[0]
        """
    assert len(answers(ask(source, function_concurrency=1))) == 6


@pytest.mark.parametrize(
    "error", [KeyError("sk-secret"), SystemExit(1), TimeoutError(), asyncio.CancelledError()]
)
def test_an_exception_costs_its_case_alone_and_is_told_only_to_the_owner(ask, error):
    def system(query):
        if query == "b":
            raise error
        return query

    loaded = ask(system)
    assert set(answers(loaded)) == set("acdef")
    assert type(error).__name__ in loaded.cases[1].missing
    assert "sk-secret" not in repr((list(loaded.cases), loaded.warnings))
    assert "in system" in ask.told[0]


@pytest.mark.parametrize(
    ("define", "fault"),
    [
        ("def", "time.sleep(600)"),
        ("def", "os._exit(3)"),
        ("def", "os.kill(os.getpid(), 9)"),
        ("def", "re.match('(a+)+b', 'a' * 99)"),  # no other thread can run
        ("async def", "await asyncio.sleep(600)"),
        ("async def", "time.sleep(600)"),  # it blocks the loop
    ],
)
def test_a_hang_or_a_crash_costs_its_case_alone(ask, define, fault):
    source = f"""
        import asyncio, os, re, time
        {define} ask(query):
            if query == "c":
                {fault}
            return query
        """
    loaded = ask(source, function_timeout=1)
    assert answers(loaded) == {name: name for name in "abdef"}
    assert loaded.cases[2].missing


def test_a_function_in_memory_that_blocks_its_loop_costs_its_case_alone(ask):
    released = threading.Event()

    async def system(query):
        if query == "c":
            released.wait()
        return query

    try:
        assert set(answers(ask(system, function_timeout=0.5))) == set("abdef")
    finally:
        released.set()


def test_a_function_that_always_hangs_is_given_up_on(ask, monkeypatch):
    monkeypatch.setattr(function, "GIVE_UP_AFTER", 2)
    asked = []

    async def system(query):
        asked.append(query)
        await asyncio.sleep(600)

    with pytest.raises(RelevanceError, match="function_timeout"):
        ask(system, function_timeout=0.05, function_concurrency=1)
    assert len(asked) < len(GOLDEN)


def test_outputs_are_kept_for_a_resumed_run_with_the_same_settings(ask, tmp_path):
    asked, keep = [], Keep(tmp_path / "kept.jsonl", resume=True)

    def system(query, k):
        asked.append(query)
        return query if query != "b" or len(asked) > 6 else None

    assert len(answers(ask(system, keep=keep, settings={"k": 1}))) == 5
    assert len(answers(ask(system, keep=keep, settings={"k": 1}))) == 6
    assert asked[6:] == ["b"]
    ask(system, keep=keep, settings={"k": 2})
    assert len(asked) == 13


def test_only_a_function_that_names_the_history_gets_it(ask):
    golden = [Case("a", "And?", history=(Turn("user", "Hi"),)), Case("b", "Hi")]
    wants = ask(lambda query, history: repr(history), golden)
    assert answers(wants) == {"a": "[{'role': 'user', 'content': 'Hi'}]", "b": "[]"}
    assert not wants.warnings
    other = ask(lambda query, **settings: f"got {len(settings)}", golden)
    assert answers(other) == {"a": "got 0", "b": "got 0"}
    assert "history" in other.warnings[0]


@pytest.mark.parametrize(
    ("name", "source", "settings", "says"),
    [
        ("rags:ask", "", {}, "rags.py"),
        ("rag:aks", "def ask(query): ...", {}, "ask?"),
        ("rag:ask", "ask = 3", {}, "int"),
        ("rag:ask", "import absent_library", {}, "absent_library"),
        ("rag:ask", "raise KeyError('sk-secret')", {}, "KeyError"),
        ("rag:ask", "import os; os._exit(7)", {}, "7"),
        ("rag:ask", "def ask(query, top_k='sk-secret'): ...", {"k": 3}, "top_k"),
    ],
)
def test_a_function_that_cannot_be_called_is_one_clear_error(ask, name, source, settings, says):
    with pytest.raises(RelevanceError) as raised:
        ask(source, name=name, settings=settings)
    assert name in str(raised.value)
    assert says in str(raised.value)
    assert "sk-secret" not in str(raised.value)


def test_a_function_may_be_named_by_its_file_and_be_a_method(ask):
    source = "class Rag:\n  def ask(self, query): return query\nchain = Rag()"
    assert len(answers(ask(source, name="./rag.py:chain.ask"))) == 6


@dataclass
class Document:  # LangChain's
    page_content: str
    metadata: dict = field(default_factory=dict)
    id: str | None = None


class ChatResponse:  # LlamaIndex's, when it does not stream
    response, source_nodes = "Yes.", []

    @property
    def response_gen(self):
        raise ValueError


NODE = SimpleNamespace(
    node_id="n1", text="One.", score=np.float32(0.5), metadata={}
)  # LlamaIndex's


@pytest.mark.parametrize(
    ("returned", "answer", "passages"),
    [
        ("Yes.", "Yes.", None),
        ("", "", None),
        ('{"answer": "No."}', '{"answer": "No."}', None),
        ({"passages": []}, None, []),
        ({"answer": "Yes.", "passages": ['["a", "b"]'], "llm": object()}, "Yes.", ['["a", "b"]']),
        (
            {"answer": SimpleNamespace(content="Yes."), "context": [Document("One.")]},
            "Yes.",
            ["One."],
        ),
        (
            {"query": "?", "result": "Yes.", "source_documents": [Document("One.")]},
            "Yes.",
            ["One."],
        ),
        (
            [(Document("One.", {"id": 1}), 0.5), (Document("Two.", {"id": 1}), 0.2)],
            None,
            ["One.", "Two."],
        ),
        (("Yes.", [{"content": "One.", "made": object()}]), "Yes.", ["One."]),
        (ChatResponse(), "Yes.", []),
        (SimpleNamespace(response="Yes.", source_nodes=[NODE]), "Yes.", ["One."]),
        (SimpleNamespace(response_gen=iter(["Y", "es."]), source_nodes=[NODE]), "Yes.", ["One."]),
    ],
)
def test_what_a_function_may_return(ask, returned, answer, passages):
    (case,) = ask(lambda query: returned, GOLDEN[:1]).cases
    assert (case.answer, case.missing) == (answer, None)
    assert (None if case.passages is None else [one.text for one in case.passages]) == passages


def test_a_document_keeps_its_id_and_score(ask):
    (case,) = ask(lambda query: [NODE], GOLDEN[:1]).cases
    assert [(one.id, one.score) for one in case.passages] == [("n1", 0.5)]


@pytest.mark.parametrize(
    "returned", [None, 3, {"reply": "Yes."}, {"answer": object()}, [object()], [1, 2], iter("ab")]
)
def test_what_is_no_output_is_never_judged_as_one(ask, returned):
    loaded = ask(lambda query: returned if query == "a" else query)
    assert set(answers(loaded)) == set("bcdef")
