"""A slide's nuclei on disk, whole or in part, beside its tissue map."""

from pathlib import Path

import numpy as np

from napari_ovarian.cells.counter import CellCounter
from napari_ovarian.cells.network import NucleusNetwork
from napari_ovarian.cells.nuclei import Nuclei
from napari_ovarian.diagnosis.saved import key_of, map_key, restore_map, save_map
from napari_ovarian.models.model import Model
from napari_ovarian.slides.slide import Slide
from napari_ovarian.storage import writing

VERSION = 3  # It also rises when the counter's answers change.


def nuclei_key(slide: Slide, tissue_model: Model, network: NucleusNetwork) -> str:
    return key_of("nuclei", VERSION, map_key(slide, tissue_model), network.checksum)


def save_nuclei(folder: str | Path, counter: CellCounter) -> None:
    """Keep what is done, with its tissue map. Other threads may go on counting meanwhile."""
    (done, nuclei), path = counter.finished(), _path(folder, counter)
    save_map(folder, counter.analysis)
    with writing(path) as draft, draft.open("wb") as file:
        np.savez(file, key=path.stem, done=done, positions=nuclei.positions, classes=nuclei.classes)


def restore_nuclei(folder: str | Path, counter: CellCounter) -> bool:
    """Add the saved nuclei to a counter. A missing or damaged file adds none, and gives False."""
    path = _path(folder, counter)
    if not restore_map(folder, counter.analysis):
        return False
    try:
        with path.open("rb") as stream, np.lib.npyio.NpzFile(stream) as file:
            key, done = file["key"], file["done"]
            nuclei = Nuclei(file["positions"], file["classes"])
    except Exception:  # zipfile and NumPy raise nearly anything at damage
        return False
    if key != path.stem:
        return False
    counter.add(np.argwhere(done), nuclei)
    return True


def _path(folder: str | Path, counter: CellCounter) -> Path:
    key = nuclei_key(counter.slide, counter.analysis.model, counter.network)
    return Path(folder, f"{key}.npz")
