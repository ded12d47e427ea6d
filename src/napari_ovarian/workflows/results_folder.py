"""The folder that `classify` writes, and that the viewer opens.

summary.csv               a row for each slide that the latest model has met, once a run has ended
slides/<name>-<code>/     one slide's files; they count only once result.json is there
saved/                    batch.json, the model and the patch maps, to resume and to view
"""

import json
import os
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from napari_ovarian.diagnosis.result import Result
from napari_ovarian.diagnosis.saved import key_of
from napari_ovarian.errors import OvarianError
from napari_ovarian.exports.summary import write_summary
from napari_ovarian.models.file import SUFFIX, read_model
from napari_ovarian.models.model import Model
from napari_ovarian.slides.formats.deepzoom_folders import is_descriptor, short_name
from napari_ovarian.slides.location import Address, Location, location
from napari_ovarian.storage import remove, writing
from napari_ovarian.training.cohort import Cohort
from napari_ovarian.training.rows import Row

VERSION = 1
PATCHES, RESULT = "patches.csv", "result.json"
_OURS = re.compile(r"(field-\d+-)?(heatmap\.(png|geojson|ome\.tif)|regions\.geojson)|patches\.csv")
_DRAFTS = f".{'[0-9a-f]' * 8}.*"  # as a killed `storage.writing` leaves them
_DAMAGE = OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError


class Kept(NamedTuple):
    result: Result
    key: str | None  # of all that it depends on; None if it must not be used again


@dataclass(frozen=True)
class ResultsFolder:
    path: Path

    @property
    def maps(self) -> Path:
        """The folder to give to `diagnosis.saved`."""
        return self.path / "saved"

    @property
    def summary(self) -> Path:
        return self.path / "summary.csv"

    @property
    def model_path(self) -> Path:
        return self.maps / f"model{SUFFIX}"

    @property
    def _index(self) -> Path:
        return self.maps / "batch.json"

    def exists(self) -> bool:
        return os.path.isfile(self._index)  # noqa: PTH113, since it never raises

    def begin(self, rows: Sequence[Row], model: Model) -> None:
        """Note what is about to be classified, so that even an unfinished run can be viewed."""
        for path in () if self.exists() else (self.summary, self.model_path):
            if os.path.lexists(path):
                raise OvarianError(f"{path} would be overwritten; choose another output folder.")
        self._list(rows, model)
        model.save(self.model_path)
        with suppress(OSError):  # a recent draft may be that of another run
            drafts = self.maps.glob(_DRAFTS)
            remove(*(path for path in drafts if path.stat().st_mtime < time.time() - 3600))
        remove(self.summary)

    def finish(self, rows: Sequence[Row], model: Model) -> None:
        """Write the summary. The rows are listed again, since another run may have begun."""
        slides, results = by_slide(self._list(rows, model)), self.results()
        done = [name for name in slides if name in results]
        write_summary(self.summary, [slides[n][0] for n in done], [results[n] for n in done], model)

    def _list(self, rows: Sequence[Row], model: Model) -> list[Row]:
        """These rows, after the other slides that this model has finished here."""
        folders = {name: self.folder_of(some[0]).name for name, some in by_slide(rows).items()}
        with suppress(OvarianError, *_DAMAGE):
            index, taken = _read(self._index), set(folders.values())
            if index["checksum"] == model.checksum:
                others = {
                    name: folder
                    for name, folder in index["folders"].items()
                    if name not in folders and folder not in taken and self._is_done(folder)
                }
                rows = [*(row for row in self.cohort() if row.slide in others), *rows]
                folders = others | folders
        listed = [
            vars(row) | {"path": self._placed(row.path), "regions": self._placed(row.regions)}
            for row in rows
        ]
        identity = {"model": model.name, "checksum": model.checksum}
        _write(self._index, identity | {"folders": folders, "rows": listed})
        return list(rows)

    def _is_done(self, folder: str) -> bool:
        kept = _kept(self.path / "slides" / folder, "")
        return kept is not None and kept.result.status != "failed"

    def cohort(self) -> Cohort:
        """The slides, with the pixel sizes and region files that they were classified with."""
        try:
            rows = tuple(
                Row(**row | {key: self._found(row[key]) for key in ("path", "regions")})
                for row in _read(self._index)["rows"]
            )
        except _DAMAGE as error:
            raise self._damaged() from error
        return Cohort(self.path, rows, all(r.patient not in (r.slide, r.case) for r in rows))

    def model(self) -> Model:
        try:
            return replace(read_model(self.model_path), name=str(_read(self._index)["model"]))
        except _DAMAGE as error:
            raise self._damaged() from error

    def results(self) -> dict[str, Result]:
        """Those that are finished, by slide. No slide is opened."""
        try:
            index = _read(self._index)
            found = {
                slide: _kept(self.path / "slides" / name, slide)
                for slide, name in index["folders"].items()
            }
            return {s: k.result for s, k in found.items() if k and k[0].model == index["checksum"]}
        except _DAMAGE as error:
            raise self._damaged() from error

    def folder_of(self, row: Row) -> Path:
        """The place for a slide's files, by its first row. No other slide shares it."""
        name = row.slide
        if Path(name).name == Path(str(row.path)).name:
            name = row.path.stem
            if is_descriptor(row.path):
                name = short_name(row.path).removesuffix(row.path.suffix)
        place = str(row.path) if isinstance(row.path, Address) else os.path.normpath(row.path)
        code = key_of(place, name)[:10]
        plain = re.sub(r"[^\w-]+", "_", name).strip("_-")[:48] or "slide"
        return self.path / "slides" / f"{plain}-{code}"

    def kept(self, row: Row) -> Kept | None:
        """A slide's earlier result, if it and all its files are whole."""
        return _kept(self.folder_of(row), row.slide)

    def keep(self, row: Row, result: Result, key: str | None) -> Result:
        """Vouch for a slide's files, which must all have been written."""
        folder = self.folder_of(row)
        sizes = {path.name: path.stat().st_size for path in _ours(folder)}
        result = _at(folder, result, row.slide)
        _write(folder / RESULT, {"key": key, "files": sizes, "result": result.to_json()})
        return result

    def forget(self, row: Row) -> None:
        """Remove a slide's result and then its files, but nothing that a user has put there."""
        folder = self.folder_of(row)
        remove(folder / RESULT, *_ours(folder), *folder.glob(_DRAFTS))

    def _placed(self, path: Location | None) -> list[str] | None:
        """A path both whole and from this folder, so that the slides or the results can move."""
        if path is None:
            return None
        if isinstance(path, Address):
            return [str(path)]
        near = path.drive == self.path.absolute().drive
        return [str(path), os.path.relpath(path, self.path) if near else str(path)]

    def _found(self, place: list[str] | None) -> Location | None:
        if place is None:
            return None
        if isinstance(address := location(place[0]), Address):
            return address
        whole, near = Path(place[0]), Path(os.path.normpath(self.path.absolute() / place[1]))
        return next(filter(os.path.exists, (whole, near)), whole)

    def _damaged(self) -> OvarianError:
        return OvarianError(
            f"{self._index} is damaged or of another version; classify into {self.path} again."
        )


