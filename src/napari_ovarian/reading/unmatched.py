"""Reads that belong to no case of a worklist, which would otherwise vanish without a word."""

from napari_ovarian.parallel import Progress, silent
from napari_ovarian.reading.journal import Journal
from napari_ovarian.reading.records import JournalEntry, Read


def unmatched_reads(journal: Journal, progress: Progress = silent) -> list[JournalEntry]:
    """The cases that were read are opened first, and the others only if a read is left over."""
    roster = journal.roster
    reads = {entry.number: entry for entry in journal.entries if isinstance(entry.fact, Read)}
    likely = [case for entry in reads.values() if (case := roster.named(entry.case))]
    for done, case in enumerate(dict.fromkeys([*likely, *roster.cases])):
        if not reads:
            break
        progress("Finding the slides", done, len(roster.cases))
        case.identify()
        for entry in journal.history(case).entries:
            reads.pop(entry.number, None)
    return list(reads.values())


def unmatched_remark(journal: Journal, progress: Progress = silent) -> str:
    """Empty if every read has its case. It gives no diagnosis, so a blind reader may see it."""
    if not (reads := unmatched_reads(journal, progress)):
        return ""
    count = len({(entry.case, entry.slides) for entry in reads})
    cases = "1 case that matches" if count == 1 else f"{count:,} cases that match"
    return (
        f"{journal.reader} has read {cases} no slides in this worklist, most recently on "
        f"{reads[-1].time:%Y-%m-%d}. The slides may have been altered, replaced or removed, or "
        "be listed in another table. The reads are kept, and count again when the slides are back."
    )
