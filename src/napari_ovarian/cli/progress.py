"""Progress on standard error, with the time remaining. Any thread may report it."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from napari_ovarian.parallel import Progress
from napari_ovarian.percentages import as_percent

LOG_SECONDS = 10


class ProgressLog:
    """A line as each stage starts, and then one every few seconds."""

    def __init__(self) -> None:
        self._stage, self._first, self._done, self._began, self._shown = "", 0, 0, 0.0, 0.0

    def __call__(self, stage: str, done: int, total: int) -> None:
        now = time.monotonic()
        starting = stage != self._stage or done < self._done
        if starting:
            self._stage, self._first, self._began = stage, done, now
        self._done = done
        if starting or now > self._shown + LOG_SECONDS:
            self._shown, line = now, f"{stage}: {as_percent(done / max(total, 1))}"
            if done > self._first:
                seconds = (now - self._began) * (total - done) / (done - self._first)
                line += f", {timedelta(seconds=round(seconds))} left"
            print(line, file=sys.stderr, flush=True)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """One bar, which stays below whatever is printed and leaves no trace."""
    from rich import console, markup, progress

    plain = console.Console(stderr=True, soft_wrap=True, markup=False, emoji=False, highlight=False)
    # Standard output is left alone if it is a pipe, which must get its own lines.
    bars = progress.Progress(console=plain, transient=True, redirect_stdout=sys.stdout.isatty())
    task = bars.add_task("", visible=False)

    def show(stage: str, done: int, total: int) -> None:
        stage, shown = markup.escape(stage), bars.tasks[0]
        starting = stage != shown.description or done < shown.completed
        change = bars.reset if starting else bars.update  # A reset forgets the earlier speed.
        change(task, description=stage, completed=done, total=total, visible=True)

    with bars:
        yield show
