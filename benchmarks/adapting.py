"""How much `adapt` wins back: `python -m benchmarks.adapting [ovarian] [sources]`.

Every figure is of patients whom neither the original model nor the adapting has seen.
"""

import sys

import numpy as np
from PIL import Image

from benchmarks.big_slide import ROOT
from benchmarks.changes import jpeg
from benchmarks.studies import DEFAULT, OVARIAN, table
from napari_ovarian.diagnosis.aggregation import Patches
from napari_ovarian.diagnosis.verdict import judge
from napari_ovarian.parallel import silent
from napari_ovarian.training import scores
from napari_ovarian.training.adapting import adapt_model
from napari_ovarian.training.extraction import extract
from napari_ovarian.training.fitting import fit_model
from napari_ovarian.training.patches.sampling import Sampler
from napari_ovarian.training.patches.source_image import labelled_sources
from napari_ovarian.training.splits import patient_folds
from scripts.tissue.patches import JUDGED, SIDE, cached

SLIDES = 30
PATCHES = {"colorectal": 40, "breast": 5, "lung": 4}  # of each patient and class, at most
# The `tissue` dictionary has learnt from all three sources, and `fine` from none of their labels.
UNTUNED = DEFAULT.model_copy(
    update={"encoder": DEFAULT.encoder.model_copy(update={"dictionary": "fine"})}
)


def dark_and_blue(image, rng):
    """Gamma 1.6, the hue turned 25° towards blue, and JPEG. No mix of densities undoes it."""
    hue, *rest = image.point(lambda v: round(255 * (v / 255) ** 1.6)).convert("HSV").split()
    return jpeg(
        Image.merge("HSV", [hue.point(lambda h: (h - 18) % 256), *rest]).convert("RGB"), rng
    )


def faded_haematoxylin(image, rng):
    """Half the haematoxylin and 1.4 times the eosin, each varying by 10% from image to image."""
    from skimage.color import rgb_from_hed

    densities = -np.log(np.maximum(np.asarray(image), 1) / 255) @ np.linalg.inv(rgb_from_hed)
    densities *= np.array([0.5, 1.4, 1]) * rng.normal(1, 0.1, 3)
    return Image.fromarray((255 * np.exp(-densities @ rgb_from_hed)).clip(0, 255).astype("u1"))


def predicted(model, sample):
    vectors = extract(sample.read_with(model.card.geometry), model.extractors)[:, 0]
    return Patches(*model.predict(vectors)[:2], sample.areas)


def adapted_to(parent, sample):
    return adapt_model(parent, [sample.sources[index] for index in np.unique(sample.source)])[0]


def first_slides(sample, among, group):
    """The patches of random patients, who have at most 30 of this kind of group."""
    patients, groups, chosen = sample.groups("patient"), sample.groups(group), np.zeros_like(among)
    for patient in np.random.default_rng(0).permutation(np.unique(patients[among])):
        if len(set(groups[more := chosen | (patients == patient)])) <= SLIDES:
            chosen = more
    return chosen


def won_back(truth, choices, patients):
    """The balanced accuracy at home, away and adapted, and the share of the loss won back."""

    def balanced(times, chosen):
        return scores.balanced_accuracy(scores.confusion(truth, chosen, truth.max() + 1, times))

    def figure(measure):
        low, high = scores.interval(measure, patients)
        return f"{measure(np.ones(len(truth))):.2f} ({low:.2f} to {high:.2f})"

    def share(times):
        home, away, adapted = (balanced(times, chosen) for chosen in choices)
        return (adapted - away) / ((home - away) or np.nan)

    return *(figure(lambda times, c=c: balanced(times, c)) for c in choices), figure(share)


def ovarian():
    """Each half of the patients trains a model, and the other half is restained."""
    sample, rows = OVARIAN.sample, []
    halves = patient_folds(sample.labels, sample.groups("patient"), 2, 0)
    parents = [fit_model(sample.take(~local), DEFAULT) for local in halves]
    for change in dark_and_blue, faded_haematoxylin:
        restained, slides = OVARIAN.changed(sample, change), []
        for parent, local in zip(parents, halves, strict=True):
            few = first_slides(sample, local, "slide")
            model, test = adapted_to(parent, restained.take(few)), sample.take(local & ~few)
            away = restained.take(local & ~few)
            found = [
                (m, predicted(m, s)) for m, s in ((parent, test), (parent, away), (model, away))
            ]
            print(change.__name__, model.card.parent.redone, flush=True)
            for index, truth in test.by_slide():
                own = [(one.card, patches.take(index)) for one, patches in found]
                choices = [(p.areas @ np.log(p.probabilities)).argmax() for _, p in own]
                unfamiliar = [judge(p, card).status == "unfamiliar" for card, p in own]
                slides.append((truth, test.groups("patient")[index[0]], *choices, *unfamiliar))
        truth, patients, *columns = np.transpose(slides)
        unfamiliar = ", ".join(str(flags.sum()) for flags in columns[3:]) + f" of {len(truth)}"
        rows.append((change.__name__, *won_back(truth, columns[:3], patients), unfamiliar))
    table(("Stain", "Original", "Restained", "Adapted", "Won back", "Unfamiliar in each"), rows)


def tumour_and_stroma(source):
    """One patch to a file, as a laboratory's cohort for a tissue model."""
    patches, folder, edge = (
        cached(source),
        ROOT / "build" / "adapting" / source,
        (SIDE - JUDGED) // 2,
    )
    labels, lines = np.char.replace(patches.labels, " or lymphocytes", ""), ["path,label,patient"]
    folder.mkdir(parents=True, exist_ok=True)
    for patient in np.unique(patches.patients):
        for label in "tumour", "stroma":
            own = np.flatnonzero((patches.patients == patient) & (labels == label))
            for index in np.random.default_rng(0).permutation(own)[: PATCHES[source]]:
                if not (path := folder / f"{index}.png").exists():
                    Image.fromarray(patches.images[index, edge:-edge, edge:-edge]).save(path)
                lines.append(f"{path.name},{label},{patient}")
    (folder / "cohort.csv").write_text("\n".join(lines))
    return Sampler(
        labelled_sources(folder / "cohort.csv", "tissue", 1, silent), "tissue", UNTUNED
    ).draw()


def sources():
    """A model of one source is adapted to another, and compared with one that was trained there."""
    samples, rows = {source: tumour_and_stroma(source) for source in PATCHES}, []
    parents = {source: fit_model(sample, UNTUNED) for source, sample in samples.items()}
    for target, sample in samples.items():
        test, local = patient_folds(sample.labels, sample.groups("patient"), 2, 0)
        home, tested = fit_model(sample.take(local), UNTUNED), sample.take(test)
        few = sample.take(first_slides(sample, local, "patient"))
        for source in sorted(parents.keys() - {target}):
            models = home, parents[source], adapted_to(parents[source], few)
            choices = [predicted(model, tested).probabilities.argmax(axis=1) for model in models]
            figures = won_back(tested.labels, choices, tested.groups("patient"))
            rows.append(
                (f"{source} to {target}", *figures, ", ".join(models[2].card.parent.redone))
            )
    table(("Sources", "Trained there", "As it came", "Adapted", "Won back", "Redone"), rows)


if __name__ == "__main__":
    for part in ovarian, sources:
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
