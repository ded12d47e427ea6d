"""One reader's current diagnosis, stains and regions for one case, from the records."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from napari_ovarian.reading.cell_records import AssessedArea, CorrectedNucleus
from napari_ovarian.reading.records import (
    Drawn,
    EarlyLook,
    Erased,
    Fact,
    Inputs,
    JournalEntry,
    Marked,
    ModelOpinion,
    Name,
    Note,
    Read,
    ReportComment,
    ReportItem,
    Stain,
)
from napari_ovarian.slides.marks import Mark
from napari_ovarian.slides.regions import Region

Kind = TypeVar("Kind", bound=Fact)
Item = TypeVar("Item", Region, Mark)


@dataclass(frozen=True)
class History:
    entries: tuple[JournalEntry, ...] = ()
    aliases: Mapping[str, list[str]] = field(default_factory=dict, compare=False)  # the case's
    inputs: Sequence[Inputs] = ()  # as they are now, once the case is open

    def of(self, kind: type[Kind]) -> Iterator[tuple[JournalEntry, Kind]]:
        return ((entry, entry.fact) for entry in self.entries if isinstance(entry.fact, kind))

    @property
    def reader(self) -> str:
        return self.entries[0].reader if self.entries else ""

    @property
    def first(self) -> Read | None:
        """The answers are shown once it is recorded, so no later read can replace it."""
        return next((read for _, read in self.of(Read)), None)

    @property
    def signed(self) -> Read | None:
        return next((read for _, read in reversed([*self.of(Read)]) if read.signed), None)

    @property
    def signature(self) -> JournalEntry | None:
        """The entry of the current signed diagnosis."""
        return next((entry for entry, read in reversed([*self.of(Read)]) if read.signed), None)

    def until(self, last: JournalEntry) -> "History":
        return replace(self, entries=tuple(e for e in self.entries if e.number <= last.number))

    @property
    def as_signed(self) -> "History":
        """Without what was recorded after the signature, if there is one."""
        return self.until(self.signature) if self.signature else self

    @property
    def unsigned_changes(self) -> list[str]:
        """What differs from what was signed, and so awaits an amendment."""
        signed = self.as_signed
        later = self.entries[len(signed.entries) :]
        stains, items = self.stains, self.items
        changes = [
            *(
                f"{marker} {stains.get(marker, 'withdrawn')}"
                for marker in _differing(signed.stain_records, self.stain_records)
            ),
            *(
                f"{name}: {items.get(name, 'withdrawn')}"
                for name in _differing(signed.items, items)
            ),
            *(["the comment"] if signed.comment != self.comment else []),
            *_region_changes(later),
            *sorted({f"the {m.kind}s" for _, m in _reported(signed) ^ _reported(self)}),
        ]
        if any(isinstance(entry.fact, AssessedArea | CorrectedNucleus) for entry in later):
            changes += ["the tumour content"] if any(self.of(AssessedArea)) else []
        return [*changes, *self.input_changes]

    def signed_inputs(self, slide: str) -> Inputs | None:
        """Those of the slide with this fingerprint. An earlier release's signature has none."""
        names = self.aliases.get(slide, [slide])
        return next((one for _, one in reversed([*self.of(Inputs)]) if one.slide in names), None)

    @property
    def input_changes(self) -> list[str]:
        changes = []
        for now in self.inputs if any(self.of(Inputs)) else ():
            then = self.signed_inputs(now.slide)
            changes += now.changes_since(then) if then else ["a slide added"]
        return list(dict.fromkeys(changes))

    @property
    def latest(self) -> Read | None:
        return self.signed or self.first

    @property
    def revealed(self) -> bool:
        return any(isinstance(entry.fact, Read | EarlyLook) for entry in self.entries)

    @property
    def looked_early(self) -> bool:
        steps = (entry.fact for entry in self.entries if isinstance(entry.fact, Read | EarlyLook))
        return isinstance(next(steps, None), EarlyLook)

    @property
    def status(self) -> str:
        if self.latest and self.unsigned_changes:
            return f"Signed: {self.latest.diagnosis}, with unsigned changes"
        if self.latest:
            return f"{'Signed' if self.signed else 'To sign'}: {self.latest.diagnosis}"
        return "Answers seen before reading" if self.revealed else "To read"

    @property
    def reads(self) -> list[tuple[str, JournalEntry, Read]]:
        """Each read, after a label such as "Blind read" or "Amended"."""
        found: list[tuple[str, JournalEntry, Read]] = []
        for entry, read in self.of(Read):
            if read.signed:
                words = "Amended" if any(earlier.signed for *_, earlier in found) else "Signed"
                if entry is not self.signature:
                    words += ", superseded"
            elif found or self.looked_early:
                words = "Read after seeing the answers"
            else:
                words = "Blind read"
            found.append((words, entry, read))
        return found

    @property
    def opinions(self) -> dict[str, ModelOpinion]:
        """By the model's checksum."""
        return {entry.model: opinion for entry, opinion in self.of(ModelOpinion)}

    @property
    def stain_records(self) -> dict[str, Stain]:
        """By marker. A colleague's result is here only once this reader has signed it."""
        latest = {stain.marker: stain for _, stain in self.of(Stain)}
        return {marker: stain for marker, stain in latest.items() if stain.result}

    @property
    def stains(self) -> dict[str, str]:
        return {marker: stain.result for marker, stain in self.stain_records.items()}

    @property
    def items(self) -> dict[str, str]:
        """The answers to the report's optional items."""
        latest = {item.name: item.answer for _, item in self.of(ReportItem)}
        return {name: answer for name, answer in latest.items() if answer}

    @property
    def comment(self) -> str:
        return ["", *(comment.text for _, comment in self.of(ReportComment))][-1]

    @property
    def name(self) -> str:
        return ["", *(name.text for _, name in self.of(Name))][-1]

    @property
    def notes(self) -> dict[int, str]:
        """The current notes, by number: more than one if two windows wrote at once."""
        replaced = {number for _, note in self.of(Note) for number in note.replaces}
        return {e.number: note.text for e, note in self.of(Note) if e.number not in replaced}

    def regions(self, slide: str, given: Sequence[Region] = ()) -> list[Region]:
        """Those on the slide with this fingerprint, starting from the ones that it came with."""
        names = self.aliases.get(slide, [slide])
        standing: list[Region] = []
        by_key: dict[str, Region] = {}  # A region has a key for each of its slide's fingerprints.

        def draw(region: Region, place: int | None = None) -> None:
            key = Drawn.of(slide, region).key
            if key not in by_key:
                _insert(standing, region, place)
                by_key.update({Drawn.of(name, region).key: region for name in (slide, *names)})

        for region in given:
            draw(region)
        for fact in (entry.fact for entry in self.entries):
            if isinstance(fact, Drawn) and fact.slide in names:
                draw(fact.region, fact.place)
            elif isinstance(fact, Erased) and (gone := by_key.get(fact.key)):
                standing = [region for region in standing if region is not gone]
                by_key = {key: region for key, region in by_key.items() if region is not gone}
        return standing

    def marks(self, slide: str) -> list[Mark]:
        """The rulers, arrows and bookmarks on the slide with this fingerprint."""
        names = self.aliases.get(slide, [slide])
        standing: list[Mark] = []
        for fact in (fact for _, fact in self.of(Marked) if fact.slide in names):
            standing = [mark for mark in standing if mark != fact.mark]
            if not fact.removed:
                _insert(standing, fact.mark, fact.place)
        return standing


