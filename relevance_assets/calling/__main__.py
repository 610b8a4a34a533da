"""A process of its own for a function, so that its crash, hang or printing harms no run.

It reads a name and a job on standard input, and writes events, one a line, on standard output.
"""

import asyncio
import contextlib
import difflib
import importlib
import json
import os
import sys
import threading
from pathlib import Path
from typing import IO, Any, NoReturn

from relevance_assets.calling.calls import Event, Function, Job, Threads, call_each, details_of


class _NotLoadedError(Exception):
    """Why not, and any details."""


def main() -> None:
    # The function gets an empty standard input, and what it prints goes to standard error.
    orders, events = open(os.dup(0), "rb"), open(os.dup(1), "w", buffering=1)  # noqa: PTH123, SIM115
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    name, job = json.loads(orders.readline())
    threading.Thread(target=_end_with_parent, args=[orders], daemon=True).start()

    def tell(event: Event) -> None:
        print(json.dumps(event), file=events)

    try:
        function = _load(name)
    except _NotLoadedError as error:
        tell(Event("refused", "", *error.args))
        return
    # This thread takes calls too. With one at a time, all are made where the module was imported.
    threads = Threads()
    threads.count = 1
    calls = call_each(function, Job(**job), threads, tell)
    threading.Thread(target=asyncio.run, args=[calls], daemon=True).start()
    threads.serve()


def _end_with_parent(orders: IO[bytes]) -> NoReturn:
    while os.read(orders.fileno(), 1):
        pass
    os._exit(1)


def _load(name: str) -> Function:
    module_name, _, path = name.partition(":")
    sys.path.insert(0, str(Path.cwd()))
    sys.argv[:] = [module_name]
    try:
        found: Any = importlib.import_module(module_name)
    except BaseException as error:
        absent = error.name if isinstance(error, ModuleNotFoundError) else None
        if absent and f"{module_name}.".startswith(f"{absent}."):
            raise _NotLoadedError(_no_module(module_name)) from None
        problem = f"importing {module_name} raised {type(error).__name__}"
        if absent:
            problem = f"{module_name} needs {absent}, which is not installed beside relevance"
        raise _NotLoadedError(f"can't be loaded: {problem}", details_of(error)) from None
    owner = module_name
    for part in path.split("."):
        if not hasattr(found, part):
            raise _NotLoadedError(f"was not found: {owner} has no {part}. {_others(found, part)}")
        found, owner = getattr(found, part), part
    if not callable(found):
        methods = [one for one in ("invoke", "query", "retrieve") if hasattr(found, one)]
        hint = f". Did you mean {name}.{methods[0]}?" if methods else ""
        raise _NotLoadedError(f"is no function, but of type {type(found).__name__}{hint}")
    return found  # type: ignore[no-any-return]


def _no_module(module: str) -> str:
    near = [
        ".".join(path.with_suffix("").parts)
        for pattern in ("*.py", "[!.]*/*.py")
        for path in Path().glob(pattern)
    ]
    stem = module.rpartition(".")[2]
    close = [one for one in near if one.endswith(f".{stem}")]
    close += difflib.get_close_matches(module, near, n=1)
    hint = f". Did you mean {close[0]}?" if close else ""
    return f"was not found: {Path.cwd()} has no {module.replace('.', '/')}.py{hint}"


def _others(owner: Any, wanted: str) -> str:
    names = []
    for name in dir(owner):
        with contextlib.suppress(Exception):
            if not name.startswith("_") and callable(getattr(owner, name)):
                names.append(name)
    if close := difflib.get_close_matches(wanted, names, n=1):
        return f"Did you mean {close[0]}?"
    return f"What can be called there: {', '.join(names[:20]) or 'nothing'}"


if __name__ == "__main__":
    main()
