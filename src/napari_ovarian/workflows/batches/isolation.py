"""Work in a process of its own, so that a crash in a native library fails only the current item.

It does not use multiprocessing, which would run a user's script again in each new process.
"""

import logging
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import IO, Any

from napari_ovarian.errors import OvarianError
from napari_ovarian.parallel import serial_blas

Report = Callable[[float], None]  # It is told the share that is done, and may raise to stop.
Work = Callable[[Any, Report], Any]

_GONE = EOFError, OSError, pickle.UnpicklingError
_WATCHER = """
import sys
if not sys.stdin.read():
    print(sys.argv[1], file=sys.stderr)
    print(sys.argv[2], end="")
"""


class Crash(Exception):
    """The process died while it had an item."""


class Isolated(AbstractContextManager["Isolated"]):
    """Calls picklable work on one item at a time. Its process starts when it is needed."""

    def __init__(self, work: Work) -> None:
        self._work = work
        self._process: subprocess.Popen[bytes] | None = None

    def __call__(self, item: Any, report: Report) -> Any:
        """The work waits at each report, so that an exception in `report` stops it there."""
        try:
            if self._process is None:
                self._start()
            kind, content = self._exchange(item)
            while kind == "report":
                report(content)
                kind, content = self._exchange(None)
        except BaseException:
            self.close()
            raise
        if kind == "error":
            raise content
        return content

    def close(self) -> None:
        """The process ends when its input does, once it has saved its unfinished work."""
        process, self._process = self._process, None
        if process:
            process.communicate()

    def __exit__(self, *error: object) -> None:
        self.close()

    def _start(self) -> None:
        self._process = _python(
            ["-P", "-c", f"from {__name__} import serve; serve()"],
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
        try:
            self._exchange(self._work)
        except Crash as error:
            raise OvarianError(
                f"Cannot start {sys.executable} to work on the slides; check that the computer "
                "has memory free, and that napari-ovarian is properly installed."
            ) from error

    def _exchange(self, message: object) -> Any:
        assert self._process and self._process.stdin and self._process.stdout
        try:
            _send(self._process.stdin, message)
            return pickle.load(self._process.stdout)
        except _GONE as error:
            raise Crash from error


@contextmanager
def reporting_a_crash(error: str, output: str) -> Iterator[None]:
    """If this process dies in the block, a small one outlives it to print an error and an output.

    It starts far sooner than an `Isolated`, which has to import all the libraries again.
    """
    watcher = _python(["-I", "-S", "-c", _WATCHER, error, output])
    try:
        yield
    finally:
        watcher.communicate(b"finished")


def _python(arguments: list[str], **settings: Any) -> "subprocess.Popen[bytes]":
    """It does not receive Ctrl-C, so that the main process can stop it in good order."""
    return subprocess.Popen(
        [sys.executable, *arguments],
        stdin=subprocess.PIPE,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        **settings,
    )


def serve() -> None:
    """The other end of an `Isolated`."""
    for number in signal.SIGINT, signal.SIGTERM:  # Slurm signals every process of a job
        signal.signal(number, signal.SIG_IGN)
    logging.getLogger("tifffile").disabled = True  # our own sentence says what is wrong
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not be taken for an answer

    def receive() -> Any:
        try:
            return pickle.load(sys.stdin.buffer)
        except EOFError:
            sys.exit()

    def exchange(kind: str, content: object) -> Any:
        with suppress(OSError):  # if the main process has gone, receiving will end this one
            _send(answers, (kind, content))
        return receive()

    work = receive()
    item = exchange("ready", None)
    with serial_blas():
        while True:
            try:
                answer = "answer", work(item, lambda share: exchange("report", share))
            except OvarianError as error:
                answer = "error", error
            item = exchange(*answer)


def _send(stream: IO[bytes], message: object) -> None:
    stream.write(pickle.dumps(message))
    stream.flush()
