"""The ledger: every call to a judge, and each verdict under its request's key and epoch."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import sqlalchemy as sa

from relevance_assets.domain.calls import Batch, Call, ParsedReply
from relevance_assets.domain.errors import RelevanceError
from relevance_assets.domain.files import replacing
from relevance_assets.domain.keys import text_id
from relevance_assets.domain.verdicts import Judgment, Verdict
from relevance_assets.ledger import epochs
from relevance_assets.ledger import schema as t
from relevance_assets.ledger.database import LedgerDatabase, add
from relevance_assets.ledger.merge import absorb

BATCH = 2000
_CALL = [field.name for field in fields(Call)]
_VERDICT = [field.name for field in fields(Verdict)]
_HEAD = t.heads.c.request_head, t.heads.c.rubric_version
_CALLS = sa.select(t.calls, *_HEAD).join(t.heads, t.heads.c.head_hash == t.calls.c.head_hash)
_READ = t.unread.delete().where(t.unread.c.uid == sa.bindparam("call"))
_INVALID = t.calls.update().where(t.calls.c.uid == sa.bindparam("call"))


class Ledger:
    """Whatever writes is durable when it returns."""

    def __init__(self, path_or_url: Path | str) -> None:
        self.database = LedgerDatabase(path_or_url)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.database.close()

    def write(self, calls: Sequence[Call], replies: Sequence[ParsedReply]) -> None:
        """One transaction. A stored verdict is never replaced."""
        rows = [_call_row(call) for call in calls]
        verdicts = [row for reply in replies for row in _verdict_rows(reply)]
        errors = [{"call": r.call.uid, "error": r.error} for r in replies if r.error]
        with self.database.writing() as db:
            _add_heads(db, calls)
            add(db, t.calls, rows)
            add(db, t.unread, [{"uid": call.uid} for call in calls if call.error is None])
            add(db, t.verdicts, verdicts)
            if errors:
                db.execute(_INVALID, errors)
            if replies:
                db.execute(_READ, [{"call": reply.call.uid} for reply in replies])

    def unread(self) -> list[Call]:
        """Calls whose reply is stored, but not yet read."""
        query = _CALLS.where(t.calls.c.uid.in_(t.unread.select())).order_by(t.calls.c.call_id)
        return self._calls(query)

    def last_call(self) -> str | None:
        """Its uid. None in a ledger that has had no call."""
        query = sa.select(t.calls.c.uid).order_by(t.calls.c.call_id.desc()).limit(1)
        with self.database.connection() as db:
            uid: str | None = db.scalar(query)
        return uid

    def _calls(self, query: sa.Executable) -> list[Call]:
        with self.database.connection() as db:
            rows = [_dated(row) for row in db.execute(query).mappings()]
        return [Call(**{name: row[name] for name in _CALL}) for row in rows]

    def save_batch(self, batch: Batch, calls: Sequence[Call] = ()) -> None:
        with self.database.writing() as db:
            db.execute(t.batches.delete().where(t.batches.c.uid == batch.uid))
            add(db, t.batches, [batch._asdict()])
            _add_heads(db, calls)
            add(db, t.batched_calls, [_call_row(call) | {"batch": batch.uid} for call in calls])

    def batches(self) -> list[Batch]:
        with self.database.connection() as db:
            return [Batch(*row) for row in db.execute(t.batches.select().order_by("created_at"))]

    def batched_keys(self, batch: Batch) -> set[str]:
        c = t.batched_calls.c
        with self.database.connection() as db:
            return set(db.scalars(sa.select(c.request_key).where(c.batch == batch.uid)))

    def batched_calls(self, uids: Sequence[str]) -> list[Call]:
        c = t.batched_calls.c
        query = sa.select(t.batched_calls, *_HEAD).where(c.uid.in_(uids))
        return self._calls(query.join(t.heads, t.heads.c.head_hash == c.head_hash))

    def close_batch(self, batch: Batch) -> None:
        with self.database.writing() as db:
            db.execute(t.batched_calls.delete().where(t.batched_calls.c.batch == batch.uid))
            db.execute(t.batches.delete().where(t.batches.c.uid == batch.uid))

    def judgments(self, keys: Iterable[str], epoch: int) -> dict[tuple[str, int], Judgment]:
        """The stored verdicts, by request key and position."""
        found, wanted, c = {}, sorted(keys), t.verdicts.c
        query = t.verdicts.select().where(c.request_key.in_(sa.bindparam("keys")), c.epoch == epoch)
        with self.database.connection() as db:
            for start in range(0, len(wanted), BATCH):
                rows = db.execute(query, {"keys": wanted[start : start + BATCH]})
                for key, _, position, verdict, served, at in rows:
                    if parts := verdict.get("partial_relevance"):
                        verdict["partial_relevance"] = tuple(map(tuple, parts))
                    found[key, position] = Judgment(
                        Verdict(verdict.pop("score", None), **verdict),
                        datetime.fromtimestamp(at, UTC),
                        request_key=key,
                        served_model=served and sys.intern(served),
                    )
        return found

    def judged_at(self, keys: Iterable[str], epoch: int) -> dict[tuple[str, int], float]:
        """Which verdicts are stored, and since when, in seconds since 1970. It reads none."""
        found: dict[tuple[str, int], float] = {}
        wanted, c = sorted(keys), t.verdicts.c
        query = sa.select(c.request_key, c.position, c.judged_at)
        query = query.where(c.request_key.in_(sa.bindparam("keys")), c.epoch == epoch)
        with self.database.connection() as db:
            for start in range(0, len(wanted), BATCH):
                rows = db.execute(query, {"keys": wanted[start : start + BATCH]}).all()
                found |= {(key, position): at for key, position, at in rows}
        return found

    def extent(self) -> tuple[str | None, int]:
        """Its last call, and how many verdicts it has."""
        with self.database.connection() as db:
            verdicts = db.execute(sa.select(sa.func.count()).select_from(t.verdicts)).scalar_one()
        return self.last_call(), verdicts

    def reaches(self, last_call: str | None, verdicts: int) -> bool:
        """Whether it still holds all that it held at that `extent`. It is only ever added to."""
        with self.database.connection() as db:
            found = db.scalar(sa.select(t.calls.c.uid).where(t.calls.c.uid == last_call))
        return found == last_call and self.extent()[1] >= verdicts

    def calls_after(self, call_id: int) -> Iterator[list[dict[str, Any]]]:
        """Later calls, in batches and in order. Each is final: they stop short of an unread one.

        `request` is the body that was sent, and equals `request_head + request_tail`. The head,
        named by `head_hash`, holds the system message and is shared by many calls.
        """
        c = t.calls.c
        while True:
            # One statement, so that a call and its being unread are seen at the same moment.
            query = _CALLS.add_columns(c.uid.in_(t.unread.select()).label("unread"))
            query = query.where(c.call_id > call_id).order_by(c.call_id).limit(BATCH)
            batch: list[dict[str, Any]] = []
            with self.database.connection() as db:
                for found in db.execute(query).mappings().all():
                    if found["unread"]:
                        break
                    row = _dated(found)
                    for private in ("uid", "positions", "high_risk", "rubric_version", "unread"):
                        del row[private]
                    request = row["request_head"] + row["request_tail"]
                    batch.append(row | {"request": request, "request_hash": text_id(request)})
            if batch:
                yield batch
            if len(batch) < BATCH:
                return
            call_id = batch[-1]["call_id"]

    def epoch(self, model: str) -> int:
        with self.database.connection() as db:
            return epochs.current(db, model) or 1

    def served_names(self, model: str) -> dict[str, int]:
        """Each name that the model was served as, and its latest epoch."""
        with self.database.connection() as db:
            return epochs.names(db, model)

    def follow(self, model: str, name: str) -> int:
        """Makes a served name's epoch the current one. A name never seen starts a new epoch."""
        with self.database.writing() as db:
            names, current = epochs.names(db, model), epochs.current(db, model)
            if name in names:
                epoch = names[name]
                epochs.resume(db, model, epoch)
            elif current and current not in names.values():
                epoch = current  # no reply in this epoch has named its model yet
            else:
                epoch = epochs.begin(db, model, f"served as {name}")
            epochs.assign(db, model, [name], epoch)
            return epoch

    def pool(self, model: str, names: Iterable[str], epoch: int) -> None:
        with self.database.writing() as db:
            epochs.assign(db, model, names, epoch)

    def new_epoch(self, model: str, reason: str) -> int:
        """The current epoch's served names carry over."""
        with self.database.writing() as db:
            if epochs.current(db, model) is None:
                epochs.begin(db, model, "first use")
            return epochs.succeed(db, model, reason)

    def note(self, name: str) -> str | None:
        with self.database.connection() as db:
            value: str | None = db.scalar(sa.select(t.notes.c.value).where(t.notes.c.name == name))
        return value

    def set_note(self, name: str, value: str) -> None:
        with self.database.writing() as db:
            db.execute(t.notes.delete().where(t.notes.c.name == name))
            add(db, t.notes, [{"name": name, "value": value}])

    def copy_to(self, path: Path) -> None:
        """Writes the whole ledger as one SQLite file, which appears complete or not at all."""
        if self._is(path):
            raise RelevanceError(f"{path} is the ledger itself. Name another file.")
        try:
            with replacing(path) as draft, Ledger(draft) as copy:
                copy._absorb(self)
        except OSError as error:
            raise RelevanceError(f"{path} can't be written: {error.strerror}.") from None

    def merge(self, path: Path) -> None:
        """Adds what another ledger has and this one lacks. Refuses if their epochs conflict."""
        if not path.is_file():
            raise RelevanceError(f"{path} is not a file. Name a copy of a ledger.")
        if not self._is(path):
            with Ledger(path) as other:
                self._absorb(other)

    def adopt(self, path: Path) -> None:
        """Merges another ledger, unless it has had no call since the last time."""
        with Ledger(path) as other:
            last = other.last_call()
            if (last or other.batches()) and not self.note(name := f"adopted/{last}"):
                self._absorb(other)
                self.set_note(name, "yes")

    def _is(self, path: Path) -> bool:
        own = self.database.path
        return own is not None and path.exists() and path.samefile(own)

    def _absorb(self, other: "Ledger") -> None:
        # The other's write lock holds it still, so that no verdict comes without its epoch.
        with other.database.writing() as source, self.database.writing() as db:
            absorb(db, source, other.database.name)


