"""The folder that `cells` writes. It may be one that `classify` writes too.

cell-counts.csv           a row for each slide and region, written when a run ends
cells/<name>-<code>/      one slide's files; they count only once result.json is there
replaced/<time>/          the files of finished counts that a later run has changed
saved/cells/              batch.json, the tissue maps and the nuclei, to resume
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from napari_ovarian.cells.result import CellResult
from napari_ovarian.cohorts.rows import Row
from napari_ovarian.exports.cells import write_cell_counts
from napari_ovarian.models.model import Model
from napari_ovarian.workflows.batches.batch_folder import BatchFolder
from napari_ovarian.workflows.batches.dissection import SHEET

CELLS, DETECTIONS = "cells.csv", "detections.geojson"


def region_prefix(index: int) -> str:
    return f"region-{index + 1}-"


class CellsFolder(BatchFolder[CellResult]):
    command = "count cells"
    layout = "cells", "saved/cells", "cell-counts.csv"
    table = CELLS
    ours = re.compile(
        r"((field|region)-\d+-)?(cells\.csv|detections\.geojson(\.zip)?)"
        r"|dissection(-sheet\.pdf|\.geojson)"
    )

    def write_summary(
        self, rows: Sequence[Row], results: Sequence[CellResult], model: Model
    ) -> None:
        write_cell_counts(self.summary, rows, results)

    def _parsed(self, plain: dict[str, Any]) -> CellResult:
        return CellResult.from_json(plain)

    def located(self, folder: Path, result: CellResult, slide: str) -> CellResult:
        regions = [
            replace(region, slide=slide, cells_csv=str(folder / f"{region_prefix(index)}{CELLS}"))
            for index, region in enumerate(result.regions)
        ]
        table = str(folder / CELLS) if result.figures else None
        sheet = str(folder / SHEET) if result.dissection and result.dissection.outline else None
        return replace(
            result, slide=slide, cells_csv=table, dissection_sheet=sheet, regions=regions
        )

    def _findings(self, result: CellResult) -> object:
        parts = [(one.name, one.figures) for one in (result, *result.regions)]
        return result.figures and (parts, result.dissection)