def by_slide(rows: Iterable[Row]) -> dict[str, list[Row]]:
    slides: dict[str, list[Row]] = {}
    for row in rows:
        slides.setdefault(row.slide, []).append(row)
    return slides


def field_prefix(index: int, count: int) -> str:
    """What the names of a field's files start with."""
    return f"field-{index + 1}-" if count > 1 else ""


def is_heatmap(path: Location) -> bool:
    """Whether an image is one that `classify` wrote, which no folder of slides should count."""
    return bool(_OURS.fullmatch(path.name) and re.search(r"-[0-9a-f]{10}$", path.parent.name))


def _ours(folder: Path) -> Iterator[Path]:
    return (path for path in folder.glob("*") if _OURS.fullmatch(path.name))


def _kept(folder: Path, slide: str) -> Kept | None:
    with suppress(*_DAMAGE):
        record = _read(folder / RESULT)
        if all((folder / name).stat().st_size == size for name, size in record["files"].items()):
            return Kept(_at(folder, Result.from_json(record["result"]), slide), record["key"])
    return None


def _at(folder: Path, result: Result, slide: str) -> Result:
    """As of this run, since the folder may have moved, and the slide's path be spelt otherwise."""
    table = None if result.status == "failed" else str(folder / PATCHES)
    regions = [_at(folder, region, slide) for region in result.regions]
    return replace(result, slide=slide, patches_csv=table, regions=regions)


def _write(path: Path, content: dict[str, Any]) -> None:
    with writing(path) as draft:
        draft.write_text(json.dumps({"version": VERSION} | content, indent=1))


def _read(path: Path) -> dict[str, Any]:
    content: dict[str, Any] = json.loads(path.read_bytes())
    if content["version"] != VERSION:
        raise ValueError(content["version"])
    return content
