"""What the folders of `classify` and `cells` share: a list of slides, and each one's result."""

import json
import os
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from filelock import FileLock
from toolz import groupby

from napari_ovarian.cohorts.cohort import Cohort
from napari_ovarian.cohorts.rows import Row
from napari_ovarian.diagnosis.result import Result
from napari_ovarian.diagnosis.saved import key_of
from napari_ovarian.errors import OvarianError
from napari_ovarian.models.file import SUFFIX, read_model
from napari_ovarian.models.model import Model
from napari_ovarian.slides.deepzoom_folders import is_descriptor, short_name
from napari_ovarian.slides.location import Address, Location, location
from napari_ovarian.storage import changing, draft_of, remove, writing

if TYPE_CHECKING:
    from napari_ovarian.cells.result import CellResult

VERSION = 1
RESULT = "result.json"
_DAMAGE = OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError

Outcome = TypeVar("Outcome", Result, "CellResult")
Listing = dict[str, list[Row]]  # each slide's rows, by the name of its folder


@dataclass(frozen=True)
class KeptResult(Generic[Outcome]):
    result: Outcome
    key: str | None  # of all that it depends on; None if it must not be used again


@dataclass(frozen=True)
class BatchFolder(ABC, Generic[Outcome]):
    path: Path
    # The folders of slides, for a worker whose system spells their paths in another way.
    names: Mapping[str, str] = field(default_factory=dict, compare=False)

    command: ClassVar[str]
    # Within the folder: the slides' own folders, what a run resumes from, and the table.
    layout: ClassVar[tuple[str, str, str]]
    table: ClassVar[str]  # the one of a slide's files that is likeliest to be open in Excel
    ours: ClassVar[re.Pattern[str]]  # the names of all of them

    @abstractmethod
    def write_summary(self, rows: Sequence[Row], results: Sequence[Outcome], model: Model) -> None:
        """One table of the finished slides, each given with its first row."""

    @abstractmethod
    def _parsed(self, plain: dict[str, Any]) -> Outcome: ...

    @abstractmethod
    def located(self, folder: Path, result: Outcome, slide: str) -> Outcome:
        """As of this run, since the folder may have moved, and the slide be spelt otherwise."""

    @abstractmethod
    def _findings(self, result: Outcome) -> object:
        """What it says of the tissue, or None if that is not final."""

    @property
    def slides(self) -> Path:
        return self.path / self.layout[0]

    @property
    def maps(self) -> Path:
        """The folder to give to `diagnosis.saved` and `cells.saved`."""
        return self.path / self.layout[1]

    @property
    def summary(self) -> Path:
        return self.path / self.layout[2]

    @property
    def model_path(self) -> Path:
        return self.maps / f"model{SUFFIX}"

    @property
    def _index(self) -> Path:
        return self.maps / "batch.json"

    def exists(self) -> bool:
        return os.path.isfile(self._index)  # noqa: PTH113, since it never raises

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Runs that share the folder take turns to change it."""
        with changing(self.path):
            self.maps.mkdir(parents=True, exist_ok=True)
            with FileLock(self.maps / "batch.lock"):
                yield

    def listing(self) -> tuple[str | None, Listing]:
        """The model's checksum and the slides. A missing or damaged list gives neither."""
        with suppress(OvarianError), self._reading_index() as index:
            slides = by_slide(self.cohort())
            folders = {Path(index["folders"][name]).name: rows for name, rows in slides.items()}
            return str(index["checksum"]), folders
        return None, {}

    def write_listing(self, listing: Listing, model: Model) -> None:
        rows = [
            vars(row) | {"path": self._placed(row.path), "regions": self._placed(row.regions)}
            for rows in listing.values()
            for row in rows
        ]
        folders = {rows[0].slide: folder for folder, rows in listing.items()}
        identity = {"model": model.name, "checksum": model.checksum}
        # Indenting would take five times as long, and the list may have thousands of slides.
        _write(self._index, identity | {"folders": folders, "rows": rows}, indent=None)

    def result_in(self, folder: str, slide: str, checksum: str | None) -> Outcome | None:
        """The whole result of this model, failed or not, in the slide's folder of this name."""
        kept = self._kept(self.slides / folder, slide)
        return kept.result if kept and kept.result.model == checksum else None

    def is_finished(self, folder: str, checksum: str | None) -> bool:
        result = self.result_in(folder, "", checksum)
        return result is not None and result.status != "failed"

    def stamp(self) -> object:
        """It changes whenever a run writes the list of slides."""
        with suppress(OSError):
            return self._index.stat().st_mtime_ns, self._index.read_bytes()
        return False

    def cohort(self) -> Cohort:
        """The slides, with the pixel sizes and region files that they were classified with."""
        with self._reading_index() as index:
            rows = tuple(
                Row(**row | {key: self._found(row[key]) for key in ("path", "regions")})
                for row in index["rows"]
            )
        return Cohort(self.path, rows, all(r.patient not in (r.slide, r.case) for r in rows))

    def model(self) -> Model:
        with self._reading_index() as index:
            return replace(read_model(self.model_path), name=str(index["model"]))

    def results(self) -> dict[str, Outcome]:
        """Those that are finished, by slide. No slide is opened."""
        with self._reading_index() as index:
            found = (self.result_in(f, n, index["checksum"]) for n, f in index["folders"].items())
            return {each.slide: each for each in found if each}

    def folder_of(self, row: Row) -> Path:
        """The place for a slide's files, by its first row. No other slide shares it."""
        if row.slide in self.names:
            return self.slides / self.names[row.slide]
        name = row.slide
        if Path(name).name == Path(str(row.path)).name:
            name = row.path.stem
            if is_descriptor(row.path):
                name = short_name(row.path).removesuffix(row.path.suffix)
        place = str(row.path) if isinstance(row.path, Address) else os.path.normpath(row.path)
        code = key_of(place, name)[:10]
        plain = re.sub(r"[^\w-]+", "_", name).strip("_-")[:48] or "slide"
        return self.slides / f"{plain}-{code}"

    def kept(self, row: Row) -> KeptResult[Outcome] | None:
        """A slide's earlier result, if it and all its files are whole."""
        return self._kept(self.folder_of(row), row.slide)

    @contextmanager
    def drafting(self, row: Row) -> Iterator[Path]:
        """A place for a slide's new files, so that its earlier ones stay until all are written."""
        draft = draft_of(self.maps / self.folder_of(row).name)
        try:
            yield draft
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def would_change(self, row: Row, result: Outcome) -> bool:
        """Whether the slide has a finished result, of all its tissue, that differs from this."""
        with suppress(*_DAMAGE):
            earlier = self._parsed(_read(self.folder_of(row) / RESULT)["result"])
            return self._findings(earlier) not in (None, self._findings(result))
        return False

    def keep(
        self, row: Row, result: Outcome, key: str | None, files: Sequence[Path] = ()
    ) -> Outcome:
        """Make these the slide's files. Those that a user has put in its folder stay."""
        folder = self.folder_of(row)
        result = self.located(folder, result, row.slide)
        with self.locked():
            sizes = {path.name: path.stat().st_size for path in files}
            if self.would_change(row, result):
                self._set_aside(folder)
            # The table goes first: if it is open in Excel, nothing has been removed yet.
            remove(folder / self.table, folder / RESULT, *self._ours(folder))
            folder.mkdir(parents=True, exist_ok=True)
            for path in files:
                path.replace(folder / path.name)
            _write(folder / RESULT, {"key": key, "files": sizes, "result": result.to_json()})
        return result

    def _ours(self, folder: Path) -> Iterator[Path]:
        return (path for path in folder.glob("*") if self.ours.fullmatch(path.name))

    def _kept(self, folder: Path, slide: str) -> KeptResult[Outcome] | None:
        with suppress(*_DAMAGE):
            record = _read(folder / RESULT)
            sizes = record["files"]
            # This is done for each file of each slide, and pathlib would take most of the time.
            if all(os.path.getsize(f"{folder}/{name}") == sizes[name] for name in sizes):  # noqa: PTH202
                result = self.located(folder, self._parsed(record["result"]), slide)
                return KeptResult(result, record["key"])
        return None

    def _set_aside(self, folder: Path) -> None:
        time = f"{datetime.now().astimezone():%Y-%m-%d_%H%M%S.%f}"
        for path in *self._ours(folder), folder / RESULT:
            with writing(self.path / "replaced" / time / folder.name / path.name) as draft:
                shutil.copyfile(path, draft)

    def _placed(self, path: Location | None) -> list[str] | None:
        """The absolute and the relative path, so that the slides or the results can move."""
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
        if os.path.exists(address):  # noqa: PTH110
            return address
        near = Path(os.path.normpath(self.path.absolute() / place[1]))
        return near if os.path.exists(near) else address  # noqa: PTH110

    @contextmanager
    def _reading_index(self) -> Iterator[dict[str, Any]]:
        try:
            yield _read(self._index)
        except _DAMAGE as error:
            raise OvarianError(
                f"{self._index} is damaged or of another version; {self.command} into "
                f"{self.path} again."
            ) from error


def by_slide(rows: Iterable[Row]) -> dict[str, list[Row]]:
    return dict(groupby(lambda row: row.slide, rows))


def _write(path: Path, content: dict[str, Any], indent: int | None = 1) -> None:
    with writing(path) as draft:
        draft.write_text(json.dumps({"version": VERSION} | content, indent=indent))


def _read(path: Path) -> dict[str, Any]:
    content: dict[str, Any] = json.loads(path.read_bytes())
    if content["version"] != VERSION:
        raise ValueError(content["version"])
    return content
