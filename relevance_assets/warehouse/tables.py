"""The public tables. Each is a view, whose file in `views/` also documents it.

A file opens with the table's description. Each column stands on a line of its own, and ends in
`-- Its description.`, then, if it derives from other tables' columns, `<- table.column, ...`.
"""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

VIEWS = Path(__file__).parent / "views"
_COLUMN = re.compile(r"(\w+),? +-- (.+?)(?: <- (.+))?$", re.MULTILINE)


@dataclass(frozen=True)
class Column:
    name: str
    description: str
    sources: tuple[tuple[str, str], ...]  # (table, column)


@dataclass(frozen=True)
class PublicTable:
    name: str
    description: str
    columns: tuple[Column, ...]
    query: str

    @property
    def ddl(self) -> str:
        comments = {f"VIEW {self.name}": self.description} | {
            f'COLUMN {self.name}."{column.name}"': column.description for column in self.columns
        }
        statements = [
            f"COMMENT ON {target} IS $comment${text}$comment$;" for target, text in comments.items()
        ]
        return "\n".join([f"CREATE OR REPLACE VIEW {self.name} AS {self.query};", *statements])


@cache
def tables() -> dict[str, PublicTable]:
    files = sorted(VIEWS.glob("*.sql"))
    return {file.stem: _parse(file.stem, file.read_text(encoding="utf-8")) for file in files}


def _parse(name: str, text: str) -> PublicTable:
    head, select, body = text.partition("SELECT")
    columns = tuple(
        Column(column, description, tuple(re.findall(r"(\w+)\.(\w+)", sources)))
        for column, description, sources in _COLUMN.findall(body)
    )
    return PublicTable(name, " ".join(head.replace("--", "").split()), columns, select + body)
