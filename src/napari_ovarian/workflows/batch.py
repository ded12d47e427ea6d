"""Many jobs, here or on a cluster. A bad slide fails alone; a full disk stops them all."""

import threading
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from queue import SimpleQueue

from napari_ovarian.diagnosis.result import Result
from napari_ovarian.errors import CannotWrite, OvarianError
from napari_ovarian.parallel import Progress, threaded
from napari_ovarian.workflows.cluster import mapper_for, threads_of_task
from napari_ovarian.workflows.examining import Examiner, Share
from napari_ovarian.workflows.isolation import Crash, Isolated, Work
from napari_ovarian.workflows.jobs import Job, rows_of
from napari_ovarian.workflows.runs import finish

AT_ONCE = 2  # slides on one machine: one is read or written while the other has the cores
STAGE = "Classifying"
_STEPS = 1000  # of progress, for each slide


class _Stopped(BaseException):
    """Carries a caller's own exception past the catch that makes a slide's failure a result."""


def run_batch(
    jobs: Sequence[Job], examiner: Examiner, scheduler: str | None, progress: Progress
) -> Generator[Result, None, None]:
    """Each job's result as it comes, in order and without its maps; and then the summary."""
    out = examiner.out
    running = (
        _on_cluster(jobs, examiner, scheduler, progress)
        if scheduler
        else _here(jobs, examiner, progress)
    )
    classified = set()
    with closing(running):
        for job, result in zip(jobs, running, strict=True):
            if result.status != "failed":
                classified.add(job.row.slide)
                yield result
            else:
                yield out.keep_failure(job.row, result) if out else result
    if out:
        finish(out, rows_of(jobs), examiner.model, classified)


def _here(
    jobs: Sequence[Job], examiner: Examiner, progress: Progress
) -> Generator[Result, None, None]:
    steps, lock, stopped, done = [0] * len(jobs), threading.Lock(), threading.Event(), 0

    def report(index: int, share: float) -> None:
        nonlocal done
        if stopped.is_set():
            raise _Stopped
        with lock:
            # The rounds of a quick look each count from nothing, but the bar never goes back.
            more = max(0, int(share * _STEPS) - steps[index])
            steps[index], done = steps[index] + more, done + more
            try:
                progress(STAGE, done, _STEPS * len(jobs))
            except Exception as error:
                stopped.set()
                reasons.append(error)
                raise _Stopped from error

    def work(index: int) -> Result:
        report(index, 0)
        job, worker = jobs[index], idle.get()
        try:
            result: Result = worker(job, partial(report, index))
        except Crash:
            cause = "crashed the program that read it; check the file, and the computer's memory"
            result = _failure(examiner, job, f"{job.row.slide} {cause}.")
        finally:
            idle.put(worker)
        report(index, 1)
        return result

    reasons: list[Exception] = []
    idle: SimpleQueue[Work] = SimpleQueue()
    attempt = partial(_attempt, examiner)
    with ExitStack() as stack:
        for _ in range(AT_ONCE):
            # A lone slide has no others to protect, and is spared the start of a process.
            idle.put(stack.enter_context(Isolated(attempt)) if len(jobs) > 1 else attempt)
        try:
            yield from threaded(work, range(len(jobs)), AT_ONCE, on_end=stopped.set)
        except _Stopped:
            raise reasons[0] from None


def _on_cluster(
    jobs: Sequence[Job], examiner: Examiner, scheduler: str, progress: Progress
) -> Generator[Result, None, None]:
    def fatal(job: Job) -> Result:
        cause = "killed each worker that tried it; check the file, and the workers' memory"
        return _failure(examiner, job, f"{job.row.slide} {cause}.")

    with mapper_for(scheduler, progress, fatal) as mapper:
        progress(STAGE, 0, len(jobs))
        results: Iterator[Result] = mapper(partial(_on_worker, examiner), jobs)
        for done, result in enumerate(results, start=1):
            progress(STAGE, done, len(jobs))
            yield result


def _on_worker(examiner: Examiner, job: Job) -> Result:
    if examiner.out and not examiner.out.exists():
        raise CannotWrite(
            f"The workers cannot see {examiner.out.path}; choose a folder on storage that they "
            "share, under the same path."
        )
    return _attempt(examiner, job, lambda share: None, threads_of_task())


def _attempt(examiner: Examiner, job: Job, report: Share, workers: int | None = None) -> Result:
    try:
        return examiner.earlier(job) or replace(examiner(job, report, workers), maps=())
    except CannotWrite:
        raise
    except OvarianError as error:
        return _failure(examiner, job, str(error))
    except Exception as error:  # not even a fault of ours should cost the rest of the night's run
        cause = f"could not be classified ({error!r}); check the file, or report this fault"
        return _failure(examiner, job, f"{job.row.slide} {cause}.")


def _failure(examiner: Examiner, job: Job, reason: str) -> Result:
    return Result("failed", reason=reason, slide=job.row.slide, model=examiner.model.checksum)
