"""Verdicts on outer folds of the ovarian low-power set: `python -m benchmarks.verdicts`.

No threshold has seen the patients that it is tested on. Draws docs/images/reliability.png.
"""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from benchmarks.big_slide import DATA, ROOT
from benchmarks.studies import COLORECTAL, DEFAULT, OVARIAN, share, table, without_subtype
from napari_ovarian import OvarianError, classify, read_cohort
from napari_ovarian.diagnosis.aggregation import Patches
from napari_ovarian.diagnosis.verdict import judge
from napari_ovarian.training.extraction import fit_extractors
from napari_ovarian.training.fitting import model_from

SKIN = DATA / "slides" / "CMU-1-Small-Region.svs"
OTHER = DATA / "slides" / "TCGA-CR-7395-01A-01-TS1.svs"


def judged(model, vectors, areas):
    probabilities, novelty, *_ = model.predict(vectors)
    return judge(Patches(probabilities, novelty, areas), model.card)


def outer_folds(sample, vectors, extractors, shuffles):
    """Verdicts (shuffles, slides), and the models of the first shuffle."""
    verdicts, models = np.empty((len(shuffles), len(OVARIAN.units[0])), object), []
    for shuffle, folds in enumerate(shuffles):
        for test in folds:
            models.append(model_from(sample.take(~test), vectors[~test], DEFAULT, extractors))
            for slide, index in enumerate(OVARIAN.units[0]):
                if test[index[0]]:
                    verdicts[shuffle, slide] = judged(
                        models[-1], vectors[index, 0], sample.areas[index]
                    )
    return verdicts, models[:5]


def columns_of(verdicts, classes, truth):
    def each(read):
        return np.vectorize(read)(verdicts, np.array(classes)[truth])

    return SimpleNamespace(
        call=each(lambda v, _: classes.index(v.diagnosis) if v.diagnosis else -1),
        holds=each(lambda v, truth: truth in (v.diagnosis, *v.differential)),
        size=each(lambda v, _: len(v.differential)),
        strange=each(lambda v, _: v.status == "unfamiliar"),
        confidence=each(lambda v, _: max(v.probabilities.values(), default=np.nan)),
        right=each(
            lambda v, truth: max(v.probabilities, key=v.probabilities.get, default="") == truth
        ),
    )


def mean(values, among=True):
    among = np.broadcast_to(among, values.shape)
    if not among.any():
        return "none"
    with np.errstate(invalid="ignore"):
        return OVARIAN.figure(lambda times: (values * among * times).sum() / (among * times).sum())


def frequency_size(truth, coverage):
    """The mean size of the best differentials that ignore the slide, at a coverage."""
    held = np.cumsum(np.sort(np.bincount(truth))[::-1]) / len(truth)
    return np.interp(coverage, np.append(0, held), np.arange(len(held) + 1))


def reliability(found):
    edges, figure = np.arange(0.3, 1.01, 0.1), Figure((4.2, 4), layout="constrained")
    bins = [(found.confidence > low) & (found.confidence <= low + 0.1) for low in edges[:-1]]
    said, right, counts = np.transpose(
        [(found.confidence[b].mean(), found.right[b].mean(), b.sum() / len(b)) for b in bins]
    )
    axes = figure.subplots()
    axes.plot([0.2, 1], [0.2, 1], ":", color="grey")
    axes.errorbar(said, right, 1.96 * np.sqrt(right * (1 - right) / counts), fmt="o-", capsize=3)
    axes.set(xlabel="Probability given to the leading subtype", ylabel="Share of slides right")
    axes.set_title("Held-out patients (thumbnail fields, inferred groups)", size=9)
    figure.savefig(ROOT / "docs" / "images" / "reliability.png", dpi=110)


def foreign_inputs():
    """Files by kind, to be passed off as 7 µm per pixel. Each is one field: the hardest case."""
    folder, rng = ROOT / "build" / "foreign", np.random.default_rng(0)
    folder.mkdir(parents=True, exist_ok=True)
    tiles, labels = COLORECTAL.images(), COLORECTAL.sample.labels

    def four_tiles():
        """A lone tile is smaller than a patch, and would simply be refused."""
        first = rng.integers(len(tiles))
        alike = (labels == labels[first]) & (COLORECTAL.patients == COLORECTAL.patients[first])
        a, b, c, d = tiles[rng.choice(np.flatnonzero(alike), 4)]
        return np.vstack([np.hstack([a, b]), np.hstack([c, d])])[:224, :224]

    def noise():
        grain = Image.fromarray(rng.integers(0, 256, (*[rng.choice([28, 56, 224])] * 2, 3), "u1"))
        return np.asarray(grain.resize((224, 224), Image.BICUBIC)) // 2 + np.uint8([110, 50, 100])

    inputs = {}
    for kind, draw, count in ("Colorectal tiles, 2 × 2", four_tiles, 200), ("Noise", noise, 30):
        inputs[kind] = [folder / f"{draw.__name__}-{i}.png" for i in range(count)]
        for path in inputs[kind]:
            Image.fromarray(draw()).save(path)
    inputs["40x ovarian fields"] = [row.path for row in read_cohort(DATA / "ovarian-40x")]
    return inputs


