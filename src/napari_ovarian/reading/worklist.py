"""A cohort as cases, with codes and an order that say nothing about them."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from toolz import concat, groupby, unique

from napari_ovarian.cohorts.rows import Row
from napari_ovarian.errors import OvarianError
from napari_ovarian.slides.deepzoom_folders import short_name
from napari_ovarian.slides.identity.aliases import add_alias, aliases_of, fingerprints_of
from napari_ovarian.slides.identity.fingerprint import is_file_fingerprint_unique
from napari_ovarian.slides.location import Address, Location
from napari_ovarian.slides.slide import Slide
from napari_ovarian.slides.tissue.mask import is_immunostain

UNNAMED_STAIN = "Immunostain or special stain"


@dataclass(eq=False)
class Case:
    code: str
    rows: tuple[Row, ...]  # its images, with the fields of view of each slide together
    fingerprints: tuple[str, ...] = ()  # of those that open, once someone has opened them
    aliases: dict[str, list[str]] = field(default_factory=dict)  # all of each slide's fingerprints
    review_folder: Path | None = None  # where aliases are noted, for every reader's computer
    repeats: tuple[Row, ...] = ()  # rows that list an image again, with another label or regions
    stains: dict[Row, str] = field(default_factory=dict)  # of the images that are not H&E

    @property
    def blind_name(self) -> str:
        return f"Case {int(self.code, 16) * 10**6 >> 64:06}"  # digits, since CC or EC would hint

    @property
    def own_name(self) -> str:
        """As its table or folder has it, which may give the answer or the patient away."""
        row = self.rows[0]
        return row.case or (short_name(row.path) if row.slide == str(row.path) else row.slide)

    @property
    def patient(self) -> str:
        return self.rows[0].patient

    @property
    def labels(self) -> list[str]:
        """An immunostain's label may be its result, so it counts only if there is no other."""
        rows = [row for row in self.rows + self.repeats if row.label]
        rows = [row for row in rows if not row.is_other_stain] or rows
        return list(dict.fromkeys(str(row.label) for row in rows))

    def region_files(self, image: Row) -> list[Path]:
        rows = (row for row in self.rows + self.repeats if _image(row) == _image(image))
        return list(dict.fromkeys(row.regions for row in rows if row.regions))

    @property
    def slides(self) -> dict[str, list[Row]]:
        """Each slide's images, usually one, under a neutral name.

        H&E comes first, so that its numbers say nothing of the immunostains during a blind read.
        """
        slides = groupby(lambda row: row.slide, self.rows).values()
        groups = sorted(slides, key=lambda rows: rows[0] in self.stains)
        return {f"Slide {number}": rows for number, rows in enumerate(groups, start=1)}

    @property
    def images(self) -> dict[Row, str]:
        """A neutral name for each row."""
        return {
            row: f"{name}, field {number}" if len(rows) > 1 else name
            for name, rows in self.slides.items()
            for number, row in enumerate(rows, start=1)
        }

    def title(self, image: Row) -> str:
        block = block_name(image)
        return f"{self.images[image]}, block {block}" if block else self.images[image]

    @property
    def blind_images(self) -> dict[Row, str]:
        """Those that a blind reader sees. With no H&E, colours alone do not hide a slide."""
        images = self.images
        h_and_e = {row: name for row, name in images.items() if row not in self.stains}
        if h_and_e or any(row.is_other_stain for row in images):
            return h_and_e
        return images

    def recognise_stains(self, slides: Mapping[Row, Slide]) -> None:
        """By the table's word, or else by the colours of most of a slide's fields of view."""
        stains: dict[Row, str] = {}
        for rows in groupby(lambda row: row.slide, self.rows).values():
            named = next((row.stain for row in rows if row.is_other_stain), None)
            opened = [slides[row] for row in rows if row in slides]
            if named or 2 * sum(map(_looks_stained, opened)) > len(opened):
                stains |= dict.fromkeys(rows, named or UNNAMED_STAIN)
        self.stains = stains

    def thumbnail(self, size: int) -> np.ndarray | None:
        """Of the first image that a blind reader sees, unless that would take a long read."""
        self.identify()
        with suppress(OvarianError), ExitStack() as stack:
            for rows in groupby(lambda row: row.slide, self.rows).values():
                if any(row.is_other_stain for row in rows):
                    continue
                slide = stack.enter_context(open_row(rows[0]))
                if slide.needs_pyramid:
                    break
                if len(rows) == len(self.rows) or not _looks_stained(slide):
                    return slide.thumbnail(size)
        return None

    def identify(self) -> tuple[str, ...]:
        if not self.fingerprints:
            self.identify_by(self.opened())
        return self.fingerprints

    def identify_by(self, slides: Iterable[Slide]) -> None:
        fingerprints: list[str] = []
        aliases: dict[str, list[str]] = {}
        for slide in slides:
            with suppress(OvarianError):
                aliases.setdefault(slide.fingerprint, []).extend(self._aliases_of(slide))
                fingerprints.append(slide.fingerprint)
        self.aliases, self.fingerprints = aliases, tuple(fingerprints)

    def opened(self) -> Iterator[Slide]:
        """Each of its images that opens, in turn."""
        for row in self.rows:
            with suppress(OvarianError), row.open() as slide:
                yield slide

    def current(self, fingerprints: Iterable[str]) -> set[str]:
        """A record's fingerprints, with today's in place of the earlier ones of these slides."""
        then = set(fingerprints)
        ours = {name for name, aliases in self.aliases.items() if then.intersection(aliases)}
        return ours | then.difference(*self.aliases.values())

    def _aliases_of(self, slide: Slide) -> list[str]:
        if not (folder := self.review_folder) or not os.path.isdir(folder):  # noqa: PTH112
            return fingerprints_of(slide)
        add_alias(slide.fingerprint, slide.file_fingerprint, folder)
        found = [*fingerprints_of(slide), *aliases_of(slide.fingerprint, folder)]
        if is_file_fingerprint_unique(slide.source):
            # Another computer's decoder may round the same file's pixels differently.
            add_alias(slide.file_fingerprint, slide.fingerprint, folder)
            found += aliases_of(slide.file_fingerprint, folder)
        return found


