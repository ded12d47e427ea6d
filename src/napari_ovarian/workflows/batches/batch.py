"""Running jobs, here or on a cluster. A bad slide fails alone; a full disk stops them all."""

import threading
from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from queue import SimpleQueue

from napari_ovarian.errors import CannotWrite
from napari_ovarian.parallel import Progress, threaded
from napari_ovarian.workflows.batches.batch_folder import Outcome
from napari_ovarian.workflows.batches.cluster import mapper_for, threads_of_task
from napari_ovarian.workflows.batches.isolation import Crash, Isolated, Work
from napari_ovarian.workflows.batches.jobs import Job
from napari_ovarian.workflows.batches.runner import Runner
from napari_ovarian.workflows.batches.runs import Run

AT_ONCE = 2  # slides on one machine: one is read or written while the other has the cores
_STEPS = 1000  # of progress, for each slide


class _Stopped(BaseException):
    """Carries a caller's own exception past the catch that makes a slide's failure a result."""


def run_batch(
    jobs: Sequence[Job],
    runner: Runner[Outcome],
    overwrite: bool,
    scheduler: str | None,
    progress: Progress,
) -> Generator[Outcome, None, None]:
    """Each job's result as it comes, in order. The summary is written after the last."""
    run = None
    with ExitStack() as stack:
        if runner.out:
            rows = [row for job in jobs for image in job.images for row in image.rows]
            run = Run(runner.out, rows, runner.model)
            stack.enter_context(run.running(overwrite or not runner.model_is_chosen))
            runner = replace(runner, left_out={} if overwrite else run.left_out())
        results = (
            _on_cluster(jobs, runner, scheduler, progress)
            if scheduler
            else _here(jobs, runner, progress)
        )
        for job, result in zip(jobs, stack.enter_context(closing(results)), strict=True):
            yield run.record(job.row, result) if run else result


def _here(
    jobs: Sequence[Job], runner: Runner[Outcome], progress: Progress
) -> Generator[Outcome, None, None]:
    steps, lock, stopped, done = [0] * len(jobs), threading.Lock(), threading.Event(), 0

    def report(index: int, share: float) -> None:
        nonlocal done
        if stopped.is_set():
            raise _Stopped
        with lock:
            # Each round of sampling counts from zero, but the bar never goes back.
            more = max(0, int(share * _STEPS) - steps[index])
            steps[index], done = steps[index] + more, done + more
            try:
                progress(runner.stage, done, _STEPS * len(jobs))
            except Exception as error:
                stopped.set()
                reasons.append(error)
                raise _Stopped from error

    def work(index: int) -> Outcome:
        report(index, 0)
        job, worker = jobs[index], idle.get()
        try:
            result: Outcome = worker(job, partial(report, index))
        except Crash:
            result = runner.crashed(job)
        finally:
            idle.put(worker)
        report(index, 1)
        return result

    reasons: list[Exception] = []
    idle: SimpleQueue[Work] = SimpleQueue()
    with ExitStack() as stack:
        for _ in range(AT_ONCE):
            # A single slide has no others to protect, so no process is started for it.
            idle.put(stack.enter_context(Isolated(runner)) if len(jobs) > 1 else runner)
        try:
            yield from threaded(work, range(len(jobs)), AT_ONCE, on_end=stopped.set)
        except _Stopped:
            raise reasons[0] from None


def _on_cluster(
    jobs: Sequence[Job], runner: Runner[Outcome], scheduler: str, progress: Progress
) -> Generator[Outcome, None, None]:
    if out := runner.out:
        names = {job.row.slide: out.folder_of(job.row).name for job in jobs}
        runner = replace(runner, out=replace(out, names=names))
    with mapper_for(scheduler, progress, runner.crashed) as mapper:
        progress(runner.stage, 0, len(jobs))
        for done, result in enumerate(mapper(partial(_on_worker, runner), jobs), start=1):
            progress(runner.stage, done, len(jobs))
            yield result


def _on_worker(runner: Runner[Outcome], job: Job) -> Outcome:
    if runner.out and not runner.out.exists():
        raise CannotWrite(
            f"The workers cannot see {runner.out.path}; choose a folder on storage that they "
            "share, under the same path."
        )
    return runner(job, lambda share: None, threads_of_task())
