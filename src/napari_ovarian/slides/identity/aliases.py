"""Notes that one fingerprint stands for the same slide as another.

They keep a record that was made under a file's fingerprint attached after the file is edited.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from napari_ovarian.errors import CannotWrite
from napari_ovarian.storage import home, writing

VERSION = 1


class Identified(Protocol):
    """A slide, or what was noted about one when it was open."""

    @property
    def fingerprint(self) -> str: ...
    @property
    def file_fingerprint(self) -> str: ...
    @property
    def likeness(self) -> bytes: ...


def fingerprints_of(image: Identified) -> list[str]:
    """Its fingerprint, and then those under which the first release may have recorded it."""
    return [image.fingerprint, image.file_fingerprint, *aliases_of(image.fingerprint, home())]


def recorded_as(image: Identified, has_record: Callable[[str], object]) -> str:
    """The first of them that has a record. That record is then found after any header edit."""
    found = next(filter(has_record, filter(None, fingerprints_of(image))), image.fingerprint)
    add_alias(image.fingerprint, found, home())
    return found


def aliases_of(fingerprint: str, folder: Path) -> list[str]:
    with suppress(OSError, ValueError, LookupError, TypeError):
        return list(map(str, json.loads(_path(fingerprint, folder).read_bytes())["aliases"]))
    return []


def add_alias(fingerprint: str, alias: str, folder: Path) -> None:
    """A read-only folder is not an error, since its records can still be read."""
    if alias not in (fingerprint, *(known := aliases_of(fingerprint, folder))):
        with suppress(CannotWrite), writing(_path(fingerprint, folder)) as draft:
            draft.write_text(json.dumps({"version": VERSION, "aliases": [*known, alias]}))


def _path(fingerprint: str, folder: Path) -> Path:
    return folder / "aliases" / f"{fingerprint}.json"
