"""Where the product keeps its own files, and how it writes any file."""

import errno
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from napari_ovarian.errors import CannotWrite

DRAFTS = f".{'[0-9a-f]' * 8}.*"
_IN_USE = errno.EBUSY, errno.ETXTBSY
_IN_USE_ON_WINDOWS = 32, 33  # ERROR_SHARING_VIOLATION and ERROR_LOCK_VIOLATION


def home() -> Path:
    """The user's folder for the demo and remembered answers; `OVARIAN_HOME` moves it."""
    return Path(os.environ.get("OVARIAN_HOME") or platformdirs.user_data_dir("napari-ovarian"))


@contextmanager
def writing(path: str | Path) -> Iterator[Path]:
    """Yield a draft to write, which takes the place of `path` only once it is whole."""
    with _draft(Path(path)) as draft:
        yield draft
        draft.replace(path)


def require_writable(path: str | Path) -> None:
    """Fail now, rather than after long work, if a file cannot be written."""
    with _draft(Path(path)) as draft:
        draft.write_bytes(b"0")


def remove(*paths: Path) -> None:
    for path in paths:
        with changing(path):
            path.unlink(missing_ok=True)


@contextmanager
def changing(path: Path) -> Iterator[None]:
    """Turn the system's refusal to change a file into its cause and the remedy."""
    try:
        yield
    except OSError as error:
        raise CannotWrite(f"Cannot write {path} {_explained(path, error)}.") from error


def draft_of(path: Path) -> Path:
    """A hidden name beside a path, which `DRAFTS` matches."""
    return path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}")


def _explained(path: Path, error: OSError) -> str:
    cause = f"({error.strerror or error})"
    if getattr(error, "winerror", None) in _IN_USE_ON_WINDOWS or error.errno in _IN_USE:
        return "because it is open in another program, such as Excel; close it and try again"
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"{cause}; free some space or choose another place"
    if isinstance(error, PermissionError) and os.path.isfile(path) and _takes_files(path.parent):  # noqa: PTH113
        # Windows and its shares say only "access is denied" when an open file is to be replaced.
        return (
            "because it is open in another program, such as Excel, or is read-only; close it, or "
            "check its permissions, and try again"
        )
    if isinstance(error, PermissionError) or error.errno == errno.EROFS:
        return f"{cause}; ask for permission to write there, or choose another place"
    return f"{cause}; check the path and that its drive is connected, or choose another place"


def _takes_files(folder: Path) -> bool:
    """By trying, since `os.access` knows nothing of a share's permissions."""
    probe = draft_of(folder / "probe")
    try:
        probe.touch()
        probe.unlink()
    except OSError:
        return False
    return True


@contextmanager
def _draft(path: Path) -> Iterator[Path]:
    draft = draft_of(path)
    try:
        with changing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield draft
    finally:
        with suppress(OSError):
            draft.unlink()