def _insert(items: list[Item], item: Item, place: int | None) -> None:
    """A region or a mark that has no name is known by its number, which an edit must not change."""
    items.insert(len(items) if place is None else place, item)


def _differing(then: Mapping[str, object], now: Mapping[str, object]) -> list[str]:
    return [key for key in {**then, **now} if then.get(key) != now.get(key)]


def _reported(history: History) -> set[tuple[str, Mark]]:
    """The marks that the report shows, each with its slide."""
    slides = {one.slide for _, one in history.of(Marked)}
    return {(slide, mark) for slide in slides for mark in history.marks(slide) if mark.in_report}


def _region_changes(entries: Sequence[JournalEntry]) -> Iterator[str]:
    """A region that was drawn and then erased, or the reverse, is no change."""
    net: dict[str, Drawn | Erased] = {}
    for fact in (entry.fact for entry in entries if isinstance(entry.fact, Drawn | Erased)):
        if net.setdefault(fact.key, fact).kind != fact.kind:
            del net[fact.key]
    for fact in net.values():
        if isinstance(fact, Erased):
            yield "a region removed"
        else:
            yield f"region {fact.name} drawn" if fact.name else "a region drawn"


def edits(slide: str, before: Sequence[Region], after: Sequence[Region]) -> list[Fact]:
    """Only what changed is recorded, so two windows can draw on one slide."""
    gone = [Erased(key=Drawn.of(slide, old).key) for old in before if old not in after]
    return [*gone, *(Drawn.of(slide, new, place) for new, place in _added(before, after))]


def mark_edits(slide: str, before: Sequence[Mark], after: Sequence[Mark]) -> list[Fact]:
    gone = [Marked(slide=slide, mark=old, removed=True) for old in before if old not in after]
    return [*gone, *(Marked(slide=slide, mark=new, place=at) for new, at in _added(before, after))]


def _added(before: Sequence[Item], after: Sequence[Item]) -> list[tuple[Item, int | None]]:
    """With their places. Those at the end have none, so they follow what another window added."""
    kept = [item in before for item in after]
    return [
        (item, place if any(kept[place:]) else None)
        for place, item in enumerate(after)
        if not kept[place]
    ]
