"""A case as one self-contained page, and as a few lines for a laboratory system.

Neither is given a path, a file's name, a slide's metadata or the reader's notes.
"""

from collections.abc import Iterator, Mapping
from datetime import datetime
from functools import cached_property
from pathlib import Path

from napari_ovarian.exports import report_pictures
from napari_ovarian.exports.pages import write_page
from napari_ovarian.exports.report_slides import slide_section, slide_title
from napari_ovarian.exports.tumour_content import content_lines, reported_areas
from napari_ovarian.models.subtypes import SUBTYPES
from napari_ovarian.models.summary import describe
from napari_ovarian.reading import case_verdicts
from napari_ovarian.reading.case_analysis import CaseAnalysis
from napari_ovarian.reading.colleagues import case_stains, stain_remarks
from napari_ovarian.reading.history import History
from napari_ovarian.reading.records import Read, Stain
from napari_ovarian.reading.settings.panel import StainPanel
from napari_ovarian.reading.settings.report_items import ReportItems
from napari_ovarian.reading.worklist import Case
from napari_ovarian.slides.tissue import dab
from napari_ovarian.text import area_text

NOTICE = "For research use only. Not a medical device, and not a basis for patient care."
TRAINED_ON = "The model was trained on this patient, so its verdict is not an independent opinion."
NO_VERDICT = "The case has no H&E slide, so the model gives no verdict."
UNREAD_COLLEAGUE = "A colleague's record is unreadable, so a stain or consensus may be missing."
OTHER_MODEL = (
    "The case was signed with another model, so the signature does not cover this verdict."
)


def case_name(case: Case, history: History) -> str:
    """A name that the user chose, in the dock or the table's `case` column; else the code."""
    return history.name or case.rows[0].case or case.blind_name


def report_text(case_analysis: CaseAnalysis, history: History) -> str:
    with case_analysis.as_signed(history) as signed:
        return _Report(signed, case_analysis.with_inputs(history)).text


def write_report(path: str | Path, case_analysis: CaseAnalysis, history: History) -> None:
    """Report a fully mapped case. A signed case is reported as it was signed."""
    with case_analysis.as_signed(history) as signed:
        _Report(signed, case_analysis.with_inputs(history)).write(path)


def unsigned_remark(history: History) -> str:
    changes = history.unsigned_changes
    return f"Changed since signing, and not yet signed: {'; '.join(changes)}." if changes else ""


def spelt_out(diagnosis: str) -> str:
    return f"{SUBTYPES[diagnosis]} ({diagnosis})" if diagnosis in SUBTYPES else diagnosis


class _Report:
    """What the page and the text have in common."""

    def __init__(self, analysis: CaseAnalysis, history: History) -> None:
        project, signed = analysis.project, history.as_signed
        self.analysis, self.history = analysis, history
        self.name = case_name(analysis.case, history)
        self.regions = analysis.regions(signed)
        self.results = analysis.results(self.regions)
        self.panel = StainPanel.load(project.folder)
        self.items = ReportItems.load(project.folder).in_order(signed.items)
        self.shared = project.shared_work(analysis.case, history)
        self.stains = signed.stain_records if history.signed else case_stains(history, self.shared)
        self.areas = list(reported_areas(analysis, signed))

    def write(self, path: str | Path) -> None:
        analysis, history, signed = self.analysis, self.history, self.history.as_signed
        write_page(
            path,
            "report.html",
            spelt_out=spelt_out,
            stain_results=_stain_results,
            name=self.name,
            today=datetime.now().astimezone(),
            notice=NOTICE,
            note=analysis.model.card.note,
            history=history,
            items=self.items,
            consensus=self.shared.consensus_text,
            stains=self.stains,
            caveat=self.panel.caveat,
            remarks=self.remarks,
            overviews=list(report_pictures.overviews(analysis, self.stains)),
            figures=list(report_pictures.figures(analysis, signed, self.regions, self.stains)),
            measurements=list(report_pictures.measurements(analysis, signed)),
            dab=list(report_pictures.dab_pictures(analysis, self.stains)),
            dab_caveat=dab.CAVEAT,
            areas=self.areas,
            flags=self.flags,
            at_odds=case_verdicts.at_odds(self.results),
            premise=case_verdicts.premise(self.results.values()),
            slides=[
                slide_section(analysis, history, r, self.regions) for r in self.results.values()
            ],
            model=describe(analysis.model),
            text=self.text,
        )

    @property
    def remarks(self) -> list[str]:
        """On the reader's own diagnosis, stains and signature."""
        history, results = self.history, {m: stain.result for m, stain in self.stains.items()}
        remarks = [
            *(self.panel.flags(history.latest.diagnosis, results) if history.latest else ()),
            *stain_remarks(history, self.shared),
            unsigned_remark(history),
        ]
        if self.shared.problems:
            remarks.append(UNREAD_COLLEAGUE)
        return [remark for remark in remarks if remark]

    @cached_property
    def flags(self) -> list[str]:
        """On the model's verdict."""
        analysis, history = self.analysis, self.history
        diagnosis = history.latest.diagnosis if history.latest else None
        flags = [
            *case_verdicts.flags(diagnosis, self.results),
            *case_verdicts.cautions(self.results),
        ]
        if not self.results:
            flags.append(NO_VERDICT)
        if analysis.project.trained_on(analysis.model, analysis.case):
            flags.append(TRAINED_ON)
        if history.signature and history.signature.model != analysis.model.checksum:
            flags.append(OTHER_MODEL)
        return flags

    @property
    def text(self) -> str:
        lines = [*self._readers_lines(), *self.remarks, *self._models_lines(), NOTICE]
        # Many laboratory systems take only ASCII.
        return "\n".join(filter(None, lines)).replace("mm²", "mm2").replace("µm", "um")

    def _readers_lines(self) -> Iterator[str]:
        history, signed = self.history, self.history.as_signed
        yield self.name
        for words, entry, read in history.reads:
            if read is history.latest:
                words = words if read.signed else f"{words}, not signed"
                by = f"{entry.reader}, {entry.time:%Y-%m-%d}"
                yield f"{words}: {spelt_out(read.diagnosis)}, {read.confidence} ({by})."
        for entry, read in history.of(Read):
            if read.reason:
                yield f"Reason for the amendment of {entry.time:%Y-%m-%d}: {read.reason}"
        yield self.shared.consensus_text
        yield from (f"{name}: {answer}" for name, answer in self.items.items())
        if self.stains:
            yield f"Immunostains: {_stain_results(self.stains)}. {self.panel.caveat}".strip()
        yield from (f"{m}, {stain.dab.summary}" for m, stain in self.stains.items() if stain.dab)
        for name, length, slide in report_pictures.measurements(self.analysis, signed):
            yield f"{name}: {length} ({slide})."
        yield from content_lines(self.areas)
        yield signed.comment and f"Comment: {signed.comment}"

    def _models_lines(self) -> Iterator[str]:
        model = self.analysis.model
        note = f"; {model.card.note}" if model.card.note else ""
        yield f"Model: {model.name}, {model.checksum[:12]}{note}."
        for name, result in self.results.items():
            area = f", in {area_text(result.area_mm2)} mm2 of tissue" if result.area_mm2 else ""
            yield f"{slide_title(self.analysis.case, name)}: {result.headline}{area}."
        yield from self.flags
        yield case_verdicts.premise(self.results.values())


def _stain_results(stains: Mapping[str, Stain]) -> str:
    return ", ".join(f"{marker} {stain.result}" for marker, stain in stains.items())
