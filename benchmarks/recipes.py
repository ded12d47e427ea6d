"""Every recipe's accuracy on the public sets: `python -m benchmarks.recipes`.

The default sizes suit one core. For full size, give `--share 1 --folds 5 --shrink 1`.
An interrupted run resumes; `--afresh` forgets the tables that were finished.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from benchmarks.big_slide import DATA
from napari_ovarian import evaluate, read_cohort
from napari_ovarian.cli.shared import progress_bars
from napari_ovarian.evaluation.sweeps import BASELINE, dictionary_size, with_dictionary
from napari_ovarian.features.store import key_of
from napari_ovarian.models.recipe import load_recipe, recipe_names
from napari_ovarian.storage import writing

BUILD = Path(__file__).parents[1] / "build" / "recipes"
EVERY = sorted(set(recipe_names()) - {BASELINE}, key=lambda name: (name != "default", name))
FEW = ["default", "sift-bow"]


class Table(NamedTuple):
    title: str
    folder: str
    task: str
    split: str
    recipes: list[str]
    share: float  # of the images, unless --share says otherwise


TABLES = {
    "colorectal": Table("Colorectal", "colorectal", "tissue", "patients", EVERY, 0.15),
    "low-power": Table(
        "Ovarian low power (thumbnail fields, inferred groups)",
        "ovarian-low-power",
        "diagnosis",
        "patients",
        EVERY,
        0.2,
    ),
    "tiles": Table(
        "Colorectal, by its own protocol (published accuracy on all tiles: 0.874)",
        "colorectal",
        "tissue",
        "tiles",
        FEW,
        0.2,
    ),
    "cores": Table(
        "Ovarian 40x cores (exploratory; inferred groups)",
        "ovarian-40x",
        "diagnosis",
        "each-patient",
        FEW,
        0.5,
    ),
}


def thinned(cohort, share):
    """Rows at even steps, which keeps the proportions of the classes and of their patients."""
    rows = sorted(cohort, key=lambda row: (row.label, row.patient, row.slide, row.number))
    kept = [row for i, row in enumerate(rows) if int((i + 1) * share) > int(i * share)]
    return replace(cohort, rows=tuple(kept))


def shrunk(name, factor):
    recipe = load_recipe(name)
    size = dictionary_size(recipe)
    return with_dictionary(recipe, max(size // factor, 2)) if size else recipe


def measure(table, share, folds, recipes, page):
    whole = read_cohort(DATA / table.folder / "cohort.csv", task=table.task)
    cohort, start = thinned(whole, share), time.process_time()
    with progress_bars() as progress:
        found = evaluate(
            cohort,
            page,
            recipe=recipes,
            task=table.task,
            split=table.split,
            folds=folds,
            progress=progress,
        )
    slides = table.task == "diagnosis"
    header = ["Recipe", "Dictionary", "Pixels", "Accuracy", "Balanced accuracy", "AUC", "Kappa"]
    rows = [header + ["Balanced, per patch"] * slides]
    rows.append(["---"] * len(rows[0]))
    for entry in found:
        name, views = f"`{entry.name}` {found.mark(entry)}".strip(), entry.sample.geometry.views
        figures = [*entry.headline.figures.values()]
        figures += [entry.patch.figures["balanced_accuracy"]] * slides
        rows.append([name, entry.dictionary_size or "", " + ".join(map(str, views)), *figures])
    patients, tested = len({row.patient for row in cohort}), len(found[0].headline.truth)
    return "\n".join(
        [
            f"### {table.title}\n",
            f"{len(cohort):,} of {len(whole):,} images, from {patients} patients; "
            f"{found[0].split}. Scores are per {found.unit} ({tested:,}), with 95% intervals over "
            f"patients. CPU time: {time.process_time() - start:.0f} s.\n",
            *(f"| {' | '.join(map(str, row))} |" for row in rows),
            "",
            *(f"- Optimistic ({n}): {reason}" for n, reason in enumerate(found.reasons, 1)),
            *(f"- {note}" for note in found.notes),
        ]
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--recipes", nargs="+", help="in place of each table's own")
    parser.add_argument("--share", type=float, help="of the images, in place of each table's own")
    parser.add_argument("--folds", type=int, default=3, help="of the splits by patient")
    parser.add_argument("--shrink", type=int, default=4, help="divides each dictionary's size")
    parser.add_argument("--pages", action="store_true", help=f"also write the pages, in {BUILD}")
    parser.add_argument("--afresh", action="store_true")
    options = parser.parse_args()
    for name in options.tables:
        table = TABLES[name]
        recipes = [shrunk(recipe, options.shrink) for recipe in options.recipes or table.recipes]
        sizes = options.share or table.share, options.folds if table.split == "patients" else None
        key = key_of(sizes, options.pages, [recipe.model_dump_json() for recipe in recipes])
        finished = BUILD / f"{name}-{key[:12]}.md"
        if options.afresh or not finished.exists():
            text = measure(table, *sizes, recipes, BUILD / name if options.pages else None)
            with writing(finished) as draft:
                draft.write_text(text.strip(), "utf-8")
        print(finished.read_text("utf-8"), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
