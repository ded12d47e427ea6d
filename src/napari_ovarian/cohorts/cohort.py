"""A cohort: the slides to train on, score or classify, and what is known of each."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import Self

from napari_ovarian.cohorts.checks import RowFacts, check_rows
from napari_ovarian.cohorts.clutter import is_never_slide
from napari_ovarian.cohorts.rows import Labels, Problem, Row, disagreements, refuse
from napari_ovarian.cohorts.sources import from_ocean, is_one_slide, locate, read_folder, table_in
from napari_ovarian.cohorts.tables.file import SUFFIXES, Table, read_table
from napari_ovarian.cohorts.tables.records import Record, is_withheld, tidy
from napari_ovarian.cohorts.tables.unused_columns import (
    marked_for_exclusion,
    pooled_patients,
    split_patients,
)
from napari_ovarian.errors import OvarianError
from napari_ovarian.parallel import Progress, silent
from napari_ovarian.slides.location import Address, Location, location
from napari_ovarian.slides.opening import is_slide
from napari_ovarian.slides.pixel_size import ALLOWED, given
from napari_ovarian.text import listed

MOST_NAMED = 20  # stains in a message
AMBIGUOUS_ADDRESSES = (
    "Two addresses differ only after the '?', which is not recorded because it may hold a token; "
    "keep one of them."
)


@dataclass(frozen=True)
class Cohort:
    source: Path
    rows: tuple[Row, ...]
    names_patients: bool  # if not, a split by patient is only a split by case or slide
    notes: tuple[str, ...] = ()  # for the user, on how the table was read
    training_problems: tuple[Problem, ...] = ()  # these do not stop classifying or viewing

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def with_mpp(self, mpp: float | None) -> Self:
        """With this pixel size for its one slide or, if it has several, for those without one."""
        if mpp is not None:
            given(self.source, mpp, "")  # refuses an impossible value once, not on every row
        several = len({row.slide for row in self}) > 1
        return replace(self, rows=tuple(row.with_mpp(mpp, several) for row in self))

    def without_other_stains(self) -> Self:
        """For training and scoring, which use only H&E."""
        if not (left_out := {row.number: row.stain for row in self if row.is_other_stain}):
            return self
        stains = listed(map(repr, list(dict.fromkeys(left_out.values()))[:MOST_NAMED]))
        if len(left_out) == len(self):
            raise OvarianError(
                f"The stain column of {self.source} names no H&E slide, only such stains as "
                f"{stains}; write H&E for those slides, or remove the column."
            )
        note = f"Rows left out because the stain is not H&E ({stains}): {len(left_out):,}."
        problems = [p for p in self.training_problems if not left_out.keys() >= set(p.rows)]
        return replace(
            self,
            rows=tuple(row for row in self if row.number not in left_out),
            notes=(*self.notes, note),
            training_problems=tuple(problems),
        )


def is_cohort(path: str | Location) -> bool:
    """Whether a path is a table or a folder of slides, rather than one slide."""
    path = location(path)
    if isinstance(path, Address):
        return False
    return not is_one_slide(path) if path.is_dir() else path.suffix.lower() in SUFFIXES


def read_cohort(
    path: str | Path, *, mpp: float | None = None, task: str = "diagnosis", labelled: bool = False
) -> Cohort:
    """Read a table (CSV, TSV or xlsx) or a folder with one subfolder per label.

    `mpp` is the microns per pixel of the slides that state none. For the task "diagnosis", the
    spellings of the subtypes become their codes. With `labelled`, each row needs a label or a
    regions file, and rows of other stains than H&E are left out. One
    OvarianError lists all the problems, by row.
    """
    source = location(path).absolute()
    if isinstance(source, Address):
        raise OvarianError(f"{source} is an address; give a table or a folder of slides.")
    if not is_cohort(source) and (source.is_dir() or is_slide(source)):
        raise OvarianError(f"{source} is one slide; give a table or a folder of slides.")
    if source.is_dir():
        source = table_in(source) or source
    folder = source if source.is_dir() else source.parent
    table = Table(read_folder(source)) if source.is_dir() else read_table(source)
    written = {
        number: from_ocean(record, source)
        for number, record in table.records.items()
        if not is_never_slide(PureWindowsPath(record.get("path", "")))
    }
    notes = table.notes
    if count := len(table.records) - len(written):
        notes.append(f"Rows left out as heatmaps, lock files or deleted files: {count:,}.")
    if not written:
        raise OvarianError(f"{source} holds no slides; add some, or choose another cohort.")

    records, problems = tidy(written)
    rows = _rows(records, folder, Labels(task), problems)
    problems += table.problems + _shared_by_patients(rows, records) + _ambiguous_addresses(rows)
    problems += pooled_patients(rows, table.unused)
    cohort = Cohort(
        source,
        rows,
        names_patients=all("patient" in record for record in records.values()),
        notes=tuple(notes),
        training_problems=(
            *split_patients(rows, table.unused),
            *marked_for_exclusion(table.unused),
            *_withheld(rows, written),
        ),
    ).with_mpp(mpp)
    if labelled:
        cohort = cohort.without_other_stains()
        problems += cohort.training_problems
        if problems or not all(row.label or row.regions for row in cohort):
            problems += check_rows(cohort.rows, task, silent, count_classes=True)[1]  # all at once
    refuse(source, rows, problems)
    return cohort


def check_for_training(
    cohort: Cohort, task: str, progress: Progress = silent, *, count_classes: bool = True
) -> list[RowFacts]:
    """Open every slide and regions file, and give the facts of each row or all the problems.

    Scoring a finished model needs no least number of classes or patients: `count_classes=False`.
    """
    facts, problems = check_rows(cohort.rows, task, progress, count_classes)
    numbers = {row.number for row in cohort}
    problems += [problem for problem in cohort.training_problems if numbers >= set(problem.rows)]
    refuse(cohort.source, cohort.rows, problems)
    return facts


def _ambiguous_addresses(rows: Iterable[Row]) -> list[Problem]:
    """Addresses that differ only in their queries would be taken for one slide."""
    first: dict[str, Row] = {}
    return [
        Problem((earlier.number, row.number), AMBIGUOUS_ADDRESSES)
        for row in rows
        if (earlier := first.setdefault(str(row.path), row)).path != row.path
    ]


def _shared_by_patients(rows: tuple[Row, ...], records: dict[int, Record]) -> list[Problem]:
    return [
        Problem(
            numbers,
            f"{group.title()} {key!r} is listed under the patients {values}; correct the "
            f"patient, or give each {group} a name of its own.",
        )
        for group in ("slide", "case")
        for key, numbers, values in disagreements(
            rows, (records[row.number].get(group) for row in rows), "patient"
        )
    ]


def _withheld(rows: Iterable[Row], written: dict[int, Record]) -> list[Problem]:
    """A row with regions needs no label, so it would be learnt from despite a note in its place."""
    return [
        Problem((row.number,), f"{label!r} is not a label; give one, or leave the row out.")
        for row in rows
        if row.regions and is_withheld(label := written[row.number].get("label", ""))
    ]


def _rows(
    records: dict[int, Record], folder: Path, labels: Labels, problems: list[Problem]
) -> tuple[Row, ...]:
    paths, regions = (
        locate([record[column] for record in records.values() if column in record], folder)
        for column in ("path", "regions")
    )
    rows = []
    for number, record in records.items():
        if "path" not in record:
            problems.append(Problem((number,), "The path is empty; fill it in or delete the row."))
            continue
        try:
            stated = _microns(record["mpp"]) if "mpp" in record else None
        except ValueError:
            sentence = (
                f"The mpp {record['mpp']!r} is not a pixel size; give it in µm, such as 0.25."
            )
            problems.append(Problem((number,), sentence))
            stated = 1.0  # lets the row's other checks go on; the cohort is refused anyway
        outlines = regions.get(record.get("regions", ""))
        if isinstance(outlines, Address):
            sentence = "Regions cannot be read from an address; download the file and name it."
            problems.append(Problem((number,), sentence))
            outlines = None
        assumed = stated is None and "assumed_mpp" in record
        slide = record.get("slide") or str(paths[record["path"]])
        rows.append(
            Row(
                number=number,
                path=paths[record["path"]],
                label=labels(record["label"]) if "label" in record else None,
                patient=record.get("patient") or record.get("case") or slide,
                case=record.get("case"),
                block=record.get("block"),
                site=record.get("site"),
                slide=slide,
                mpp=float(record["assumed_mpp"]) if assumed else stated,
                mpp_assumed=assumed,
                regions=outlines,
                stain=record.get("stain"),
            )
        )
    return tuple(rows)


def _microns(text: str) -> float:
    """No pixel is a thousand microns wide, so a comma can only be a decimal one."""
    text = unicodedata.normalize("NFKC", text).replace(",", ".")
    value = float(re.sub(r"[μu]m(/px|/pixel)?$", "", text))
    if not ALLOWED[0] <= value <= ALLOWED[1]:
        raise ValueError(text)
    return value
