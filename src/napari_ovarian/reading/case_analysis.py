"""One case under one model: its open slides, their maps, and the model's verdicts."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from napari_ovarian.cohorts.rows import Row
from napari_ovarian.diagnosis.analysis import Analysis
from napari_ovarian.diagnosis.drawn_tumour import outlines_tumour
from napari_ovarian.diagnosis.evidence import EvidencePatch, patches_for
from napari_ovarian.diagnosis.patch_map import State
from napari_ovarian.diagnosis.result import Result, findings, take_second_look
from napari_ovarian.diagnosis.saved import restore_map, save_map
from napari_ovarian.diagnosis.stains import reads_only_h_and_e
from napari_ovarian.errors import OvarianError
from napari_ovarian.models.model import Model
from napari_ovarian.parallel import Progress, silent
from napari_ovarian.reading.case_verdicts import case_call
from napari_ovarian.reading.history import History
from napari_ovarian.reading.project import Project
from napari_ovarian.reading.records import Drawn, Inputs, ModelOpinion
from napari_ovarian.reading.worklist import Case, open_row
from napari_ovarian.slides.annotations.files import read_regions
from napari_ovarian.slides.regions import Region
from napari_ovarian.slides.slide import Slide

Regions = Mapping[Row, Sequence[Region]]


@dataclass(frozen=True)
class EvidencePicture:
    row: Row
    patch: EvidencePatch
    picture: np.ndarray


class CaseAnalysis:
    """An image that cannot be opened or analysed is listed in `problems`; the others are used.

    With a `history` that has a signature, the slides get the pixel sizes and regions signed.
    """

    def __init__(
        self, project: Project, case: Case, model: Model, history: History | None = None
    ) -> None:
        self._history = history or History()
        self.inputs: dict[Row, Inputs] = {}  # as they are now, whatever was signed
        self.project, self.case, self.model = project, case, model
        self.slides: dict[Row, Slide] = {}
        self.analyses: dict[Row, Analysis] = {}
        self.problems: dict[Row, str] = {}
        self.remarks: list[str] = []  # about the worklist's files of regions
        self._given: dict[Row, list[Region]] = {}
        self._saved: dict[Row, int] = {}
        self.unread: set[Row] = set()  # the immunostains, which the model must not read
        for row in case.rows:
            with self._noting_problem(row):
                self.slides[row] = open_row(row)
        case.recognise_stains(self.slides)
        self.unread.update(case.stains.keys() - self.slides.keys())
        for row, slide in self.slides.items():
            with self._noting_problem(row):
                self._prepare(row, slide)
        case.identify_by(self.slides.values())

    def adopt(self, row: Row, analysis: Analysis) -> None:
        """An analysis begun elsewhere, as when the reader has given a missing pixel size."""
        if row not in self.unread:
            self.analyses = self.analyses | {row: analysis}  # A thread may be using the old.
            self._saved[row] = 0
        size = {"pixel_size": analysis.slide.pixel_size}
        self.inputs = self.inputs | {row: self.inputs[row].model_copy(update=size)}
        self.problems.pop(row, None)

    @property
    def unfinished(self) -> list[Row]:
        return [row for row, analysis in self.analyses.items() if not analysis.map.complete]

    def fill(self, rows: Collection[Row], progress: Progress, workers: int | None = None) -> None:
        for row in rows:
            with closing(self.analyses[row].fill(workers=workers)) as blocks:
                for done, total in blocks:
                    progress("Classifying", done, total)
            fields = next(len(some) for some in self.case.slides.values() if row in some)
            for done, total in take_second_look(self.analyses[row], self._given[row], fields):
                progress("Taking a second look", done, total)

    def save(self) -> None:
        """Put the maps that have grown into the project."""
        for row, analysis in self.analyses.items():
            if (done := _done(analysis)) > self._saved[row]:
                save_map(self.project.maps, analysis)
                self._saved[row] = done

    def with_inputs(self, history: History) -> History:
        """So that the history can say which of them have changed since the signature."""
        return replace(history, inputs=list({i.slide: i for i in self.inputs.values()}.values()))

    def regions(self, history: History) -> dict[Row, list[Region]]:
        return {
            row: history.regions(slide.fingerprint, self._given[row])
            for row, slide in self.slides.items()
        }

    def results(self, regions: Regions) -> dict[str, Result]:
        """By the slide's neutral name; without immunostains, or those still being mapped."""
        results, unfinished = {}, self.unfinished
        for name, rows in self.case.slides.items():
            if self.unread.issuperset(rows):
                continue
            if not all(row in self.analyses for row in rows):
                reason = "This slide could not be analysed."  # the problem would name its file
                results[name] = Result("failed", slide=name, reason=reason)
            elif not any(row in unfinished for row in rows):
                analyses, drawn = [self.analyses[r] for r in rows], [regions[r] for r in rows]
                for analysis, own in zip(analyses, drawn, strict=True):
                    list(take_second_look(analysis, own, len(rows)))
                results[name] = findings(analyses, drawn, name)
        return results

    def opinion(self) -> ModelOpinion | None:
        """A diagnosis model's call on the whole case, regardless of any reader's regions."""
        if self.problems.keys() - self.unread or self.unfinished or not self.model.card.diagnoses:
            return None
        self.project.keep(self.model)
        return ModelOpinion(
            model_name=self.model.name,
            note=self.model.card.note,
            diagnosis=case_call(self.results(self.regions(History())).values()),
            trained_on=self.project.trained_on(self.model, self.case),
        )

    def evidence_pictures(
        self, label: str, regions: Regions, count: int, size: int
    ) -> list[EvidencePicture]:
        """The patches that most support a class, on the images that have regions listed."""
        if label not in self.model.classes:
            return []
        patches = (
            (row, patch)
            for row, analysis in self.analyses.items()
            if row in regions
            for patch in patches_for(analysis, label, regions[row], count)
        )
        found = sorted(patches, key=lambda pair: -pair[1].probability)
        return [
            EvidencePicture(row, f, self.slides[row].picture(*f.box, size))
            for row, f in found[:count]
        ]

    @contextmanager
    def as_signed(self, history: History, progress: Progress = silent) -> Iterator["CaseAnalysis"]:
        """The case with the model, pixel sizes and regions that it was signed with."""
        model = self.project.signed_model(history, self.model)
        changed = history is not self._history and self.with_inputs(history).input_changes
        if model is self.model and not changed:
            yield self
            return
        with CaseAnalysis(self.project, self.case, model, history) as signed:
            signed.fill(signed.unfinished, progress)
            yield signed

    def close(self) -> None:
        for slide in self.slides.values():
            slide.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    @contextmanager
    def _noting_problem(self, row: Row) -> Iterator[None]:
        try:
            yield
        except OvarianError as error:
            self.problems[row] = str(error)

    def _prepare(self, row: Row, slide: Slide) -> None:
        given = self._given[row] = []
        signed, regions = self._history.signed_inputs(slide.fingerprint), None
        stained = row in self.case.stains
        if signed and signed.immunostain != stained:
            slide.h_and_e = not signed.immunostain
        if (signed.immunostain if signed else stained) and reads_only_h_and_e(
            self.model.card, slide
        ):
            self.unread.add(row)
        try:
            regions = tuple(self._read_regions(row, slide))
        except OvarianError:
            if signed is None or signed.regions is None:
                raise
        finally:
            now = Inputs(
                slide=slide.fingerprint,
                pixel_size=slide.pixel_size,
                regions=regions,
                immunostain=stained,
            )
            self.inputs[row] = now
        if signed and now.changes_since(signed):
            if (signed.pixel_size is None or signed.regions is None) and row not in self.unread:
                raise OvarianError(
                    f"{slide.path} could not be analysed when its case was signed; amend the case."
                )
            if signed.pixel_size and signed.pixel_size != now.pixel_size:
                slide.set_pixel_size(signed.pixel_size, "as signed")
            regions = signed.regions
        given += (self._anonymous(one.region) for one in regions or ())
        if row in self.unread:
            return
        analysis = Analysis(slide, self.model)
        analysis.follow(given)
        for folder in (self.project.maps, *self.project.batch_maps):
            restore_map(folder, analysis)
        self.analyses[row], self._saved[row] = analysis, _done(analysis)

    def _read_regions(self, row: Row, slide: Slide) -> Iterator[Drawn]:
        """Without their names, which could give the answer or the patient away."""
        for path in self.case.region_files(row):
            found = read_regions(path, slide)
            self.remarks += found.notes
            yield from (Drawn.of(slide.fingerprint, replace(r, name="")) for r in found.regions)

    def _anonymous(self, region: Region) -> Region:
        """It keeps only what changes a verdict: that it is excluded, or overrules the finder."""
        tumour = self.model.finder and outlines_tumour(region, self.model.card.diagnoses)
        return Region(region.outline, label="tumour" if tumour else None, excluded=region.excluded)


def _done(analysis: Analysis) -> int:
    return int((analysis.map.state > State.PENDING).sum()) + len(analysis.second_look)
