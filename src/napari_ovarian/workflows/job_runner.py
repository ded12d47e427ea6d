"""Classifying one slide and writing its files, here or on a cluster's worker."""

import time
from collections.abc import Generator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from napari_ovarian.diagnosis import quick, saved
from napari_ovarian.diagnosis.aggregation import Patches
from napari_ovarian.diagnosis.analysis import Analysis
from napari_ovarian.diagnosis.patch_map import State
from napari_ovarian.diagnosis.result import Result, findings
from napari_ovarian.errors import CannotWrite, OvarianError
from napari_ovarian.exports.heatmaps import write_heatmap
from napari_ovarian.exports.regions import write_regions
from napari_ovarian.exports.tables import write_patches
from napari_ovarian.models.model import Model
from napari_ovarian.slides.regions import Region
from napari_ovarian.slides.slide import Slide
from napari_ovarian.workflows.isolation import Report
from napari_ovarian.workflows.jobs import Job
from napari_ovarian.workflows.results_folder import PATCHES, ResultsFolder

SAVE_SECONDS = 30  # the most work on a slide that a killed run loses
PICTURE_PX = 480, 1600  # by the size of the slide, so that drawing costs less than classifying
SEEN = "The model was trained on this image, so this verdict does not show how accurate it is."
ASSUMED = "The pixel size was assumed, not read from the file."
SAMPLED = "provisional: only a sample of the tissue was classified"


