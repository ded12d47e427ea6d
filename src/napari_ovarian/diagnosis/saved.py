"""Patch maps on disk, whole or in part, under a key of all that they depend on."""

import hashlib
import json
import os
from pathlib import Path

import numpy as np

from napari_ovarian.diagnosis.analysis import Analysis
from napari_ovarian.diagnosis.patch_map import ARRAYS, State
from napari_ovarian.models.model import Model
from napari_ovarian.slides.identity.aliases import recorded_as
from napari_ovarian.slides.identity.fingerprint import is_file_fingerprint_unique
from napari_ovarian.slides.slide import Slide
from napari_ovarian.storage import writing

VERSION = 3  # It also rises when the engine's answers change.
BY_FILE_FINGERPRINT = 2  # the version whose key holds that, and not the fingerprint


def key_of(*facts: object) -> str:
    """A file name for plain data."""
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:32]


def map_key(slide: Slide, model: Model) -> str:
    stated = [] if slide.h_and_e is None else [slide.h_and_e]
    return key_of(VERSION, slide.fingerprint, slide.known_pixel_size(), model.checksum, *stated)


def map_path(folder: str | Path, slide: Slide, model: Model) -> Path:
    return Path(folder, f"{map_key(slide, model)}.npz")


def save_map(folder: str | Path, analysis: Analysis) -> None:
    """Keep the patches that are done. Other threads may go on filling the map meanwhile."""
    if analysis.immunostain:  # The model has read none of it.
        return
    patch_map = analysis.found
    # A patch may have seemed damaged only because its drive was away, so it is read again.
    done = (patch_map.state > State.PENDING) & (patch_map.state != State.DAMAGED)
    arrays = {name: array[done] for name, array in _arrays(analysis).items()}
    if read := analysis.second_look.copy():
        arrays |= {"read_cells": np.array(list(read)), "read": np.array(list(read.values()))}
    path = map_path(folder, analysis.slide, analysis.model)
    with writing(path) as draft, draft.open("wb") as file:
        np.savez(file, key=path.stem, done=np.packbits(done), **arrays)


def saved_analysis(folder: str | Path, slide: Slide, model: Model) -> Analysis:
    """An analysis with the patches that were saved for this slide, pixel size and model, if any."""
    analysis = Analysis(slide, model)
    restore_map(folder, analysis)
    return analysis


def restore_map(folder: str | Path, analysis: Analysis) -> bool:
    """Add the saved patches to a map. A missing or damaged file adds none, and gives False."""
    if analysis.immunostain:  # An earlier release read these.
        return False
    path, state = _saved_path(folder, analysis.slide, analysis.model), analysis.map.state
    try:
        with path.open("rb") as stream, np.lib.npyio.NpzFile(stream) as file:
            done = np.unpackbits(file["done"], count=state.size).view(bool).reshape(state.shape)
            # An earlier release's tissue mask may have included more.
            still_tissue = state[done] != State.EMPTY
            arrays = {name: file[name][still_tissue] for name in _arrays(analysis)}
            cells, read = file.get("read_cells", np.empty(0)).tolist(), file.get("read", ())
            second_look = dict(zip(map(tuple, cells), read, strict=True))
            if file["key"] != path.stem:
                return False
    except Exception:  # zipfile and NumPy raise nearly anything at damage
        return False
    done &= state != State.EMPTY
    for name, array in _arrays(analysis).items():
        array[done] = arrays[name]
    analysis.second_look.update(second_look)
    analysis.show(np.argwhere(done))
    return True


def _saved_path(folder: str | Path, slide: Slide, model: Model) -> Path:
    """That of an earlier version's map if there is no other, and it cannot be another slide's."""

    def earlier(fingerprint: str) -> Path:
        key = key_of(BY_FILE_FINGERPRINT, fingerprint, slide.known_pixel_size(), model.checksum)
        return Path(folder, f"{key}.npz")

    path = map_path(folder, slide, model)
    # A file with remarks has scenes or focal planes, of which that version read only the first.
    differs = slide.source.remarks or not is_file_fingerprint_unique(slide.source)
    if differs or os.path.exists(path):  # noqa: PTH110
        return path
    return earlier(recorded_as(slide, lambda name: os.path.exists(earlier(name))))  # noqa: PTH110


def _arrays(analysis: Analysis) -> dict[str, np.ndarray]:
    """In the order in which to set them. Only a finder changes the tissue's share of a patch."""
    own = [name for name in ARRAYS if name != "tissue"]
    if not analysis.search:
        return {name: getattr(analysis.found, name) for name in own}
    subtyped = {f"subtyped_{name}": getattr(analysis.subtyped, name) for name in own}
    return subtyped | {name: getattr(analysis.found, name) for name in ARRAYS}
