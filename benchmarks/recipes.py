"""Every recipe's accuracy on the public sets, at full size: `python -m benchmarks.recipes`.

Each recipe's predictions are kept, so an interrupted run resumes after the last that finished.
`--finished` prints only those, and `--afresh` forgets them, as a change to the code requires.
"""

import argparse
import json
import sys
import time
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.big_slide import DATA
from benchmarks.studies import table
from napari_ovarian import read_cohort
from napari_ovarian.evaluation.comparison import compare
from napari_ovarian.evaluation.figures import Predictions
from napari_ovarian.evaluation.folds import choose_split
from napari_ovarian.evaluation.sweeps import BASELINE
from napari_ovarian.features.parts import digest
from napari_ovarian.models.recipe import load_recipe, recipe_names
from napari_ovarian.parallel import silent, threaded
from napari_ovarian.storage import writing
from napari_ovarian.training import scores
from napari_ovarian.training.patches.source_image import labelled_sources
from napari_ovarian.workflows.train import tumour_finder

BUILD = Path(__file__).parents[1] / "build" / "recipes"
FIRST = [BASELINE, "psd-spm", "dn123-fv-spm", "default"]
# The deconvolutional networks take longest, so they come last.
EVERY = FIRST + sorted(set(recipe_names()) - {*FIRST}, key=lambda name: (name[:2] == "dn", name))
FEW = [BASELINE, "default"]
# Each of the papers' conclusions, with the recipe that it ranks higher and the one ranked lower.
CONCLUSIONS = [
    ("PSD is better with the pyramid", "psd-spm", "psd"),
    ("PSD is better than SIFT", "psd-spm", "k-spm"),
    ("PSD is better than sparse codes of SIFT", "psd-spm", "sc-spm"),
    ("PSD is better than RISA", "psd", "risa"),
    ("Fisher vectors are better than words", "sift-fv-spm", "sift-bow-spm"),
    ("Sparse codes are better than SIFT", "sc-bow", "sift-bow"),
    ("The network is better than SIFT", "dn123-fv-spm", "sift-fv-spm"),
    ("A deeper layer is better", "dn3-bow", "dn1-bow"),
    ("Three layers are better than two", "dn123-fv-spm", "dn12-fv-spm"),
    ("The pyramid improves a bag of words", "sc-bow-spm", "sc-bow"),
]


class Study(NamedTuple):
    title: str
    folder: str
    task: str
    split: str
    recipes: list[str]


STUDIES = {
    "low-power": Study(
        "Ovarian slides (thumbnail fields, inferred groups)",
        "ovarian-low-power",
        "diagnosis",
        "patients",
        EVERY,
    ),
    "colorectal": Study("Colorectal tiles", "colorectal", "tissue", "patients", EVERY),
    "tiles": Study(
        "Colorectal, by its own protocol (published accuracy: 0.874)",
        "colorectal",
        "tissue",
        "tiles",
        FEW,
    ),
    "cores": Study(
        "Ovarian 40x cores (exploratory; inferred groups)",
        "ovarian-40x",
        "diagnosis",
        "each-patient",
        FEW,
    ),
}


def development_patients(cohort):
    """Every other patient of each subtype. The recipes' settings were chosen on these alone."""
    return {patient for _, patient in sorted({(row.label, row.patient) for row in cohort})[::2]}


def difference(one, other, score, digits=2):
    """Between two methods' predictions for the same items, with its paired 95% interval."""
    if not np.array_equal([one.truth, one.patients], [other.truth, other.patients]):
        return "not the same images"
    own, others = _scorer(one, score), _scorer(other, score)

    def gap(weights):
        return own(weights) - others(weights)

    values = gap(np.ones(len(one.truth))), *scores.interval(gap, one.patients)
    return "{} ({} to {})".format(*(f"{value:+z.{digits}f}" for value in values))


def _scorer(found, score):
    if score == "balanced_accuracy":
        return lambda weights: scores.balanced_accuracy(found.confusion(weights))
    curves = [
        scores.area_under_curve(found.truth == k, found.probabilities[:, k])
        for k in np.unique(found.truth)
    ]
    return lambda weights: np.nanmean([curve(weights) for curve in curves])


@cache
def cohort_of(folder, task):
    return read_cohort(DATA / folder / "cohort.csv", task=task)


@cache
def sources_of(folder, task):
    return labelled_sources(cohort_of(folder, task), task, None, silent)


