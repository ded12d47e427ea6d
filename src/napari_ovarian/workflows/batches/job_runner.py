"""Classifying one slide and writing its files, here or on a cluster's worker."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from napari_ovarian.diagnosis import quick, saved
from napari_ovarian.diagnosis.aggregation import Patches
from napari_ovarian.diagnosis.analysis import Analysis
from napari_ovarian.diagnosis.patch_map import State
from napari_ovarian.diagnosis.result import Result, findings, take_second_look
from napari_ovarian.exports.heatmaps import write_heatmap
from napari_ovarian.exports.regions import write_regions
from napari_ovarian.exports.tables import write_patches
from napari_ovarian.parallel import threaded
from napari_ovarian.slides.regions import Region
from napari_ovarian.slides.slide import Slide
from napari_ovarian.workflows.batches.isolation import Report
from napari_ovarian.workflows.batches.jobs import Job
from napari_ovarian.workflows.batches.results_folder import PATCHES
from napari_ovarian.workflows.batches.runner import ASSUMED, Runner, file_prefix, report_part

PICTURE_PX = 480, 1600  # by the size of the slide, so that drawing costs less than classifying
SEEN = "The model was trained on this image, so this verdict does not show how accurate it is."
SAMPLED = "provisional: only a sample of the tissue was classified"


@dataclass(frozen=True, kw_only=True)
class JobRunner(Runner[Result]):
    quick: bool
    heatmaps: tuple[str, ...]  # suffixes

    stage, verb = "Classifying", "classified"

    def failed(self, job: Job, reason: str) -> Result:
        return Result("failed", reason=reason, slide=job.row.slide, model=self.model.checksum)

    def _without_arrays(self, result: Result) -> Result:
        return replace(result, maps=())

    def _work(self, job: Job, report: Report, workers: int | None, draft: Path | None) -> Result:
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
                save = partial(saved.save_map, analysis=analysis)
                sampled = self._run(steps, save, partial(report_part, report, number, count))
                look = take_second_look(analysis, regions, count)
                self._run(((1, 1) for _ in look), save, partial(report_part, report, number, count))
                if draft:
                    facts.append(self._facts(slide, regions))
                    stem = draft / f"{file_prefix(number, count)}heatmap"
                    self._write_heatmaps(stem, analysis, sampled is not None, workers)
                if self.model.has_seen(slide):
                    remarks.append(SEEN)
            analyses.append(analysis)
            drawn.append(regions)
        result = findings(analyses, drawn, job.row.slide, sampled)
        result = replace(result, remarks=list(dict.fromkeys([*result.remarks, *remarks])))
        if not (self.out and draft):
            return result
        self._require_settings(job, result)
        write_patches(draft / PATCHES, *result.maps, note=self._note(sampled is not None))
        _write_regions(draft, analyses, drawn, result.regions)
        damaged = any((patch_map.state == State.DAMAGED).any() for patch_map in result.maps)
        # The next run tries again, since the file may recover, or the network may be installed.
        unfinished = damaged or any(analysis.no_second_look_because for analysis in analyses)
        key = None if unfinished else self._key(job, facts)
        return self.out.keep(job.row, result, key, list(draft.iterdir()))

    def _slide_key(self, slide: Slide) -> str:
        return saved.map_key(slide, self.model)

    def _key(self, job: Job, facts: list[object]) -> str:
        return saved.key_of(facts, self.quick, self.heatmaps)

    def _analysis(self, slide: Slide) -> Analysis:
        if self.out:
            return saved.saved_analysis(self.out.maps, slide, self.model)
        return Analysis(slide, self.model)

    def _write_heatmaps(
        self, stem: Path, analysis: Analysis, sampled: bool, workers: int | None
    ) -> None:
        longest, (least, most) = max(analysis.slide.shape), PICTURE_PX
        size = min(longest, max(least, longest // 3), most)
        note, paths = self._note(sampled), (stem.with_suffix(f".{one}") for one in self.heatmaps)
        write = partial(write_heatmap, slide=analysis.slide, patch_map=analysis.map, note=note)
        list(threaded(partial(write, size=size), paths, workers))

    def _note(self, sampled: bool) -> str:
        return "; ".join(filter(None, [self.model.card.note, SAMPLED if sampled else ""]))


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
            name = f"{file_prefix(number, len(drawn))}regions.geojson"
            outlines = [region if region.excluded else judged(region) for region in regions]
            write_regions(folder / name, outlines, analysis.slide)
