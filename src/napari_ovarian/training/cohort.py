"""A cohort: the slides to train on, score or classify, and what is known of each."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from napari_ovarian.errors import OvarianError
from napari_ovarian.parallel import Progress, silent
from napari_ovarian.slides.location import Address, Location, location
from napari_ovarian.slides.opening import is_slide
from napari_ovarian.slides.pixel_size import ALLOWED, given
from napari_ovarian.training.checks import RowFacts, examine
from napari_ovarian.training.rows import Labels, Problem, Row, disagreements, refuse
from napari_ovarian.training.sources import from_ocean, is_one_slide, locate, read_folder, table_in
from napari_ovarian.training.tables import SUFFIXES, Record, read_table

_NO_VALUE = ("na", "n/a", "#n/a", "nan", "null", "-")  # but an identifier may be any of these
AMBIGUOUS_ADDRESSES = (
    "Two addresses differ only after the '?', which is not recorded because it may hold a token; "
    "keep one of them."
)


@dataclass(frozen=True)
class Cohort:
    source: Path
    rows: tuple[Row, ...]
    names_patients: bool  # if not, a split by patient is only a split by case or slide

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)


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

    `mpp` is the microns per pixel of the rows that state none. For the task "diagnosis", the
    spellings of the subtypes become their codes. With `labelled`, each row needs a label or a
    regions file. One OvarianError lists all the problems, by row.
    """
    source = location(path).absolute()
    if isinstance(source, Address):
        raise OvarianError(f"{source} is an address; give a table or a folder of slides.")
    if mpp is not None:
        given(source, mpp, "")  # refuses an impossible value once, not on every row
    if not is_cohort(source) and (source.is_dir() or is_slide(source)):
        raise OvarianError(f"{source} is one slide; give a table or a folder of slides.")
    if source.is_dir():
        source = table_in(source) or source
    if source.is_dir():
        folder, records, problems = source, read_folder(source), list[Problem]()
    else:
        folder, (records, problems) = source.parent, read_table(source)
        records = {number: from_ocean(record, source) for number, record in records.items()}
    if not records:
        raise OvarianError(f"{source} holds no slides; add some, or choose another cohort.")

    records = {number: _tidied(record) for number, record in records.items()}
    for column in "patient", "site":
        _spell_alike(records.values(), column)
    _share_patients(list(records.values()))
    rows = _rows(records, folder, mpp, Labels(task), problems)
    for group in ("slide", "case"):
        keys = (records[row.number].get(group) for row in rows)
        problems += [
            Problem(
                numbers,
                f"{group.title()} {key!r} is listed under the patients {values}; correct the "
                f"patient, or give each {group} a name of its own.",
            )
            for key, numbers, values in disagreements(rows, keys, "patient")
        ]
    problems += _ambiguous_addresses(rows)
    if labelled and (problems or not all(row.label or row.regions for row in rows)):
        problems += examine(rows, task, silent, count_classes=True)[1]  # all in one round
    refuse(source, rows, problems)
    return Cohort(source, rows, all("patient" in record for record in records.values()))


def check_for_training(
    cohort: Cohort, task: str, progress: Progress = silent, *, count_classes: bool = True
) -> list[RowFacts]:
    """Open every slide and regions file, and give the facts of each row or all the problems.

    Scoring a finished model needs no least number of classes or patients: `count_classes=False`.
    """
    facts, problems = examine(cohort.rows, task, progress, count_classes)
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


def _tidied(record: Record) -> Record:
    """Without placeholders for missing values, and with one spelling of each accent."""
    return {
        column: text if column in ("path", "regions") else unicodedata.normalize("NFC", text)
        for column, text in record.items()
        if column not in ("label", "mpp", "regions") or text.casefold() not in _NO_VALUE
    }


def _spell_alike(records: Iterable[Record], column: str) -> None:
    """A name in two letter cases must not land on both sides of a split."""
    spellings: dict[str, str] = {}
    for record in records:
        if name := record.get(column):
            record[column] = spellings.setdefault(name.casefold(), name)


def _share_patients(records: list[Record]) -> None:
    """Keep a patient in one piece, though named only on a first row."""
    for group, shared in (("slide", "case"), ("slide", "patient"), ("case", "patient")):
        known = {record.get(group): record[shared] for record in records if shared in record}
        for record in records:
            if group in record and record[group] in known:
                record.setdefault(shared, known[record[group]])


def _rows(
    records: dict[int, Record],
    folder: Path,
    mpp: float | None,
    labels: Labels,
    problems: list[Problem],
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
            stated = _microns(record["mpp"]) if "mpp" in record else mpp
        except ValueError:
            sentence = f"The mpp {record['mpp']!r} is no pixel size; give microns, such as 0.25."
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