def turned_away(path, model, mpp):
    try:
        return classify(path, model, mpp=mpp).status in ("unfamiliar", "insufficient")
    except OvarianError:
        return True


def counted(flags):
    return f"{sum(flags)} of {len(flags)}", share(flags)


def calls_table(title, found, classes, truth, among=True):
    rows, called = [], found.call >= 0
    for k, name in [(None, "All"), *enumerate(classes)]:
        these, calls = (True, called) if k is None else (truth == k, found.call == k)
        these, calls = these & among, calls & among
        counts = f"{(found.right & calls).sum()} of {calls.sum()}"
        rows.append(
            (name, mean(called, these), mean(found.right, calls), counts, mean(found.holds, these))
        )
    header = "Slides called", "Correct calls", "In all shuffles", "Reference diagnosis included"
    table((title, *header), rows)


def untaught(sample, vectors, extractors):
    """Each subtype's slides, judged by a model of the other four."""
    rows = []
    for k, name in enumerate(sample.classes):
        rest, kept = without_subtype(sample, k)
        model = model_from(rest.take(kept), vectors[kept], DEFAULT, extractors)
        slides = (index for index, label in zip(*OVARIAN.units[:2], strict=True) if label == k)
        statuses = np.array([judged(model, vectors[i, 0], sample.areas[i]).status for i in slides])
        rows.append((name, counted(statuses == "unfamiliar")[1], *counted(statuses == "called")))
    table(("Subtype left out of training", "Unfamiliar", "Wrongly called", "Share"), rows)


def taught_as_other(sample, vectors, extractors):
    """The two rare subtypes stand for a cohort's other tumours, of which the set has none."""
    classes = "HGSC", "EC", "CC", "Other"
    places = np.array([classes.index(k) if k in classes else 3 for k in sample.classes])
    sample = replace(sample, classes=classes, diagnoses=classes, labels=places[sample.labels])
    truth = places[OVARIAN.units[1]]
    verdicts, _ = outer_folds(sample, vectors, extractors, OVARIAN.shuffles[:1])
    calls_table("LGSC and MC as Other", columns_of(verdicts, classes, truth), classes, truth)


def main():
    sample, vectors, truth = OVARIAN.sample, OVARIAN.vectors(DEFAULT), OVARIAN.units[1]
    extractors, classes = fit_extractors(sample, DEFAULT), sample.classes
    verdicts, models = outer_folds(sample, vectors, extractors, OVARIAN.shuffles)
    found = columns_of(verdicts, classes, truth)
    calls_table("All patients", found, classes, truth)
    reserved = np.isin(OVARIAN.units[2], OVARIAN.patients[OVARIAN.reserved])
    calls_table(f"The {reserved.sum()} reserved slides", found, classes, truth, reserved)
    wide = found.size > 0
    blind = frequency_size(np.broadcast_to(truth, wide.shape)[wide], found.holds[wide].mean())
    print(f"\nMean differential: {mean(found.size, wide)}; from frequencies alone: {blind:.2f}")
    print(f"Held-out slides found unfamiliar: {mean(found.strange)}")
    reliability(found)
    untaught(sample, vectors, extractors)
    taught_as_other(sample, vectors, extractors)

    rows = [
        (kind, *counted([turned_away(p, models[i % 5], 7.0) for i, p in enumerate(paths)]))
        for kind, paths in foreign_inputs().items()
    ]
    for kind, mpp in ("The skin slide", None), ("The skin slide, passed off as low power", 7.0):
        rows.append((kind, *counted([turned_away(SKIN, model, mpp) for model in models])))
    real = [(SKIN, None), (OTHER, 1.0), (DATA / "slides" / "instanseg_HE_example.tif", 0.5)]
    rows.append(
        ("Real slides under `demo`", *counted([turned_away(p, "demo", m) for p, m in real]))
    )
    table(("Foreign input", "Unfamiliar or refused", "Share"), rows)


if __name__ == "__main__":
    main()