def cases_of(rows: Sequence[Row], folder: Path) -> list[Case]:
    """In the order of their codes, since tables and folders are often sorted by diagnosis."""
    groups = groupby(lambda row: (row.case, None) if row.case else (None, row.slide), rows)
    cases = []
    for group in groups.values():
        images = tuple(unique(concat(groupby(lambda row: row.slide, group).values()), _image))
        code = min(path_code(row.path, folder) for row in images)
        cases.append(Case(code, images, repeats=tuple(row for row in group if row not in images)))
    return sorted(cases, key=lambda case: case.code)


def block_name(row: Row) -> str:
    """Without a case or patient number that it is, or starts with, as in S27-1234-A1."""
    block = row.block or ""
    for name in filter(None, (row.case, row.patient)):
        prefix = rf"^{re.escape(name)}([\W_]+|(?<=\d)(?=[a-z])|$)"
        block = re.sub(prefix, "", block, flags=re.IGNORECASE)
    return block


def _looks_stained(slide: Slide) -> bool:
    with suppress(OvarianError):  # Analysing it will give the reason.
        return is_immunostain(slide)
    return False


def _image(row: Row) -> tuple[str, Location]:
    return row.slide, row.path


def open_row(row: Row) -> Slide:
    """With the pixel size that a reader gave for it earlier, if nothing else states one."""
    slide = row.open()
    slide.recall_pixel_size()
    return slide


def path_code(path: Location, folder: Path) -> str:
    """The same on any system, wherever the folder is."""
    if isinstance(path, Address):
        text = str(path)
    else:
        inside = path.relative_to(folder) if path.is_relative_to(folder) else path
        text = unicodedata.normalize("NFC", inside.as_posix())
    return code_of(text)


def code_of(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
