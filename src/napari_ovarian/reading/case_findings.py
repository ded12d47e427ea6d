"""The model's results for a case, with the evidence for each side of any disagreement."""

from dataclasses import dataclass, field

from napari_ovarian.diagnosis.result import Result
from napari_ovarian.parallel import Progress
from napari_ovarian.reading import case_verdicts
from napari_ovarian.reading.case_analysis import CaseAnalysis, EvidencePicture
from napari_ovarian.reading.history import History

PATCHES, PATCH_PX = 3, 128  # The number of patches shown for each diagnosis, and their size.


@dataclass(frozen=True)
class CaseFindings:
    results: dict[str, Result] = field(default_factory=dict)  # by slide, once it is mapped
    disputed: list[EvidencePicture] = field(default_factory=list)
    trained_on: bool = False  # whether the model was trained on this patient


def case_findings(
    case_analysis: CaseAnalysis, history: History, progress: Progress
) -> CaseFindings:
    """A signed case is judged as it was signed."""
    with case_analysis.as_signed(history, progress) as signed:
        regions = signed.regions(history.as_signed)
        results = signed.results(regions)
        slides, own = case_verdicts.at_odds(results), []
        read = history.latest
        if read and (against := case_verdicts.against(read.diagnosis, results)):
            slides, own = [*against, *slides], [read.diagnosis]
        labels = dict.fromkeys([*(case_verdicts.named([results[s]])[0] for s in slides), *own])
        disputed = [
            patch
            for name in labels
            for patch in signed.evidence_pictures(name, regions, PATCHES, PATCH_PX)
        ]
        return CaseFindings(results, disputed, signed.project.trained_on(signed.model, signed.case))
