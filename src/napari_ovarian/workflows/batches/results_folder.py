"""The folder that `classify` writes, and that the viewer opens.

summary.csv               a row for each slide, written when a run ends
slides/<name>-<code>/     one slide's files; they count only once result.json is there
replaced/<time>/          the files of finished results that a later run has changed
saved/                    batch.json, the model and the patch maps, to resume and to view
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from napari_ovarian.cohorts.rows import Row
from napari_ovarian.diagnosis.result import Result
from napari_ovarian.exports.summary import write_summary
from napari_ovarian.models.model import Model
from napari_ovarian.workflows.batches.batch_folder import BatchFolder

PATCHES = "patches.csv"


class ResultsFolder(BatchFolder[Result]):
    command = "classify"
    layout = "slides", "saved", "summary.csv"
    table = PATCHES
    ours = re.compile(
        r"(field-\d+-)?(heatmap\.(png|geojson|ome\.tif)|regions\.geojson)|patches\.csv"
    )

    def write_summary(self, rows: Sequence[Row], results: Sequence[Result], model: Model) -> None:
        write_summary(self.summary, rows, results, model)

    def _parsed(self, plain: dict[str, Any]) -> Result:
        return Result.from_json(plain)

    def located(self, folder: Path, result: Result, slide: str) -> Result:
        table = None if result.status == "failed" else str(folder / PATCHES)
        regions = [self.located(folder, region, slide) for region in result.regions]
        return replace(result, slide=slide, patches_csv=table, regions=regions)

    def _findings(self, result: Result) -> Result | None:
        return None if result.status == "failed" or result.provisional else _of_tissue(result)


def _of_tissue(result: Result) -> Result:
    """Another pixel size shows in the areas."""
    regions = list(map(_of_tissue, result.regions))
    return replace(result, slide="", patches_csv=None, mpp=None, mpp_source="", regions=regions)