_head_hash = lru_cache(64)(text_id)


def _add_heads(db: sa.Connection, calls: Sequence[Call]) -> None:
    versions = {call.request_head: call.rubric_version for call in calls}
    rows = [
        {"head_hash": _head_hash(head), "request_head": head, "rubric_version": version}
        for head, version in versions.items()
    ]
    add(db, t.heads, rows)


def _call_row(call: Call) -> dict[str, Any]:
    row = {name: getattr(call, name) for name in _CALL if name != "rubric_version"}
    row["head_hash"] = _head_hash(row.pop("request_head"))
    return row | {"created_at": call.created_at.timestamp(), "positions": list(call.positions)}


def _verdict_rows(reply: ParsedReply) -> Iterator[dict[str, Any]]:
    call = reply.call
    for position, verdict in zip(call.positions, reply.verdicts, strict=False):
        yield {
            "request_key": call.request_key,
            "epoch": call.epoch,
            "position": position,
            "verdict": {n: value for n in _VERDICT if (value := getattr(verdict, n)) is not None},
            "served_model": call.served_model,
            "judged_at": call.created_at.timestamp(),
        }


def _dated(row: sa.RowMapping) -> dict[str, Any]:
    return dict(row) | {"created_at": datetime.fromtimestamp(row["created_at"], UTC)}
