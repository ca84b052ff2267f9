"""The index on disk: an SQLite database of each file's definitions, places and words. All of it blocks.

Run as a program, it indexes the files named on its standard input.
"""

import contextlib
import os
import sqlite3
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from tui.code.outline import Definition, definitions, dotted
from tui.code.places import places, role_of
from tui.system.app_dirs import make_private
from tui.system.credentials import is_credential_file
from tui.system.files import Unreadable, find_bom, read_bytes
from tui.text.keyword_search import searchable

FILE_NAME = "code-index-v1.sqlite"
LARGEST = 1_000_000
_BATCH = 200  # files to a transaction, so that readers see a first index grow
_GENERATED_LINE = 300  # a file whose lines are this long on average is minified, or data
_SCHEMA = """
pragma journal_mode = wal;
pragma synchronous = normal;
pragma secure_delete = on;
create table if not exists files (id integer primary key, path text unique, stamp text, role text);
create table if not exists definitions
    (file integer, name text collate nocase, qualified text, kind text, first integer, last integer);
create index if not exists definitions_by_name on definitions (name);
create index if not exists definitions_by_file on definitions (file);
create table if not exists places (id integer primary key, file integer, first integer, last integer, name);
create index if not exists places_by_file on places (file);
create virtual table if not exists words using fts5(name, path, body, tokenize = 'porter unicode61');
create virtual table if not exists vocabulary using fts5vocab(words, row);
"""


def stamp(path: str) -> str:
    """Differs once a file has changed. Empty if it is gone."""
    try:
        info = os.lstat(path)
    except OSError:
        return ""
    return f"{info.st_size}:{info.st_mtime_ns}:{info.st_ctime_ns}:{info.st_ino}"


class Store:
    """One connection to a workspace's index. A file that may not be shown has a row with no role."""

    def __init__(self, workspace: Path, database: sqlite3.Connection) -> None:
        self.workspace = workspace
        self.database = database

    @classmethod
    @contextlib.contextmanager
    def opened(cls, workspace: Path, file: Path) -> Iterator["Store"]:
        make_private(file.parent)
        file.touch(0o600)
        with contextlib.closing(sqlite3.connect(file, timeout=30)) as database:
            database.executescript(_SCHEMA)
            yield cls(workspace, database)

    def stamps(self) -> dict[str, str]:
        return dict(self.database.execute("select path, stamp from files"))

    def files(self) -> list[str]:
        return [
            path for (path,) in self.database.execute("select path from files where role > '' order by 1")
        ]

    def definitions(self, name: str) -> list[tuple[str, Definition]]:
        """Those of a plain or qualified name, with their files; code before tests."""
        found = self.named_like(dotted(name).rpartition(".")[2])
        return [(path, definition) for path, definition in found if definition.answers_to(name)]

    def named_like(self, word: str) -> list[tuple[str, Definition]]:
        """Those whose own name is this word, in any letter case."""
        return self._definitions("name = ?", word)

    def completions(self, prefix: str, limit: int) -> list[tuple[str, Definition]]:
        owner, _, start = dotted(prefix).rpartition(".")
        return self._definitions(
            "name >= ? and name < ? and kind != 'block' and instr(lower(qualified), lower(?))",
            *(start, f"{start}\U0010ffff", f"{owner}.{start}" if owner else ""),
            limit=limit,
        )

    def _definitions(self, condition: str, *values: str, limit: int = 500) -> list[tuple[str, Definition]]:
        rows = self.database.execute(
            "select path, name, qualified, kind, first, last from definitions join files on id = file "
            f"where {condition} order by role != 'code', length(name), kind = 'value', path, first limit ?",
            (*values, limit),
        )
        return [(path, Definition(*fields)) for path, *fields in rows]

    def forget(self, paths: Iterable[str]) -> None:
        with self.database:
            for path in paths:
                self._delete(path)

    def update(self, paths: Sequence[str]) -> None:
        remaining = iter(paths)
        while batch := list(islice(remaining, _BATCH)):
            with self.database:
                for path in batch:
                    self._delete(path)
                    self._add(path)

    def _delete(self, path: str) -> None:
        run = self.database.execute
        run("update files set stamp = '' where path = ?", (path,))  # takes the lock before the read
        for (file,) in run("select id from files where path = ?", (path,)).fetchall():
            run("delete from words where rowid in (select id from places where file = ?)", (file,))
            run("delete from places where file = ?", (file,))
            run("delete from definitions where file = ?", (file,))
            run("delete from files where id = ?", (file,))

    def _add(self, path: str) -> None:
        run, seen = self.database.execute, stamp(os.path.join(self.workspace, path))
        text = self._text(path)
        role = "" if text is None else role_of(path)
        file = run("insert into files values (null, ?, ?, ?)", (path, seen, role)).lastrowid
        if not text or len(text) > _GENERATED_LINE * (text.count("\n") + 10):
            return
        lines, found = text.split("\n"), definitions(path, text)
        rows = ((file, d.name, d.qualified, d.kind, d.first, d.last) for d in found)
        self.database.executemany("insert into definitions values (?, ?, ?, ?, ?, ?)", rows)
        path_words = searchable(os.path.splitext(path)[0])
        for place in places(path, lines, found):
            row = (file, place.first, place.last, place.name)
            number = run("insert into places values (null, ?, ?, ?, ?)", row).lastrowid
            body = searchable("\n".join(lines[place.first - 1 : place.last]))
            run(
                "insert into words (rowid, name, path, body) values (?, ?, ?, ?)",
                (number, searchable(place.name), path_words, body),
            )

    def _text(self, path: str) -> str | None:
        file = self.workspace / path
        try:
            if file.is_symlink() or is_credential_file(file):
                return None
            data = read_bytes(file, LARGEST)
        except (OSError, Unreadable):
            return None
        bom, encoding = find_bom(data)
        text = data[len(bom) :].decode(encoding, "replace")
        return None if "\0" in text else text


if __name__ == "__main__":
    with contextlib.suppress(AttributeError):  # Windows has no `nice`
        os.nice(10)
    with Store.opened(Path(sys.argv[1]), Path(sys.argv[2])) as store:
        store.update(sys.stdin.buffer.read().decode().split("\0"))
