"""Where work runs: on this machine's threads, or on a dask.distributed cluster."""

import io
import os
import pickle
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from napari_ovarian.errors import OvarianError
from napari_ovarian.parallel import Mapper, Progress, cores, serial_blas, silent, threaded

if TYPE_CHECKING:
    from distributed import Client, Future

CONNECT_SECONDS = 10
AHEAD = 8  # tasks for each of the cluster's threads, so that one long slide holds up no other

Work = Callable[[Any], Any]


@contextmanager
def mapper_for(
    scheduler: str | None, progress: Progress = silent, if_fatal: Work | None = None
) -> Iterator[Mapper]:
    """A mapper on the cluster at an address or, with none, on threads, which opens no port.

    A worker that dies loses nothing. An item that kills every worker that tries it is an error,
    unless `if_fatal` makes an answer for it.
    """
    if not scheduler:
        yield threaded
        return
    from distributed import Client

    try:
        # Not the default client, or a viewer in this process would send it its tiles.
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise OvarianError(
            f"No dask scheduler answers at {scheduler} ({error}); start one, or check the address, "
            "which looks like tcp://host:8786."
        ) from error
    try:
        if not client.nthreads():
            progress("Waiting for a worker", 0, 1)
            client.wait_for_workers(1)
            progress("Waiting for a worker", 1, 1)
        yield partial(_mapped, client, if_fatal)
    finally:
        client.close()


def threads_of_task() -> int:
    """On a worker: one task's share of the cores."""
    from distributed import get_worker

    return max(1, cores() // get_worker().state.nthreads)


def _mapped(
    client: "Client", if_fatal: Work | None, work: Work, items: Iterable[Any]
) -> Iterator[Any]:
    from distributed import KilledWorker
    from distributed.comm import CommClosedError

    def submit(item: Any) -> "Future":
        return client.submit(_task, shared, _portable(item), pure=False)

    def answer(item: Any, future: "Future") -> Any:
        with suppress(KilledWorker):  # dask also blames the tasks that shared the culprit's worker
            return pickle.loads(future.result())
        try:
            return pickle.loads(submit(item).result())
        except KilledWorker as error:
            if if_fatal:
                return if_fatal(item)
            raise OvarianError(
                "The cluster's workers keep crashing; read their logs, and give them more memory."
            ) from error

    def room() -> int:
        return AHEAD * max(1, sum(client.nthreads().values()))

    ahead: deque[tuple[Any, Future]] = deque()
    address = client.scheduler.address
    try:
        # Sent once, and as a task, since scattered data would die with its worker.
        shared = client.submit(pickle.loads, _portable(work), pure=False)
        for item in items:
            ahead.append((item, submit(item)))
            if len(ahead) >= room():
                yield answer(*ahead.popleft())
        while ahead:
            yield answer(*ahead.popleft())
    except Exception as error:
        cut_off = isinstance(error, CancelledError | ConnectionError | CommClosedError)
        if client.status == "running" and not cut_off:
            raise
        raise OvarianError(
            f"The scheduler at {address} stopped answering; restart it, and run this again."
        ) from error


def _task(work: Work, item: bytes) -> bytes:
    with serial_blas():  # as under `threaded`, so that the answers equal the local ones
        return _portable(work(pickle.loads(item)))


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        """A `WindowsPath` cannot be made on Linux, nor a `PosixPath` on Windows."""
        return (path_here, (value.as_posix(),)) if isinstance(value, Path) else NotImplemented


def _portable(value: object) -> bytes:
    _Pickler(stream := io.BytesIO()).dump(value)
    return stream.getvalue()


def path_here(path: str) -> Path:
    """On Linux, S:/slides is /slides, and //server/share is /server/share."""
    return Path(path if os.name == "nt" else re.sub(r"^([A-Za-z]:|/)/", "/", path))
