"""A batch's run into a folder that earlier runs, or others at the same time, also use."""

import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Generic

from filelock import FileLock, Timeout

from napari_ovarian.cohorts.rows import Row
from napari_ovarian.errors import OvarianError
from napari_ovarian.models.model import Model
from napari_ovarian.storage import DRAFTS, remove
from napari_ovarian.workflows.batches.batch_folder import BatchFolder, Listing, Outcome, by_slide

_CODE = 10  # the characters that end the name of a slide's folder, and follow from its path


class Run(Generic[Outcome]):
    def __init__(self, out: BatchFolder[Outcome], rows: Sequence[Row], model: Model) -> None:
        self.out: BatchFolder[Outcome] = out
        self._model = model
        self._ours = {out.folder_of(some[0]).name: some for some in by_slide(rows).values()}
        self._classified: set[str] = set()
        self._listing: Listing = {}
        self._results: dict[tuple[str, str], Outcome | None] = {}  # of the folder's other slides

    @contextmanager
    def running(self, overwrite: bool) -> Iterator[None]:
        """List the slides, so that an unfinished run can be viewed, and keep other models out.

        The summary is written if the block ends without an error.
        """
        out = self.out
        for path in out.summary, out.model_path:
            if os.path.lexists(path) and not out.exists():
                raise OvarianError(f"{path} would be overwritten; choose another output folder.")
        with ExitStack() as stack:
            with out.locked():
                others = _others_are_running(out)
                checksum, earlier = out.listing()
                if checksum != self._model.checksum:
                    _change_model(out, others, overwrite)
                if not others:
                    _remove_drafts(out)
                self._list_slides(earlier)
                stamp = None if others else out.stamp()
                self._model.save(out.model_path)
                # The system releases a lock when its process dies, so a killed run blocks nothing.
                mark = out.maps / f"run-{uuid.uuid4().hex}.lock"
                stack.callback(remove, mark)
                stack.enter_context(FileLock(mark))
            yield
            with out.locked():
                if out.stamp() != stamp:  # Another run may have changed any slide.
                    self._results.clear()
                    self._listing = out.listing()[1]
                self._list_slides(self._listing)
                self._write_summary()

    def left_out(self) -> dict[str, str]:
        """By slide, a setting that its finished result had and that this run does not give."""
        found = {}
        for folder, now in self._ours.items():
            earlier = self._listing[folder]
            if any(map(_has_given_mpp, earlier)) and not any(map(_has_given_mpp, now)):
                found[now[0].slide] = "a pixel size"
            elif any(row.regions for row in earlier) and not any(row.regions for row in now):
                found[now[0].slide] = "a file of regions"
        return found

    def record(self, row: Row, result: Outcome) -> Outcome:
        """A failure is written here, and never takes the place of a finished result."""
        if result.status != "failed":
            self._classified.add(row.slide)
            return self.out.located(self.out.folder_of(row), result, row.slide)
        if self.out.is_finished(self.out.folder_of(row).name, result.model):
            return replace(result, remarks=["Its earlier result has been kept."])
        self.out.keep(row, result, None)
        return result

    def _result(self, folder: str, row: Row) -> Outcome | None:
        """Each of the other slides is read once, since there may be thousands."""
        key = folder, row.slide
        if folder in self._ours or key not in self._results:
            self._results[key] = self.out.result_in(folder, row.slide, self._model.checksum)
        return self._results[key]

    def _write_summary(self) -> None:
        found = ((rows[0], self._result(name, rows[0])) for name, rows in self._listing.items())
        done = [(row, result) for row, result in found if result]
        self.out.write_summary([row for row, _ in done], [each for _, each in done], self._model)

    def _list_slides(self, listed: Listing) -> None:
        """This run's slides, after the others that are finished.

        A finished slide keeps the rows that it was classified with, until it is classified again.
        """
        listing = {
            folder: rows
            for folder, rows in _follow_move(self.out, listed, self._ours).items()
            if (result := self._result(folder, rows[0])) and result.status != "failed"
        }
        for folder, rows in self._ours.items():
            earlier = listing.pop(folder, rows)
            listing[folder] = rows if rows[0].slide in self._classified else earlier
        self._listing = _with_unique_names(listing)
        self.out.write_listing(self._listing, self._model)


def _others_are_running(out: BatchFolder) -> bool:
    for mark in out.maps.glob("run-*.lock"):
        try:
            with FileLock(mark, blocking=False):
                pass
        except Timeout:
            return True
        remove(mark)
    return False


def _change_model(out: BatchFolder, others: bool, overwrite: bool) -> None:
    """Refuse a model other than the folder's, unless nothing would be lost or the user asked."""
    if others:
        raise OvarianError(
            f"A run with another model is writing to {out.path}; choose another output folder."
        )
    checksum, listing = out.listing()
    if not overwrite and any(out.is_finished(folder, checksum) for folder in listing):
        raise OvarianError(
            f"{out.path} holds the results of another model; give that model with --model "
            f"{out.model_path}, choose another output folder, or add --overwrite to replace them."
        )
    if checksum:
        remove(out.summary)


def _remove_drafts(out: BatchFolder) -> None:
    """Remove the half-written files of runs that were killed."""
    for path in out.maps.glob(DRAFTS):
        with suppress(OSError):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()


def _follow_move(out: BatchFolder, earlier: Listing, ours: Listing) -> Listing:
    """Slides that have moved together with their results take their folders with them."""

    def identity(folder: str, rows: list[Row]) -> tuple[str, str]:
        return folder[:-_CODE], os.path.normpath(str(rows[0].path))

    names = {
        identity(folder, rows): folder for folder, rows in ours.items() if folder not in earlier
    }
    slides, followed = out.slides, {}
    for folder, rows in earlier.items():
        name = folder if folder in ours else names.get(identity(folder, rows), folder)
        if name != folder and (slides / folder).exists() and not (slides / name).exists():
            (slides / folder).rename(slides / name)
        followed[name] = rows
    return followed


def _with_unique_names(listing: Listing) -> Listing:
    """Of slides that have one name, the latest keeps it, and the others get their paths."""
    latest = {rows[0].slide: folder for folder, rows in listing.items()}
    return {
        folder: rows if latest[rows[0].slide] == folder else _with_path(rows)
        for folder, rows in listing.items()
    }


def _with_path(rows: list[Row]) -> list[Row]:
    old, path = rows[0].slide, rows[0].path
    is_short_path = old != str(path) and Path(old).name == path.name
    new = str(path) if is_short_path else f"{old} ({path})"
    return [replace(r, slide=new, patient=new if r.patient == old else r.patient) for r in rows]


def _has_given_mpp(row: Row) -> bool:
    return row.mpp is not None and not row.mpp_assumed
