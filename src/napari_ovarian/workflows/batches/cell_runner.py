"""Counting one slide's cells and writing its files, here or on a cluster's worker."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add
from pathlib import Path

from toolz import concat, unique

from napari_ovarian.cells.content import Minimums
from napari_ovarian.cells.counter import STAGE, CellCounter, NotHAndE, check_countable
from napari_ovarian.cells.detector import bundled_network
from napari_ovarian.cells.figures import cell_figures
from napari_ovarian.cells.nuclei import Nuclei
from napari_ovarian.cells.result import CellResult
from napari_ovarian.cells.saved import nuclei_key, restore_nuclei, save_nuclei
from napari_ovarian.cells.section import counted_outline
from napari_ovarian.diagnosis.analysis import Analysis
from napari_ovarian.diagnosis.saved import key_of
from napari_ovarian.exports.cells import write_cells_csv, write_detections
from napari_ovarian.slides.annotations.files import qupath_origin
from napari_ovarian.slides.regions import Region
from napari_ovarian.slides.slide import Slide
from napari_ovarian.workflows.batches.cells_folder import CELLS, DETECTIONS, region_prefix
from napari_ovarian.workflows.batches.dissection import proposal_for, sheet_labels, write_dissection
from napari_ovarian.workflows.batches.isolation import Report
from napari_ovarian.workflows.batches.jobs import Job
from napari_ovarian.workflows.batches.runner import ASSUMED, Runner, file_prefix, report_part

MOST_UNZIPPED = 250_000  # nuclei, which take about 45 MB as GeoJSON


@dataclass(frozen=True, kw_only=True)
class CellRunner(Runner[CellResult]):
    """Its model is the `tissue` model."""

    minimums: Minimums | None = None  # If they are given, an area to dissect is proposed.

    stage, verb, model_is_chosen = STAGE, "counted", False

    def failed(self, job: Job, reason: str) -> CellResult:
        return CellResult(
            slide=job.row.slide, status="failed", reason=reason, model=self.model.checksum
        )

    def _work(
        self, job: Job, report: Report, workers: int | None, draft: Path | None
    ) -> CellResult:
        fields: list[CellResult] = []
        facts, origins, count, whole = [], [], len(job.images), True
        try:
            for number, image in enumerate(job.images):
                with image.open() as slide:
                    regions, notes = image.regions(slide)
                    counter = self._count(
                        slide, partial(report_part, report, number, count), workers
                    )
                    fields.append(self._field(job, counter, regions, notes))
                    if self.out and draft and (proposal := fields[-1].dissection):
                        labels = sheet_labels(job.row, self.out.folder_of(job.row))
                        write_dissection(draft, slide, proposal, labels)
                    origins.append(qupath_origin(slide))
                    whole &= not counter.damaged
                    if draft:
                        facts.append(self._facts(slide, regions))
        except NotHAndE as error:
            result = replace(self.failed(job, str(error)), status="unfamiliar")
            return self.out.keep(job.row, result, None) if self.out else result
        result = _together(fields)
        if not (self.out and draft):
            return result
        self._require_settings(job, result)
        _write(draft, fields, origins)
        key = self._key(job, facts) if whole else None
        return self.out.keep(job.row, result, key, list(draft.iterdir()))

    def _count(self, slide: Slide, report: Report, workers: int | None) -> CellCounter:
        check_countable(slide)
        counter = CellCounter(Analysis(slide, self.model))
        if self.out:
            restore_nuclei(self.out.maps, counter)
        self._run(counter.fill(None, workers), partial(save_nuclei, counter=counter), report)
        return counter

    def _field(
        self, job: Job, counter: CellCounter, regions: Sequence[Region], notes: list[str]
    ) -> CellResult:
        """The result of one image, which is usually the whole slide."""
        slide, compartments, everywhere = counter.slide, counter.compartments(), counter.count()

        def result_in(region: Region | None) -> CellResult:
            outline = counted_outline(slide.shape, regions, region)
            nuclei = everywhere.within(outline)
            figures = cell_figures(nuclei, compartments, outline)
            return CellResult(
                slide=job.row.slide,
                status="counted",
                name=region.name if region else "",
                figures=figures,
                remarks=figures.cautions,
                model=self.model.checksum,
                detector=counter.network.checksum,
                mpp=slide.mpp,
                nuclei=[nuclei],
            )

        result = result_in(None)
        assumed = [ASSUMED] if slide.mpp_source == "assumed" else []
        return replace(
            result,
            dissection=proposal_for(counter, regions, self.minimums, len(job.images)),
            left_out_mm2=counter.analysis.left_out_mm2(),
            remarks=[*result.remarks, *counter.cautions(), *slide.source.remarks, *notes, *assumed],
            regions=[result_in(region) for region in regions if not region.excluded],
        )

    def _without_arrays(self, result: CellResult) -> CellResult:
        return replace(result, nuclei=(), regions=list(map(self._without_arrays, result.regions)))

    def _slide_key(self, slide: Slide) -> str:
        return nuclei_key(slide, self.model, bundled_network())

    def _key(self, job: Job, facts: list[object]) -> str:
        return key_of(facts, self.minimums and [str(self.minimums), job.row.case, job.row.block])


def _together(fields: Sequence[CellResult]) -> CellResult:
    left_out: Counter[str] = Counter()
    for field in fields:
        left_out.update(field.left_out_mm2)
    return replace(
        fields[0],
        figures=reduce(add, [field.figures for field in fields]),
        left_out_mm2=dict(left_out),
        remarks=list(unique(concat(field.remarks for field in fields))),
        mpp=fields[0].mpp if len({field.mpp for field in fields}) == 1 else None,
        regions=list(concat(field.regions for field in fields)),
        nuclei=[field.nuclei[0] for field in fields],
    )


def _write(folder: Path, fields: Sequence[CellResult], origins: Sequence[tuple[int, int]]) -> None:
    def detections(prefix: str, nuclei: Nuclei, origin: tuple[int, int]) -> None:
        suffix = ".zip" if len(nuclei) > MOST_UNZIPPED else ""
        write_detections(folder / f"{prefix}{DETECTIONS}{suffix}", nuclei, origin)

    write_cells_csv(folder / CELLS, *(field.nuclei[0] for field in fields))
    prefixes: Iterator[str] = map(region_prefix, itertools.count())
    for number, (field, origin) in enumerate(zip(fields, origins, strict=True)):
        detections(file_prefix(number, len(fields)), field.nuclei[0], origin)
        for region, prefix in zip(field.regions, prefixes, strict=False):
            write_cells_csv(folder / f"{prefix}{CELLS}", *region.nuclei)
            detections(prefix, region.nuclei[0], origin)
