"""Progress on standard error. Any thread may report it."""

import sys
import time
from datetime import timedelta
from typing import Self

from napari_ovarian.percentages import as_percent

LOG_SECONDS = 10


class ProgressLog:
    """A line as each stage starts, and then one every few seconds."""

    def __init__(self) -> None:
        self._stage, self._first, self._done, self._began, self._shown = "", 0, 0, 0.0, 0.0

    def __call__(self, stage: str, done: int, total: int) -> None:
        now = time.monotonic()
        if stage != self._stage or done < self._done:
            self._stage, self._first, self._began = stage, done, now
        self._done, left = done, ""
        if done > self._first and now > self._began + 1:
            seconds = (now - self._began) * (total - done) / (done - self._first)
            left = f"{timedelta(seconds=round(seconds))} left"
        self.show(stage, done / max(total, 1), left)

    def show(self, stage: str, share: float, left: str) -> None:
        now = time.monotonic()
        if self._shown < self._began or now > self._shown + LOG_SECONDS:
            self._shown = now
            line = f"{stage}: {as_percent(share)}"
            print(f"{line}, {left}" if left else line, file=sys.stderr, flush=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        pass


class ProgressBar(ProgressLog):
    """One bar, which stays below whatever is printed and leaves no trace."""

    def __init__(self) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

        super().__init__()
        self._bars = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TextColumn("{task.fields[left]}"),
            console=Console(
                stderr=True, soft_wrap=True, markup=False, emoji=False, highlight=False
            ),
            transient=True,
            redirect_stdout=sys.stdout.isatty(),  # a pipe must get its own lines
        )
        self._task = self._bars.add_task("", total=1, left="", visible=False)

    def show(self, stage: str, share: float, left: str) -> None:
        self._bars.update(self._task, description=stage, completed=share, left=left, visible=True)

    def __enter__(self) -> Self:
        self._bars.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._bars.stop()
