import errno
from pathlib import Path

import pytest

from napari_ovarian.errors import CannotWrite
from napari_ovarian.storage import remove, writing


def refusing(number, winerror=None):
    def refuse(*_, **__):
        error = OSError(number, "Refused")
        error.winerror = winerror
        raise error

    return refuse


@pytest.fixture
def path(tmp_path):
    (tmp_path / "summary.csv").write_text("earlier")
    return tmp_path / "summary.csv"


@pytest.mark.parametrize(
    ("number", "winerror", "words"),
    [
        (errno.EACCES, 32, "open in another program"),
        (errno.EACCES, 5, "open in another program"),
        (errno.EBUSY, None, "open in another program"),
        (errno.EROFS, None, "permission"),
        (errno.EIO, None, "connected"),
        (errno.ENOSPC, None, "free some space"),
    ],
)
def test_a_refusal_names_its_cause_and_loses_nothing(path, monkeypatch, number, winerror, words):
    monkeypatch.setattr(Path, "replace", refusing(number, winerror))
    with pytest.raises(CannotWrite, match=words) as refusal, writing(path) as draft:
        draft.write_text("later")
    assert ("free some space" in str(refusal.value)) == (number == errno.ENOSPC)
    assert list(path.parent.iterdir()) == [path] and path.read_text() == "earlier"


def test_an_open_file_cannot_be_removed(path, monkeypatch):
    monkeypatch.setattr(Path, "unlink", refusing(errno.EACCES, 32))
    with pytest.raises(CannotWrite, match="such as Excel; close it"):
        remove(path)


def test_a_read_only_folder_is_not_blamed_on_excel(path, monkeypatch):
    monkeypatch.setattr(Path, "touch", refusing(errno.EACCES))
    with pytest.raises(CannotWrite, match="ask for permission"), writing(path) as draft:
        draft.touch()
