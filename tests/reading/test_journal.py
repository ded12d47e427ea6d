import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_ovarian.errors import OvarianError
from napari_ovarian.reading import journal as module
from napari_ovarian.reading.history import edits
from napari_ovarian.reading.journal import Journal
from napari_ovarian.reading.records import Drawn, EarlyLook, Note, Stain
from napari_ovarian.reading.worklist import Case
from tests.reading.made import read, square

CASE = Case("c0de", (), ("f1", "f2"))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "readers" / "a.sqlite"


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    journal = Journal(tmp_path_factory.mktemp("whole") / "a.sqlite", "Åsa")
    journal.add(CASE, "sum", EarlyLook(), read("EC"), Stain(marker="PR", result="positive"))
    journal.add(CASE, "sum", *(Drawn.of("f1", square(i)) for i in range(40)), read("MC", True))
    return journal


def test_an_entry_holds_reader_time_slides_and_model(whole):
    entry = Journal(whole.path).entries[1]
    assert (entry.reader, entry.slides, entry.model) == ("Åsa", ("f1", "f2"), "sum")
    assert entry.time.tzinfo and entry.fact == read("EC")


def test_only_recording_makes_a_file_and_none_lies_beside_it(path):
    journal = Journal(path, "A")
    assert not path.parent.exists()
    journal.add(CASE, "", EarlyLook())
    assert list(path.parent.iterdir()) == [path]
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("PRAGMA journal_mode").fetchone() == ("delete",)


@pytest.mark.parametrize("statement", ["UPDATE records SET crc = 0", "DELETE FROM records"])
def test_records_cannot_be_changed(whole, statement):
    with closing(sqlite3.connect(whole.path)) as database, pytest.raises(sqlite3.IntegrityError):
        database.execute(statement)


def test_a_case_is_known_by_content_and_until_opened_by_code(whole):
    assert whole.history(Case("renamed", (), ("f2", "f1"))).signed
    assert whole.history(Case("c0de", (), ("f1", "f2", "added"))).signed
    assert not whole.history(Case("another", (), ("f2", "its own"))).entries
    assert whole.history(Case("c0de", ())).signed
    assert not whole.history(Case("c0de", (), ("replaced",))).entries


def test_a_look_at_a_case_that_would_not_open_still_counts_once_it_does(path):
    journal = Journal(path, "A")
    journal.add(Case("c0de", ()), "", EarlyLook())
    assert journal.history(CASE).looked_early


def test_windows_that_write_at_once_lose_nothing(path):
    def window(first):
        journal = Journal(path, "A")
        for corner in range(first, first + 8):
            journal.add(CASE, "", *edits("f1", [], [square(corner)]))

    with ThreadPoolExecutor(3) as windows:
        list(windows.map(window, (0, 8, 16)))
    assert set(Journal(path).history(CASE).regions("f1")) == {square(i) for i in range(24)}


def test_a_process_killed_while_writing_keeps_all_that_was_committed(path):
    Journal(path, "A").add(CASE, "", read("EC"))
    script = (
        "import sqlite3, sys; d = sqlite3.connect(sys.argv[1]); d.execute('PRAGMA cache_size = 1');"
        "d.executemany('INSERT INTO records VALUES (NULL, ?, 0)', [('x' * 9999,)] * 99);"
        "print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, path], **pipes) as writer:
        writer.stdout.readline()
        writer.kill()
    assert path.stat().st_size > 100_000  # it is half written
    assert [entry.fact for entry in Journal(path).entries] == [read("EC")]


def test_a_failed_write_records_nothing_and_can_be_tried_again(path, monkeypatch):
    monkeypatch.setattr(module, "WAIT_S", 0)
    journal = Journal(path, "A")
    journal.add(CASE, "", EarlyLook())
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN EXCLUSIVE")
        with pytest.raises(OvarianError, match="try again"):
            journal.add(CASE, "", read("EC"))
    assert len(journal.entries) == 1
    journal.add(CASE, "", read("EC"))
    assert Journal(path).entries == journal.entries


def test_a_share_that_has_gone_is_not_made_anew(path):
    journal = Journal(path, "A")
    journal.add(CASE, "", EarlyLook())
    path.parent.rename(away := path.parent.with_name("away"))
    with pytest.raises(OvarianError, match="connected"):
        journal.add(CASE, "", read("EC"))
    assert not path.parent.exists()
    away.rename(path.parent)
    journal.add(CASE, "", read("EC"))
    assert len(Journal(path).entries) == 2


@pytest.mark.parametrize(
    ("statement", "words"),
    [("PRAGMA user_version = 3", "newer"), ("PRAGMA application_id = 0", "not a reader's record")],
)
def test_other_formats_are_refused(path, statement, words):
    Journal(path, "A").add(CASE, "", EarlyLook())
    with closing(sqlite3.connect(path)) as database:
        database.execute(statement)
    with pytest.raises(OvarianError, match=words):
        Journal(path)


@given(st.text())
def test_any_note_comes_back_as_typed(tmp_path_factory, text):
    path = tmp_path_factory.mktemp("note") / "a.sqlite"
    Journal(path, "A").add(CASE, "", Note(text=text, replaces=()))
    assert Journal(path).history(CASE).notes == {1: text}


@settings(max_examples=300)
@given(st.data())
def test_damage_gives_a_clear_error_or_the_same_records(whole, data):
    content = bytearray(whole.path.read_bytes())
    page = data.draw(st.sampled_from(range(0, len(content), 4096)))
    at = page + data.draw(st.integers(0, 127) | st.integers(0, 4095))  # headers, more than others
    harm = data.draw(st.sampled_from(["overwrite", "insert", "remove", "cut"]))
    noise = data.draw(st.binary(min_size=1, max_size=40))
    end = {"insert": at, "cut": len(content)}.get(harm, at + len(noise))
    content[at:end] = noise if harm in ("overwrite", "insert") else b""
    path = whole.path.with_name("damaged.sqlite")
    path.write_bytes(content)
    try:
        assert Journal(path).entries == (whole.entries if content else [])
    except OvarianError as error:
        assert str(path) in str(error)
    assert path.read_bytes() == content
