"""The cells of a cohort, once placeholders are emptied and each name has one spelling."""

import re
import unicodedata
from collections import Counter

from napari_ovarian.cohorts.rows import Problem
from napari_ovarian.cohorts.stain_names import is_h_and_e

Record = dict[str, str]  # a row's filled cells, by column

_BLANK = re.compile(r"[?\-–—.]+|n/a|#(n/a|\w+[!?]|div/0!)|unknown|not (known|available)|tb[acd]")
_NO_VALUE = ("na", "nan", "null")  # An identifier may be any of these.
_NO_LABEL = re.compile(
    r".*\?.*|(exclu(de|ded|sion)|ignored?|omit|skip|pending|awaiting|do not use)\b.*|unk|n\.?d\.?"
    r"|unsure|uncertain|undetermined|indeterminate|equivocal|unlabell?ed|missing|todo"
    r"|none|unclear|not (sure|assessed|reviewed|given)|no (label|diagnosis)|(needs|for) review"
    r"|drop|removed?|discard(ed)?|do not include|to be (determined|decided|confirmed|reviewed)"
)


def is_blank(text: str) -> bool:
    """Whether a cell says only that its value is not known."""
    return bool(_BLANK.fullmatch(text.casefold()))


def is_withheld(label: str) -> bool:
    """Whether a label is in doubt or asks for its row to be left out, as "HGSC?" or "exclude"."""
    return bool(_NO_LABEL.fullmatch(label.casefold().replace("_", " ").strip()))


def tidy(records: dict[int, Record]) -> tuple[dict[int, Record], list[Problem]]:
    """The records, each with all that is known of its slide, case and patient."""
    records = {number: _without_placeholders(record) for number, record in records.items()}
    for column in "patient", "case", "site", "stain":
        _spell_alike(list(records.values()), column)
    problems = _name_slides_apart(records)
    _share_patients(list(records.values()))
    _name_stains_apart(list(records.values()))
    return records, problems


def _without_placeholders(record: Record) -> Record:
    """Each accent also gets one spelling, except in the name of a file."""

    def is_placeholder(column: str, text: str) -> bool:
        if column in ("label", "mpp", "regions") and text.casefold() in _NO_VALUE:
            return True
        return is_blank(text) or (column == "label" and is_withheld(text))

    return {
        column: text if column in ("path", "regions") else unicodedata.normalize("NFC", text)
        for column, text in record.items()
        if not is_placeholder(column, text)
    }


def _spell_alike(records: list[Record], column: str) -> None:
    """A name in two letter cases must not be in both the training set and the test set."""
    spellings: dict[str, str] = {}
    for record in records:
        if name := record.get(column):
            record[column] = spellings.setdefault(name.casefold(), name)


def _name_slides_apart(records: dict[int, Record]) -> list[Problem]:
    """Laboratories number slides within a case or a block, so that many are called A1."""
    namesakes: dict[str, dict[int, Record]] = {}
    for number, record in records.items():
        if "slide" in record:
            namesakes.setdefault(record["slide"], {})[number] = record
    problems = []
    for slide, group in namesakes.items():
        for column in "block", "case":
            if len({record[column] for record in group.values() if column in record}) < 2:
                continue
            for number, record in group.items():
                if column in record:
                    record["slide"] = f"{record[column]} {record['slide']}"
                else:
                    sentence = f"Several {column}s have a slide {slide!r}; fill in the {column}."
                    problems.append(Problem((number,), sentence))
    return problems


def _name_stains_apart(records: list[Record]) -> None:
    """Sections of one block may share a slide's name, but are not fields of view of one slide."""
    named = [record for record in records if "slide" in record]
    stains = {(record["slide"], record.get("stain", "").casefold()) for record in named}
    counts = Counter(slide for slide, _ in stains)
    for record in named:
        if counts[record["slide"]] > 1 and is_h_and_e(record.get("stain")) is False:
            record["slide"] += f" {record['stain']}"


def _share_patients(records: list[Record]) -> None:
    """A patient who is named only on the first row of a slide or case applies to all its rows."""
    for group, shared in (("slide", "case"), ("slide", "patient"), ("case", "patient")):
        known = {record.get(group): record[shared] for record in records if shared in record}
        for record in records:
            if group in record and record[group] in known:
                record.setdefault(shared, known[record[group]])