def measure(study, recipe, folds):
    """What `evaluate` finds, with the patients by name."""
    sources, split = (
        sources_of(study.folder, study.task),
        choose_split(study.split, folds, 1, 0, ()),
    )
    finder = tumour_finder("tissue", study.task)
    (entry,) = compare(sources, study.task, [[recipe]], split, finder, silent, threaded)
    found, names = entry.headline, np.unique([source.row.patient for source in sources])
    if study.task == "diagnosis":
        order = np.argsort([slide.row.slide for slide in entry.slides])
    else:
        order = np.argsort(entry.sample.source[entry.index], kind="stable")
    return {
        "classes": found.classes,
        "truth": found.truth[order].tolist(),
        "probabilities": found.probabilities[order].tolist(),
        "patients": names[found.patients[order]].tolist(),
        "optimistic": entry.optimistic,
    }


def restored(path):
    """The predictions, and the reasons why they are optimistic."""
    kept = json.loads(path.read_text("utf-8"))
    arrays = (np.array(kept[name]) for name in ("truth", "probabilities", "patients"))
    return Predictions(tuple(kept["classes"]), *arrays), kept["optimistic"]


def without(found, patients):
    kept = ~np.isin(found.patients, list(patients))
    names = "truth", "probabilities", "patients"
    return replace(found, **{name: getattr(found, name)[kept] for name in names})


def show(title, results):
    """A row for each recipe, with its lead over the colour histogram."""
    baseline, _ = results[BASELINE]
    count, patients = len(baseline.truth), len(set(baseline.patients))
    print(f"\n### {title}\n\nThere are {count:,}, from {patients} patients.")
    paired = "balanced_accuracy", "auc"
    table(
        (
            "Recipe",
            "Accuracy",
            "Balanced accuracy",
            "AUC",
            "Lead in balanced accuracy",
            "Lead in AUC",
        ),
        (
            (
                f"`{name}`{', optimistic' if reasons else ''}",
                *(found.figures[score] for score in ("accuracy", *paired)),
                *(difference(found, baseline, s) if name != BASELINE else "" for s in paired),
            )
            for name, (found, reasons) in results.items()
        ),
    )
    for reason in dict.fromkeys(reason for _, reasons in results.values() for reason in reasons):
        print(f"\nOptimistic: {reason}")


def show_conclusions(tables):
    def leads(higher, lower):
        for results in tables.values():
            both = [results[name][0] for name in (higher, lower) if name in results]
            yield difference(*both, "auc") if len(both) == 2 else ""

    rows = [(text, "`{}`, `{}`".format(*pair), *leads(*pair)) for text, *pair in CONCLUSIONS]
    if rows := [row for row in rows if any(row[2:])]:
        print("\n### The papers' conclusions\n\nEach figure is the first recipe's lead in AUC.")
        table(("Conclusion", "Recipes", *(key.capitalize() for key in tables)), rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=STUDIES, default=["low-power", "colorectal"])
    parser.add_argument("--recipes", nargs="+", help="in place of each table's own")
    parser.add_argument("--folds", type=int, default=3, help="of the splits by patient")
    parser.add_argument("--finished", action="store_true")
    parser.add_argument("--afresh", action="store_true")
    options, tables = parser.parse_args(), {}
    for key in options.tables:
        study, results = STUDIES[key], tables.setdefault(key, {})
        folds = options.folds if study.split == "patients" else None
        for name in dict.fromkeys([BASELINE, *(options.recipes or study.recipes)]):
            recipe = load_recipe(name)
            settings = digest(recipe.model_dump_json(exclude_defaults=True), {})[:12]
            path = BUILD / f"{key}-{folds}-{recipe.name}-{settings}.json"
            if not options.finished and (options.afresh or not path.exists()):
                start, found = time.process_time(), measure(study, recipe, folds)
                with writing(path) as draft:
                    draft.write_text(json.dumps(found), "utf-8")
                print(f"{key}, {name}: {time.process_time() - start:.0f} s", file=sys.stderr)
            if path.exists():
                results[recipe.name] = restored(path)
        if BASELINE in results:
            show(study.title, results)
            if key == "low-power":
                chosen = development_patients(cohort_of(study.folder, study.task))
                rest = {name: (without(one, chosen), why) for name, (one, why) in results.items()}
                show("Ovarian slides, without the development patients", rest)
    show_conclusions(tables)


if __name__ == "__main__":
    main()
