"""Vectors on disk, shared by all workspaces. Whatever is lost or damaged here is only made again."""

import hashlib
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress

from tui.system.app_dirs import cache_folder, make_private

_FILE = "vectors-v1.sqlite"  # the number goes up when the table or the making of a vector changes
_TABLE = "create table if not exists vectors (key blob primary key, vector blob, crc integer)"
_MOST_ROWS = 50_000


class VectorCache:
    """One model's vectors in SQLite, by their text. Blocking. Any thread or process may use it."""

    def __init__(self, model_version: str) -> None:
        self._model_version = model_version

    def read(self, texts: Iterable[str]) -> dict[str, bytes]:
        found = {}
        with _ignoring_errors(), _opened() as database:
            for text in texts:
                query = "select cast(vector as blob), crc from vectors where key = ?"
                for vector, crc in database.execute(query, (self._key(text),)):
                    if vector and zlib.crc32(vector) == crc:
                        found[text] = vector
        return found

    def write(self, vectors: Mapping[str, bytes]) -> None:
        rows = [(self._key(text), vector, zlib.crc32(vector)) for text, vector in vectors.items()]
        with _ignoring_errors(), _opened() as database:
            database.executemany("insert or replace into vectors values (?, ?, ?)", rows)
            oldest = "delete from vectors where rowid <= (select max(rowid) from vectors) - ?"
            database.execute(oldest, (_MOST_ROWS,))

    def _key(self, text: str) -> bytes:
        return hashlib.sha256(f"{self._model_version}\0{text}".encode(errors="replace")).digest()


@contextmanager
def _opened() -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(make_private(cache_folder()) / _FILE, timeout=1)) as database, database:
        database.execute(_TABLE)
        yield database


@contextmanager
def _ignoring_errors() -> Iterator[None]:
    """A cache that is busy or cannot be written is done without, and a damaged one is begun anew."""
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        damage = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in damage:
            with suppress(OSError):
                (cache_folder() / _FILE).unlink()
