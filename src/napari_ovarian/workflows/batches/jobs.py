"""Slides, paths and cohorts become jobs: one for each result."""

import os
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from toolz import groupby

from napari_ovarian.cohorts.clutter import is_clutter, is_never_slide
from napari_ovarian.cohorts.cohort import AMBIGUOUS_ADDRESSES, Cohort, is_cohort
from napari_ovarian.cohorts.rows import Row
from napari_ovarian.cohorts.sources import read_folder, table_in
from napari_ovarian.errors import OvarianError
from napari_ovarian.slides.annotations.files import read_regions
from napari_ovarian.slides.location import Address, Location, location
from napari_ovarian.slides.opening import slide_location
from napari_ovarian.slides.pixel_size import given
from napari_ovarian.slides.regions import Region
from napari_ovarian.slides.slide import Slide
from napari_ovarian.workflows.batches.batch_folder import by_slide
from napari_ovarian.workflows.batches.results_folder import ResultsFolder

Input = Slide | Cohort | str | Location
Regions = Sequence[Region] | str | Path
_Located = Slide | Cohort | Location


@dataclass(frozen=True)
class JobImage:
    """A whole slide or one of its fields of view, with the rows that list it."""

    rows: tuple[Row, ...]
    slide: Slide | None = None  # the caller's, which stays open
    drawn: Sequence[Region] = ()

    def open(self) -> AbstractContextManager[Slide]:
        return nullcontext(self.slide) if self.slide else self.rows[0].open()

    def regions(self, slide: Slide) -> tuple[list[Region], list[str]]:
        """Its regions, and any remarks about their files."""
        files = dict.fromkeys(row.regions for row in self.rows if row.regions)
        found = [read_regions(path, slide) for path in files]
        regions = [*self.drawn, *(region for one in found for region in one.regions)]
        return regions, [note for one in found for note in one.notes]


@dataclass(frozen=True)
class Job:
    images: tuple[JobImage, ...]

    @property
    def row(self) -> Row:
        """The first, which names the slide."""
        return self.images[0].rows[0]


def jobs_from(
    inputs: Iterable[Input], regions: Regions = (), mpp: float | None = None
) -> list[Job]:
    """In the order given. No slide is opened, so that a bad one fails alone and later.

    `mpp` overrides the pixel size of one slide. Of several, it is for those that have none.
    """
    if mpp is not None:
        given(Path("these slides"), mpp, "")
    opened: dict[Location, Slide] = {}
    groups: dict[str, list[Row]] = {}
    sources = _without_repeats(_without_clutter(list(map(_located, inputs))))
    several = len(sources) > 1
    for source in sources:
        if isinstance(source, Slide):
            if mpp is None or (several and source.pixel_size):
                opened[source.path.absolute()] = source
            else:
                source = source.path
        slides = by_slide(_rows(source))
        for name, rows in slides.items():
            rows = [row.with_mpp(mpp, several or len(slides) > 1) for row in rows]
            if _paths(groups.setdefault(name, rows)) != _paths(rows):
                if name == str(rows[0].path):
                    raise OvarianError(f"{name}: {AMBIGUOUS_ADDRESSES}")
                raise OvarianError(
                    f"Two cohorts each have a slide {name!r}; give one cohort at a time."
                )
    if not groups:
        raise OvarianError("There is no slide; name a slide, a table or a folder.")
    jobs = [_job(rows, opened) for rows in groups.values()]
    return [_with_regions(jobs, regions)] if regions else jobs


def is_many(source: Input) -> bool:
    with suppress(OSError):  # Opening it will say why.
        return isinstance(source, Cohort) or (not isinstance(source, Slide) and is_cohort(source))
    return False


def _located(source: Input) -> _Located:
    if isinstance(source, Slide | Cohort):
        return source
    return location(source) if is_many(source) else slide_location(source)


def _without_clutter(sources: list[_Located]) -> list[_Located]:
    """A shell's `*` also names lock files, recycle bins and the results of an earlier run."""
    reasons = [_why_no_slide(one) if isinstance(one, Path) else None for one in sources]
    if reasons and all(reasons):
        raise OvarianError(reasons[0])
    return [source for source, reason in zip(sources, reasons, strict=True) if not reason]


def _why_no_slide(path: Path) -> str | None:
    # A hidden folder is not in a shell's `*`, so it was named on purpose.
    if is_never_slide(path) or (is_clutter(path) and not path.name.startswith(".")):
        return f"{path} is a heatmap, a system file or in a recycle bin; name a slide instead."
    return _why_no_slides_in(path) if os.path.isdir(path) else None  # noqa: PTH112


def _why_no_slides_in(path: Path) -> str | None:
    # These take a fifth of a short run to load, and a single slide needs neither.
    from napari_ovarian.reading import project
    from napari_ovarian.workflows.batches.cells_folder import CellsFolder

    if ResultsFolder(path).exists() and not (table_in(path) or read_folder(path)):
        return f"{path} holds results, not slides; open it with `view`."
    if CellsFolder(path).exists() and not (table_in(path) or read_folder(path)):
        return f"{path} holds cell counts, not slides; name a slide instead."
    if path.name == project.FOLDER:
        return f"{path} holds readers' records, not slides; name the folder that it is in."
    return None


def _without_repeats(sources: list[_Located]) -> list[_Located]:
    """A shell's `*` names a MIRAX or Deep Zoom slide twice: by its file, and by its folder."""
    paths = {os.path.normpath(one.absolute()): one for one in sources if isinstance(one, Path)}
    kept = {source for path, source in paths.items() if f"{path}.mrxs" not in paths}
    return [source for source in sources if not isinstance(source, Path) or source in kept]


def _rows(source: _Located) -> list[Row]:
    if isinstance(source, Cohort):
        return list(source)
    if isinstance(source, Slide):
        square = source.pixel_size and len(set(source.pixel_size)) == 1
        return [_lone_row(source.path, source.mpp if square else None)]
    if isinstance(source, Address) or not is_many(source):
        return [_lone_row(source, None)]
    from napari_ovarian.workflows.batches.review import read_worklist

    return list(read_worklist(source))


def _lone_row(path: Location, mpp: float | None) -> Row:
    return Row(1, path.absolute(), patient=str(path), slide=str(path), mpp=mpp)


def _paths(rows: list[Row]) -> set[Location]:
    return {row.path for row in rows}


def _job(rows: list[Row], opened: dict[Location, Slide]) -> Job:
    """An image that is listed twice counts once."""
    images = groupby(lambda row: row.path, rows)
    return Job(tuple(JobImage(tuple(some), opened.get(path)) for path, some in images.items()))


def _with_regions(jobs: list[Job], regions: Regions) -> Job:
    image, *others = (image for job in jobs for image in job.images)
    if others:
        raise OvarianError(
            "Regions belong to the one image that they were drawn on; for several images, name "
            "each one's file in the `regions` column of a cohort table."
        )
    if isinstance(regions, str | Path):
        listed = [row for row in image.rows if row.regions]  # A table's own regions still count.
        rows = replace(image.rows[0], regions=Path(regions).absolute()), *listed
        return Job((replace(image, rows=rows),))
    return Job((replace(image, drawn=tuple(regions)),))
