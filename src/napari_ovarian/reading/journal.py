"""One reader's records, in a SQLite file that is only ever added to."""

import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path

from napari_ovarian.errors import OvarianError
from napari_ovarian.reading.history import History
from napari_ovarian.reading.records import Fact, JournalEntry
from napari_ovarian.reading.roster import Roster
from napari_ovarian.reading.worklist import Case

VERSION = 2  # Version 1 knew slides by their files' fingerprints, and its records stay as they are.
APPLICATION = int.from_bytes(b"OvRv")
WAIT_S = 10  # for another window to finish writing

_SCHEMA = (
    "CREATE TABLE records (number INTEGER PRIMARY KEY, entry TEXT NOT NULL, crc INTEGER NOT NULL)",
    *(
        f"CREATE TRIGGER no_{change} BEFORE {change} ON records "
        "BEGIN SELECT RAISE(ABORT, 'records are only ever added'); END"
        for change in ("update", "delete")
    ),
    f"PRAGMA application_id = {APPLICATION}",
)
_IO_CODES = (
    "SQLITE_BUSY",
    "SQLITE_CANTOPEN",
    "SQLITE_FULL",
    "SQLITE_IOERR",
    "SQLITE_READONLY",
)


class Journal:
    """The file is open only during a call, so a share that comes and goes does no harm."""

    def __init__(self, path: Path, reader: str = "", roster: Roster | None = None) -> None:
        self.path, self.reader, self.roster = path, reader, roster or Roster()
        self.entries: list[JournalEntry] = []
        self._about: defaultdict[str, list[int]] = defaultdict(list)  # by fingerprint or code
        self.refresh()
        if self.entries:
            self.reader = self.entries[0].reader

    def refresh(self) -> None:
        """Take in what other windows have added."""
        if self.path.exists():
            with self._transaction("DEFERRED") as database:
                self._catch_up(database)

    def add(self, case: Case, model: str, *facts: Fact) -> None:
        """All the facts are on disk when this returns, and none if it fails."""
        if not facts:
            return
        with self._transaction("IMMEDIATE") as database:
            if not self._catch_up(database):
                for statement in _SCHEMA:
                    database.execute(statement)
            database.execute(f"PRAGMA user_version = {VERSION}")
            added = [
                JournalEntry(
                    number=number,
                    time=datetime.now().astimezone(),
                    reader=self.reader,
                    case=case.code,
                    slides=case.fingerprints,
                    model=model,
                    fact=fact,
                )
                for number, fact in enumerate(facts, len(self.entries) + 1)
            ]
            for entry in added:
                text = entry.model_dump_json()
                row = entry.number, text, zlib.crc32(text.encode())
                database.execute("INSERT INTO records VALUES (?, ?, ?)", row)
        self._take(added)

    def history(self, case: Case) -> History:
        """A case is known by its code and, once they have been opened, its slides' content."""
        by_slide = (
            {place for alias in case.aliases.get(name, [name]) for place in self._about[alias]}
            for name in case.fingerprints
        )
        # Under another code, only a record that has all of the slides can be about the case.
        rarest = min(by_slide, key=len, default=set())
        places = rarest.union(*(self._about.get(code, ()) for code in self.roster.codes(case)))
        entries = [self.entries[i] for i in sorted(places)]
        subjects = {(entry.case, entry.slides) for entry in entries}
        ours = {subject for subject in subjects if self.roster.is_about(case, *subject)}
        return History(tuple(e for e in entries if (e.case, e.slides) in ours), case.aliases)

    def _catch_up(self, database: sqlite3.Connection) -> bool:
        """False if the file is still empty."""
        application, version, schema = (
            database.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("application_id", "user_version", "schema_version")
        )
        if not (application or schema or self.entries):
            return False
        if application != APPLICATION:
            raise ValueError("not a journal")
        if version > VERSION:
            raise OvarianError(
                f"{self.path} was written by a newer napari-ovarian (review format {version}); "
                "upgrade to open it."
            )
        # From the last known record, which shows whether the file was swapped for an older copy.
        known = self.entries[-1:]
        query = "SELECT CAST(entry AS BLOB), crc FROM records WHERE number >= ? ORDER BY number"
        found = [_checked(*row) for row in database.execute(query, (len(self.entries),))]
        if not found or found[: len(known)] != known:
            raise ValueError("records are missing")
        self._take(found[len(known) :])
        if len(self.entries) == len(found) and _is_broken(database):
            raise ValueError("pages are missing")
        return True

    def _take(self, entries: Sequence[JournalEntry]) -> None:
        for entry in entries:
            if entry.number != len(self.entries) + 1:
                raise ValueError("a record is missing")
            for key in (entry.case, *entry.slides):
                self._about[key].append(len(self.entries))
            self.entries.append(entry)

    @contextmanager
    def _transaction(self, mode: str) -> Iterator[sqlite3.Connection]:
        """With SQLite's default rollback journal: a write-ahead log fails on network shares."""
        try:
            if self.entries:
                self.path.stat()  # connecting would start a new file in place of a lost one
            else:
                self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, WAIT_S, isolation_level=None)) as database:
                database.execute("PRAGMA synchronous = EXTRA")
                database.execute(f"BEGIN {mode}")
                yield database
                database.execute("COMMIT")
        except (OSError, sqlite3.Error, ValueError) as error:
            code = getattr(error, "sqlite_errorname", "")
            if isinstance(error, OSError) or code.startswith(_IO_CODES):
                raise OvarianError(
                    f"Cannot use {self.path} ({getattr(error, 'strerror', error)}); check that its "
                    "drive is connected, writable and not full, and try again."
                ) from error
            raise OvarianError(
                f"{self.path} is damaged, or is not a reader's record; restore it from a backup, "
                "or move it out of its folder."
            ) from error


def _checked(text: bytes | None, crc: int) -> JournalEntry:
    if text is None or zlib.crc32(text) != crc:
        raise ValueError("a record is damaged")
    return JournalEntry.model_validate_json(text)


def _is_broken(database: sqlite3.Connection) -> bool:
    return database.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok"
