"""What any work on one slide of a batch does: resume, save, and fail without stopping the rest."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Generic

from napari_ovarian.errors import CannotWrite, OvarianError
from napari_ovarian.models.model import Model
from napari_ovarian.slides.regions import Region
from napari_ovarian.slides.slide import Slide
from napari_ovarian.workflows.batches.batch_folder import BatchFolder, Outcome
from napari_ovarian.workflows.batches.isolation import Report
from napari_ovarian.workflows.batches.jobs import Job

SAVE_SECONDS = 30  # the most work on a slide that a killed run loses
ASSUMED = "The pixel size was assumed, not read from the file."


@dataclass(frozen=True, kw_only=True)
class Runner(ABC, Generic[Outcome]):
    """The settings of a run, which are all that a result depends on other than its job."""

    model: Model
    out: BatchFolder[Outcome] | None
    # By slide, a setting that its finished result had.
    left_out: Mapping[str, str] = field(default_factory=dict)
    keep_arrays: bool = False  # the maps or the nuclei, which are too large to keep for a batch

    stage: ClassVar[str]
    verb: ClassVar[str]
    model_is_chosen: ClassVar[bool] = True  # If it is, another model's results are not replaced.

    def __call__(self, job: Job, report: Report, workers: int | None = None) -> Outcome:
        """Only what no earlier run saved is computed. A bad slide gives a failed result."""
        try:
            if not self.keep_arrays and (earlier := self._earlier(job)):
                return earlier
            with self.out.drafting(job.row) if self.out else nullcontext() as draft:
                result = self._work(job, report, workers, draft)
            return result if self.keep_arrays else self._without_arrays(result)
        except CannotWrite:
            raise
        except OvarianError as error:
            return self.failed(job, str(error))
        except Exception as error:  # Even a fault of ours must not stop the other slides.
            cause = f"could not be {self.verb} ({error!r}); check the file, or report this error"
            return self.failed(job, f"{job.row.slide} {cause}.")

    def crashed(self, job: Job) -> Outcome:
        cause = "crashed the program that read it; check the file, and that there is enough memory"
        return self.failed(job, f"{job.row.slide} {cause}.")

    @abstractmethod
    def failed(self, job: Job, reason: str) -> Outcome: ...

    @abstractmethod
    def _work(self, job: Job, report: Report, workers: int | None, draft: Path | None) -> Outcome:
        """The result, whose files are written in `draft` and then kept."""

    @abstractmethod
    def _without_arrays(self, result: Outcome) -> Outcome: ...

    @abstractmethod
    def _slide_key(self, slide: Slide) -> str: ...

    @abstractmethod
    def _key(self, job: Job, facts: list[object]) -> str:
        """Of each image's `_facts`, and of the settings."""

    def _facts(self, slide: Slide, regions: Sequence[Region]) -> object:
        outlines = [(r.outline.wkb_hex, r.name, r.label, r.excluded) for r in regions]
        return self._slide_key(slide), outlines

    def _earlier(self, job: Job) -> Outcome | None:
        """The result of an earlier run, if nothing that it depends on has changed."""
        if not (self.out and (kept := self.out.kept(job.row))):
            return None
        facts = []
        for image in job.images:
            with image.open() as slide:
                facts.append(self._facts(slide, image.regions(slide)[0]))
        return kept.result if kept.key == self._key(job, facts) else None

    def _require_settings(self, job: Job, result: Outcome) -> None:
        """Refuse to replace a result only because a setting was forgotten."""
        setting = self.left_out.get(job.row.slide)
        if self.out and setting and self.out.would_change(job.row, result):
            raise OvarianError(
                f"{job.row.slide} was {self.verb} into {self.out.path} with {setting}, but this "
                "run does not give one; give it again, or add --overwrite to replace the result."
            )

    def _run(
        self, steps: Generator[Any, None, Any], save: Callable[[Path], None], report: Report
    ) -> Any:
        """Take steps that yield (done, total). Save at intervals, and even after an error."""
        saved_at, unsaved = time.monotonic(), False
        try:
            while True:
                done, total = next(steps)
                unsaved = True
                report(done / total)
                if self.out and time.monotonic() > saved_at + SAVE_SECONDS:
                    save(self.out.maps)
                    saved_at = time.monotonic()
        except StopIteration as end:
            return end.value
        finally:
            steps.close()
            if self.out and unsaved:
                save(self.out.maps)


def file_prefix(number: int, count: int) -> str:
    """What the names of an image's files start with."""
    return f"field-{number + 1}-" if count > 1 else ""


def report_part(report: Report, number: int, count: int, share: float) -> None:
    report((number + share) / count)
