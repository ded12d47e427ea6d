"""An evaluation's files: a page that names no one, its figures, and a table of the slides."""

import json
from pathlib import Path

from napari_ovarian.evaluation.figures import SCORES, VERDICTS
from napari_ovarian.evaluation.results import Evaluation
from napari_ovarian.exports import evaluation_plots as plots
from napari_ovarian.exports.pages import write_page
from napari_ovarian.exports.tables import write_table
from napari_ovarian.parallel import Progress
from napari_ovarian.storage import writing

PAGE, FIGURES, SLIDES = "evaluation.html", "evaluation.jsonl", "evaluation-slides.csv"


def write_evaluation(folder: Path, evaluation: Evaluation, progress: Progress) -> None:
    with writing(folder / FIGURES) as draft:
        draft.write_text("".join(f"{json.dumps(entry.to_json())}\n" for entry in evaluation))
    write_table(folder / SLIDES, _slide_rows(evaluation))
    progress("Writing the evaluation page", 0, 1)
    write_page(
        folder / PAGE, PAGE, evaluation=evaluation, plots=plots, scores=SCORES, verdicts=VERDICTS
    )
    progress("Writing the evaluation page", 1, 1)


def _slide_rows(evaluation: Evaluation) -> list[dict[str, object]]:
    return [
        {
            "recipe": entry.name,
            "repeat": slide.repeat + 1,
            "row": slide.row.number,
            "slide": slide.row.slide,
            "label": slide.truth,
            "likeliest": slide.likeliest,
            "status": slide.verdict.status,
            "diagnosis": slide.verdict.diagnosis,
            "differential": ", ".join(slide.verdict.differential),
            "optimistic": bool(entry.optimistic),
            **{f"p_{name}": round(share, 4) for name, share in slide.probabilities.items()},
        }
        for entry in evaluation
        for slide in entry.slides
    ]
