"""A run of `classify` into a folder that earlier runs, or others at the same time, also use."""

import os
import shutil
import uuid
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from napari_ovarian.cohorts.rows import Row
from napari_ovarian.errors import OvarianError
from napari_ovarian.exports.summary import write_summary
from napari_ovarian.models.model import Model
from napari_ovarian.storage import DRAFTS, remove
from napari_ovarian.workflows.results_folder import Listing, ResultsFolder, by_slide

_CODE = 10  # the characters that end the name of a slide's folder, and follow from its path


@contextmanager
def running(
    out: ResultsFolder, rows: Sequence[Row], model: Model, overwrite: bool
) -> Iterator[dict[str, str]]:
    """List the slides, so that even an unfinished run can be viewed, and keep other models out.

    Yields what this run leaves out of the settings of finished slides, by slide.
    """
    for path in out.summary, out.model_path:
        if os.path.lexists(path) and not out.exists():
            raise OvarianError(f"{path} would be overwritten; choose another output folder.")
    with ExitStack() as stack:
        with out.locked():
            others = _others_are_running(out)
            if out.listing()[0] != model.checksum:
                _make_way(out, others, overwrite)
            if not others:
                _remove_drafts(out)
            listing = _relist(out, rows, model, ())
            model.save(out.model_path)
            # The system releases a lock when its process dies, so a killed run blocks nothing.
            mark = out.maps / f"run-{uuid.uuid4().hex}.lock"
            stack.callback(remove, mark)
            stack.enter_context(FileLock(mark))
        yield {} if overwrite else _left_out(out, rows, listing)


def finish(
    out: ResultsFolder, rows: Sequence[Row], model: Model, classified: Collection[str]
) -> None:
    """Write the summary. The rows are listed again, since another run may have begun."""
    with out.locked():
        listing, results = _relist(out, rows, model, classified), out.results()
        done = [rows[0] for rows in listing.values() if rows[0].slide in results]
        write_summary(out.summary, done, [results[row.slide] for row in done], model)


def _others_are_running(out: ResultsFolder) -> bool:
    for mark in out.maps.glob("run-*.lock"):
        try:
            with FileLock(mark, blocking=False):
                pass
        except Timeout:
            return True
        remove(mark)
    return False


def _make_way(out: ResultsFolder, others: bool, overwrite: bool) -> None:
    """For another model than the folder's."""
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


def _remove_drafts(out: ResultsFolder) -> None:
    """Those of killed runs."""
    for path in out.maps.glob(DRAFTS):
        with suppress(OSError):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()


def _relist(
    out: ResultsFolder, rows: Sequence[Row], model: Model, classified: Collection[str]
) -> Listing:
    """These slides, after the others that are finished.

    A finished slide keeps the rows that it was classified with, until it is `classified` again.
    """
    ours = {out.folder_of(some[0]).name: some for some in by_slide(rows).values()}
    listing = {
        folder: some
        for folder, some in _follow_move(out, out.listing()[1], ours).items()
        if out.is_finished(folder, model.checksum)
    }
    for folder, some in ours.items():
        earlier = listing.pop(folder, some)
        listing[folder] = some if some[0].slide in classified else earlier
    listing = _named_apart(listing)
    out.write_listing(listing, model)
    return listing


def _follow_move(out: ResultsFolder, earlier: Listing, ours: Listing) -> Listing:
    """Slides that have moved together with their results take their folders with them."""

    def identity(folder: str, rows: list[Row]) -> tuple[str, str]:
        return folder[:-_CODE], os.path.normpath(str(rows[0].path))

    names = {
        identity(folder, rows): folder for folder, rows in ours.items() if folder not in earlier
    }
    slides, followed = out.path / "slides", {}
    for folder, rows in earlier.items():
        name = folder if folder in ours else names.get(identity(folder, rows), folder)
        if (slides / folder).exists() and not (slides / name).exists():
            (slides / folder).rename(slides / name)
        followed[name] = rows
    return followed


def _named_apart(listing: Listing) -> Listing:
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


def _left_out(out: ResultsFolder, rows: Sequence[Row], listing: Listing) -> dict[str, str]:
    found = {}
    for slide, now in by_slide(rows).items():
        earlier = listing[out.folder_of(now[0]).name]
        if any(map(_has_given_mpp, earlier)) and not any(map(_has_given_mpp, now)):
            found[slide] = "a pixel size"
        elif any(row.regions for row in earlier) and not any(row.regions for row in now):
            found[slide] = "a file of regions"
    return found


def _has_given_mpp(row: Row) -> bool:
    return row.mpp is not None and not row.mpp_assumed
