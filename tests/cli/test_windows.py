"""What is particular to Windows, as far as any system can show it."""

import os
import re
import sys
from pathlib import Path

import pytest

from napari_ovarian.cli.app import with_wildcards_expanded
from napari_ovarian.cohorts.sources import read_folder
from napari_ovarian.errors import OvarianError
from napari_ovarian.extras import needs_extra
from napari_ovarian.slides.opening import open_slide
from napari_ovarian.workflows.batches.cluster import path_here


def test_brackets_in_a_name_are_no_pattern(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "s1.svs", "s[1].svs", "s[1]b.svs":
        Path(name).touch()
    kept = ["s[1].svs", "none*.svs", "https://host/HE.dzi?token=1"]
    assert with_wildcards_expanded(kept) == kept
    assert with_wildcards_expanded(["s[1]*.svs", "s?.svs"]) == ["s[1].svs", "s[1]b.svs", "s1.svs"]


def test_a_locked_file_fails_alone(tmp_path, monkeypatch):
    for name in "a.svs", "locked.dcm", "locked.docx", "locked.svs":
        (tmp_path / name).write_bytes(b"II*\0")
    unlocked = Path.open

    def open_unless_locked(path, *arguments, **options):
        if path.stem == "locked":
            raise PermissionError(13, "Permission denied", str(path))
        return unlocked(path, *arguments, **options)

    monkeypatch.setattr(Path, "open", open_unless_locked)
    listed = [record["path"] for record in read_folder(tmp_path).values()]
    assert listed == ["a.svs", "locked.dcm", "locked.svs"]
    with pytest.raises(OvarianError, match="open in another program"):
        open_slide(tmp_path / "locked.svs")


@pytest.mark.skipif(os.name == "nt", reason="It is the worker that runs on Linux.")
@pytest.mark.parametrize(
    ("theirs", "ours"),
    [("S:/slides/a.svs", "/slides/a.svs"), ("//nas/a.svs", "/nas/a.svs"), ("/c:/a", "/c:/a")],
)
def test_a_linux_worker_finds_a_windows_path(theirs, ours):
    assert path_here(theirs) == Path(ours)


@pytest.mark.parametrize(
    ("python", "typed"),
    [
        (r"C:\Users\ann\pythonw.exe", r"C:\Users\ann\python.exe"),
        (r"C:\Users\Ann Lee\python.exe", r'& "C:\Users\Ann Lee\python.exe"'),
    ],
)
def test_the_command_that_adds_an_extra_runs_in_powershell(monkeypatch, python, typed):
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(sys, "executable", python)
    with (
        pytest.raises(OvarianError, match=re.escape(f": {typed} -m pip")),
        needs_extra("deep", "It"),
    ):
        raise ModuleNotFoundError