@dataclass(frozen=True)
class JobRunner:
    """The settings of a run, which are all that a result depends on other than its job."""

    model: Model
    quick: bool
    heatmaps: tuple[str, ...]  # suffixes
    out: ResultsFolder | None
    left_out: Mapping[str, str]  # by slide, a setting that its finished result had
    keep_maps: bool

    def __call__(self, job: Job, report: Report, workers: int | None = None) -> Result:
        """Only what no earlier run saved is computed. A bad slide gives a failed result."""
        try:
            if not self.keep_maps and (earlier := self._earlier(job)):
                return earlier
            with self.out.drafting(job.row) if self.out else nullcontext() as draft:
                result = self._classify(job, report, workers, draft)
            return result if self.keep_maps else replace(result, maps=())
        except CannotWrite:
            raise
        except OvarianError as error:
            return _failed(job, self.model, str(error))
        except Exception as error:  # Even a fault of ours must not stop the other slides.
            cause = f"could not be classified ({error!r}); check the file, or report this error"
            return _failed(job, self.model, f"{job.row.slide} {cause}.")

    def _classify(
        self, job: Job, report: Report, workers: int | None, draft: Path | None
    ) -> Result:
        analyses, drawn, remarks, facts, sampled = [], [], [], [], None
        count = len(job.images)
        for number, image in enumerate(job.images):
            with image.open() as slide:
                regions, notes = image.regions(slide)
                remarks += notes
                if slide.mpp_source == "assumed":
                    remarks.append(ASSUMED)
                analysis = self._analysis(slide)
                analysis.follow(regions)
                # Fields of view are small and chosen by a person, so they are never sampled.
                sample = self.quick and count == 1 and not analysis.map.complete
                steps = _steps(analysis, regions, sample, workers)
                sampled = self._run(steps, analysis, partial(_report_part, report, number, count))
                if draft:
                    facts.append(self._facts(slide, regions))
                    stem = draft / f"{_prefix(number, count)}heatmap"
                    self._write_heatmaps(stem, analysis, sampled is not None)
                if self.model.has_seen(slide):
                    remarks.append(SEEN)
            analyses.append(analysis)
            drawn.append(regions)
        result = findings(analyses, drawn, job.row.slide, sampled)
        result = replace(result, remarks=list(dict.fromkeys([*result.remarks, *remarks])))
        if not (self.out and draft):
            return result
        if (setting := self.left_out.get(job.row.slide)) and self.out.would_change(job.row, result):
            raise OvarianError(
                f"{job.row.slide} was classified into {self.out.path} with {setting}, but this run "
                "does not give one; give it again, or add --overwrite to replace the result."
            )
        write_patches(draft / PATCHES, *result.maps, note=self._note(sampled is not None))
        _write_regions(draft, analyses, drawn, result.regions)
        damaged = any((patch_map.state == State.DAMAGED).any() for patch_map in result.maps)
        key = None if damaged else self._key(facts)
        return self.out.keep(job.row, result, key, list(draft.iterdir()))

    def _earlier(self, job: Job) -> Result | None:
        """The result of an earlier run, if nothing that it depends on has changed."""
        if not (kept := self.out and self.out.kept(job.row)):
            return None
        facts = []
        for image in job.images:
            with image.open() as slide:
                facts.append(self._facts(slide, image.regions(slide)[0]))
        return kept.result if kept.key == self._key(facts) else None

    def _facts(self, slide: Slide, regions: Sequence[Region]) -> object:
        outlines = [(r.outline.wkb_hex, r.name, r.label, r.excluded) for r in regions]
        return saved.map_key(slide, self.model), outlines

    def _key(self, facts: list[object]) -> str:
        return saved.key_of(facts, self.quick, self.heatmaps)

    def _analysis(self, slide: Slide) -> Analysis:
        if self.out:
            return saved.saved_analysis(self.out.maps, slide, self.model)
        return Analysis(slide, self.model)

    def _run(self, steps: Generator[Any, None, Any], analysis: Analysis, report: Report) -> Any:
        """Take the steps. The map is saved at intervals, and at the end even after an error."""
        saved_at, unsaved = time.monotonic(), False
        try:
            while True:
                _, done, total = next(steps)
                unsaved = True
                report(done / total)
                if self.out and time.monotonic() > saved_at + SAVE_SECONDS:
                    saved.save_map(self.out.maps, analysis)
                    saved_at = time.monotonic()
        except StopIteration as end:
            return end.value
        finally:
            steps.close()
            if self.out and unsaved:
                saved.save_map(self.out.maps, analysis)

    def _write_heatmaps(self, stem: Path, analysis: Analysis, sampled: bool) -> None:
        longest, (least, most) = max(analysis.slide.shape), PICTURE_PX
        size = min(longest, max(least, longest // 3), most)
        for suffix in self.heatmaps:
            path = stem.with_suffix(f".{suffix}")
            write_heatmap(path, analysis.slide, analysis.map, self._note(sampled), size)

    def _note(self, sampled: bool) -> str:
        return "; ".join(filter(None, [self.model.card.note, SAMPLED if sampled else ""]))


def crashed(job: Job, model: Model) -> Result:
    cause = "crashed the program that read it; check the file, and that there is enough memory"
    return _failed(job, model, f"{job.row.slide} {cause}.")


def _failed(job: Job, model: Model, reason: str) -> Result:
    return Result("failed", reason=reason, slide=job.row.slide, model=model.checksum)


def _steps(
    analysis: Analysis, regions: Sequence[Region], sample: bool, workers: int | None
) -> Generator[Any, None, Patches | None]:
    if not sample:
        yield from analysis.fill(None, workers)
        return None
    sampled = yield from quick.sample(analysis, regions, workers)
    for region in regions:
        if not region.excluded:
            yield from analysis.fill(analysis.pending(region.outline), workers)
    return sampled


def _prefix(number: int, count: int) -> str:
    """What the names of an image's files start with."""
    return f"field-{number + 1}-" if count > 1 else ""


def _report_part(report: Report, number: int, count: int, share: float) -> None:
    report((number + share) / count)


def _write_regions(
    folder: Path, analyses: list[Analysis], drawn: list[list[Region]], results: list[Result]
) -> None:
    """Each region with its verdict in its name, and as its class only if that is a call."""
    verdicts = iter(results)

    def judged(region: Region) -> Region:
        result = next(verdicts)
        words = f"{result.headline} ({result.note})" if result.note else result.headline
        name = f"{region.name}: {words}" if region.name else words
        return Region(region.outline, name, result.diagnosis)

    for number, (analysis, regions) in enumerate(zip(analyses, drawn, strict=True)):
        if regions:
            name = f"{_prefix(number, len(drawn))}regions.geojson"
            outlines = [region if region.excluded else judged(region) for region in regions]
            write_regions(folder / name, outlines, analysis.slide)
