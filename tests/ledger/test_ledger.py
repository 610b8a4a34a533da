import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime

import pytest

from relevance_assets.domain.calls import Batch, Call, ParsedReply
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.verdicts import Verdict
from relevance_assets.ledger import ledger as module
from relevance_assets.ledger import schema as ledger_schema
from relevance_assets.ledger.ledger import Ledger
from tests.support.servers import postgres  # noqa: F401


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.system)])
def place(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/ledger"
    return request.getfixturevalue("postgres").database("postgresql+psycopg2")


@pytest.fixture
def ledger(place):
    with Ledger(place) as opened:
        yield opened


def call(uid, key="k", epoch=1):
    asked = ("answer", "c", [], [0], False, "judge", "head ", uid)
    return Call(uid, key, epoch, 1, "e", *asked, datetime(2026, 1, 1, tzinfo=UTC))


def buy(ledger, bought, grade=4):
    ledger.write(
        [bought], [ParsedReply(bought, [Verdict(grade, "So.", partial_relevance=(("a", 2),))])]
    )


def requests(ledger, after=0):
    return [row["request"] for batch in ledger.calls_after(after) for row in batch]


def test_a_verdict_is_never_replaced_and_epochs_stay_apart(ledger):
    for uid, epoch, grade in (("a", 1, 4), ("b", 1, 2), ("c", 2, 3)):
        buy(ledger, call(uid, epoch=epoch), grade)
    first, second = (ledger.judgments(["k", "other"], epoch)["k", 0].verdict for epoch in (1, 2))
    assert (first.score, second.score, first.partial_relevance) == (4, 3, (("a", 2),))


def test_calls_are_handed_on_in_order_and_only_once_final(ledger, monkeypatch):
    monkeypatch.setattr(module, "BATCH", 2)
    buy(ledger, call("a"))
    ledger.write([call("b")], [])
    buy(ledger, call("c"))
    assert (requests(ledger), ledger.unread()) == (["head a"], [call("b")])
    ledger.write([], [ParsedReply(call("b"), [], "invalid_reply: no")])
    assert requests(ledger) == ["head a", "head b", "head c"]
    assert next(ledger.calls_after(1))[0]["error"] == "invalid_reply: no"


def test_several_writers_lose_nothing(place):
    def write(name):
        with Ledger(place) as ledger:
            for n in range(10):
                buy(ledger, call(f"{name}{n}"))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, "abcd"))
    with Ledger(place) as ledger:
        assert len(requests(ledger)) == 40


def test_a_copy_comes_back_with_its_new_epoch_and_no_call_twice(ledger, tmp_path):
    ledger.follow("m", "m-1")
    buy(ledger, call("a"))
    ledger.copy_to(tmp_path / "copy")
    with Ledger(tmp_path / "copy") as copy:
        copy.new_epoch("m", "the canary moved")
        buy(copy, call("b", epoch=2))
    ledger.merge(tmp_path / "copy")
    ledger.merge(tmp_path / "copy")
    assert requests(ledger) == ["head a", "head b"]
    assert (ledger.epoch("m"), ledger.served_names("m")) == (2, {"m-1": 2})


def test_an_open_batch_keeps_its_calls_and_travels_with_a_copy(ledger, tmp_path):
    batch = Batch("u", "m", "file-1", 5.0)
    ledger.save_batch(batch, [call("a"), call("b", key="other")])
    ledger.save_batch(batch := batch._replace(batch_id="batch_1"))
    assert (ledger.batched_keys(batch), requests(ledger)) == ({"k", "other"}, [])
    ledger.copy_to(tmp_path / "copy")
    ledger.close_batch(batch)
    assert (ledger.batches(), ledger.batched_calls(["a"])) == ([], [])
    with Ledger(tmp_path / "copy") as copy:
        assert (copy.batches(), copy.batched_calls(["a", "z"])) == ([batch], [call("a")])


def test_a_ledger_is_adopted_again_once_it_has_grown(ledger, tmp_path):
    for uid in "ab":
        with Ledger(tmp_path / "own") as own:
            buy(own, call(uid))
        ledger.adopt(tmp_path / "own")
    assert requests(ledger) == ["head a", "head b"]


def test_epochs_that_began_apart_are_not_merged(ledger, tmp_path):
    ledger.follow("m", "m-1")
    with Ledger(tmp_path / "other") as other:
        other.follow("m", "m-1")
        buy(other, call("a"))
    with pytest.raises(RelevanceError):
        ledger.merge(tmp_path / "other")
    assert requests(ledger) == []


def test_an_older_ledger_is_migrated_and_a_newer_one_refused_untouched(tmp_path, monkeypatch):
    path = tmp_path / "ledger"
    with Ledger(path) as ledger:
        buy(ledger, call("a"))
    with monkeypatch.context() as patched:
        step = [lambda db: db.exec_driver_sql("UPDATE calls SET request_tail = 'new'")]
        patched.setattr(ledger_schema, "MIGRATIONS", [*ledger_schema.MIGRATIONS, *step])
        with Ledger(path) as ledger:
            assert requests(ledger) == ["head new"]
    before = path.read_bytes()
    with pytest.raises(RelevanceError, match=re.escape(str(path))):
        Ledger(path)
    assert path.read_bytes() == before


@pytest.mark.wording
def test_refusals_say_why(tmp_path, monkeypatch):
    with Ledger(tmp_path / "own") as own, Ledger(tmp_path / "other") as other:
        for each in (own, other):
            each.follow("m", "m-1")
        buy(other, call("a"))
        with pytest.raises(RelevanceError, match="epoch 1 of m began apart"):
            own.merge(tmp_path / "other")
    monkeypatch.setattr(ledger_schema, "MIGRATIONS", ledger_schema.MIGRATIONS[:-1])
    with pytest.raises(RelevanceError, match="newer"):
        Ledger(tmp_path / "own")


def test_a_file_that_is_no_ledger_is_refused(ledger, tmp_path):
    (tmp_path / "text").write_text("Not a database. " * 100)
    with closing(sqlite3.connect(tmp_path / "foreign")) as db:
        db.execute("CREATE TABLE theirs (x)")
    for name in ("text", "foreign", "absent"):
        with pytest.raises(RelevanceError, match=name):
            ledger.merge(tmp_path / name)
