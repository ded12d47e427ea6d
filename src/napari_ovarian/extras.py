"""Libraries that are too large to install for everyone."""

import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from napari_ovarian.errors import OvarianError


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Wraps the import of an extra's library. `purpose` is the subject of the error's sentence."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise OvarianError(missing_extra(extra, purpose)) from error


def missing_extra(extra: str, purpose: str) -> str:
    return (
        f"{purpose} needs the '{extra}' extra, which is not installed; add it with: "
        f'{_python()} -m pip install "napari-ovarian[{extra}]"'
    )


def _python() -> str:
    """This interpreter, as it is typed in a terminal."""
    if sys.platform != "win32":
        return shlex.quote(sys.executable)
    # The window may have been started by pythonw.exe, which prints nothing.
    python = sys.executable.replace("pythonw.exe", "python.exe")
    # PowerShell takes a quoted path for text unless it follows "&", which cmd.exe refuses.
    return python if re.fullmatch(r"[\w:\\.-]+", python) else f'& "{python}"'
