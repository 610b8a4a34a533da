"""Seeded damage to recorded traces and wrapped cases.

`python -m tests.support.fuzzing COUNT` reads that many, each within 10 seconds and 1 GB.
"""

import gzip
import json
import resource
import signal
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from relevance_assets import sources
from relevance_assets.config.datasets import DatasetConfig
from relevance_assets.domain.errors import RelevanceError
from tests.support import wrapping

RECORDED = sorted(Path(__file__).parents[1].glob("sources/traces/recorded/*.gz"))
KEYS = [
    "role",
    "type",
    "content",
    "parts",
    "text",
    "output",
    "args",
    "kwargs",
    "messages",
    "choices",
    "delta",
    "results",
    "id",
]
ODD = [
    None,
    True,
    -1,
    1e308,
    float("nan"),
    "",
    " ",
    "\0\ud800",
    [],
    {},
    [[]],
    [None],
    "user",
    "null",
]
PIECES = [
    '"',
    "\\",
    "[",
    "{",
    "]",
    "}",
    "'",
    ",",
    ":",
    "data: ",
    "\n",
    "<",
    "a",
    " ",
    "A(b=",
    '{"a":',
]


def odd(random, scale):
    match random.randrange(6):
        case 0:
            return "".join(random.choices(PIECES, k=random.randint(1, 4))) * random.randint(
                1, scale
            )
        case 1:
            return {key: odd(random, 9) for key in random.sample(KEYS, 2)}
        case 2:
            value, key = "Why?", random.choice(KEYS)
            for _ in range(random.randint(1, 200)):
                value = random.choice([[value], {key: value}])
            return value
    return random.choice(ODD)


def changed(value, random, scale):
    """One thing in it, also inside a text that holds JSON, is replaced, repeated or cut."""
    if isinstance(value, dict | list) and value and random.random() < 0.93:
        key = random.choice(list(value) if isinstance(value, dict) else range(len(value)))
        value[key] = changed(value[key], random, scale)
        return value
    if isinstance(value, str) and value and random.random() < 0.8:
        with suppress(ValueError, RecursionError):
            return json.dumps(changed(json.loads(value), random, scale))
        at = random.randrange(len(value))
        return value[:at] + random.choice(["", f"{odd(random, scale)}{value[at:]}"])
    return value * 2 if isinstance(value, list) and random.random() < 0.3 else odd(random, scale)


def damaged(seed, scale=100):
    """A file's name and content. `scale` is how often a piece may be repeated."""
    random = Random(seed)
    fields = wrapping.fields("When is it?", "So it is at noon.", ["It opens at noon."], random)
    if seed % 2:
        path = random.choice(RECORDED)
        lines = gzip.decompress(path.read_bytes()).decode().splitlines()
        for _ in range(random.randint(1, 8)):
            at = random.randrange(len(lines))
            lines[at] = str(changed(lines[at], random, scale))
        return path.stem, "\n".join(lines).encode(errors="replace")
    at = random.randrange(3)
    fields[at] = changed(fields[at], random, scale)
    header = random.choice([["input", "output", "contexts"], ["messages", "answer", "passages"]])
    name, text = random.choice(
        [
            ("a.jsonl", wrapping.observations(*fields)),
            ("a.jsonl", json.dumps(dict(zip(header, fields, strict=True)))),
            ("a.csv", wrapping.table(header, fields)),
        ]
    )
    return name, text.encode(errors="replace")


def main(count, first=0):
    def too_slow(*_):
        raise SystemExit(f"Seed {seed} took over 10 seconds.")

    resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
    signal.signal(signal.SIGALRM, too_slow)
    outcomes, slowest = Counter(), 0
    with TemporaryDirectory() as folder:
        for seed in range(first, first + count):
            name, content = damaged(seed, scale=50_000)
            Path(folder, name).write_bytes(content)
            signal.alarm(10)
            start = time.perf_counter()
            try:
                sources.read(DatasetConfig(path=name), Path(folder))
                outcomes["read"] += 1
            except RelevanceError as error:
                outcomes["out of memory" if "enough memory" in str(error) else "refused"] += 1
            except Exception as error:
                error.add_note(f"Seed {seed}.")
                raise
            slowest = max(slowest, time.perf_counter() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(f"{dict(outcomes)}; the slowest took {slowest:.1f} s, and the peak was {peak} MB")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
