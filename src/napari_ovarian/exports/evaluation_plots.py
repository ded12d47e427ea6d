"""The pictures of the evaluation page, each as a data URL."""

import io
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from PIL import Image
from toolz import groupby, unique

from napari_ovarian.evaluation.figures import Predictions
from napari_ovarian.evaluation.results import Evaluation, EvaluationEntry
from napari_ovarian.exports.colours import class_colours
from napari_ovarian.exports.pages import data_url, embedded
from napari_ovarian.training.extraction import read_patches

MOST_ERRORS = 8
_SIDE = 192  # pixels of an error's picture, at most


class PicturedError(NamedTuple):
    picture: str
    row: int
    truth: str
    taken_for: str
    probability: float


def roc_curves(predictions: Predictions, mark: str) -> str:
    from sklearn.metrics import auc, roc_curve

    figure, axes = _plot(4.2, mark)
    axes.plot([0, 1], [0, 1], ":", color="grey")
    lines, names = [], []
    for k, colour in enumerate(class_colours(predictions.classes)):
        positive = predictions.truth == k
        if positive.any() and not positive.all():
            false, true, _ = roc_curve(positive, predictions.probabilities[:, k])
            lines += axes.plot(false, true, color=colour)
            names.append(f"{predictions.classes[k]} {auc(false, true):.2f}")
    axes.set(xlabel="1 − specificity", ylabel="Sensitivity", aspect="equal")
    _legend(axes, lines, names)
    return _drawn(figure)


def sweep_curves(evaluation: Evaluation, swept: str, other: str, label: str) -> str | None:
    """Balanced accuracy against the size `swept`, with a line for each recipe and `other` size."""
    scored = (entry for entry in evaluation if getattr(entry, swept) and entry.score.interval)
    series = groupby(lambda entry: (entry.recipe, getattr(entry, other)), scored)
    series = {key: s for key, s in series.items() if len({getattr(e, swept) for e in s}) > 1}
    if not series:
        return None
    flawed = any(entry.optimistic for entries in series.values() for entry in entries)
    figure, axes = _plot(5.6, "hollow points are optimistic" if flawed else "")
    lines, names, ticks, recipes = [], [], set(), [recipe for recipe, _ in series]
    for (recipe, size), entries in series.items():
        x = [getattr(entry, swept) for entry in entries]
        values, intervals = zip(*(entry.score for entry in entries), strict=True)
        lines += axes.plot(x, values)
        colour = lines[-1].get_color()
        faces = ["white" if entry.optimistic else colour for entry in entries]
        axes.scatter(x, values, facecolors=faces, edgecolors=colour, zorder=3)
        axes.fill_between(x, *np.transpose(intervals), color=colour, alpha=0.1, linewidth=0)
        names.append(f"{recipe}, {size}" if recipes.count(recipe) > 1 else recipe)
        ticks.update(x)
    axes.set(xscale="log", xlabel=label, ylabel=f"Balanced accuracy per {evaluation.unit}")
    axes.set_xticks(sorted(ticks), map(str, sorted(ticks)))
    axes.minorticks_off()
    _legend(axes, lines, names)
    return _drawn(figure)


def filter_sheets(entry: EvaluationEntry) -> list[str]:
    """A sheet for each layer of the first fold's encoder."""
    sheets = []
    for layer in entry.trials[0][0].filters:
        across = min(len(layer), 16)
        padded = np.pad(
            layer, [(0, -len(layer) % across), (0, 1), (0, 1), (0, 0)], constant_values=1
        )
        side = padded.shape[1]
        sheet = padded.reshape(-1, across, side, side, 3).swapaxes(1, 2)
        pixels = (255 * sheet.reshape(-1, across * side, 3).clip(0, 1)).astype(np.uint8)
        sheets.append(embedded(Image.fromarray(pixels), "png"))
    return sheets


def worst_errors(entry: EvaluationEntry) -> list[PicturedError]:
    """The most confident errors, one for each patient and pair of classes."""
    found, sample = entry.headline, entry.sample
    confidence = found.probabilities.max(axis=1)
    wrong = np.flatnonzero(found.predicted != found.truth)
    ranked = wrong[np.argsort(-confidence[wrong], kind="stable")]
    worst = unique(ranked, key=lambda i: (found.patients[i], found.truth[i], found.predicted[i]))
    errors = []
    for i in list(worst)[:MOST_ERRORS]:
        truth, taken_for = found.classes[found.truth[i]], found.classes[found.predicted[i]]
        if sample.task == "diagnosis":  # the patch that misled most
            slide = entry.slides[i]
            misleading = slide.patches.probabilities[:, sample.classes.index(taken_for)]
            at = slide.places[misleading.argmax()]
        else:
            at = entry.index[i]
        views = read_patches(sample.take(np.array([at])), [0] * len(sample.geometry.views))
        picture = Image.fromarray(views[0][0])
        picture.thumbnail((_SIDE, _SIDE))
        row = sample.sources[sample.source[at]].row.number
        errors.append(PicturedError(embedded(picture), row, truth, taken_for, confidence[i]))
    return errors


def _plot(width: float, mark: str) -> tuple[Figure, Axes]:
    """The warning is in the picture, so that it goes wherever the picture is copied."""
    figure = Figure((width, 4.2))
    axes = figure.add_axes((0.75 / width, 0.12, 1 - 0.9 / width, 0.81))
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_title(mark, color="#8a4500", fontsize=10)
    return figure, axes


def _legend(axes: Axes, lines: Sequence[Line2D], names: Sequence[str]) -> None:
    legend = axes.legend(lines, ["name"] * len(lines), fontsize=8, frameon=False)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, parse_math=False)  # a user's "$" or leading "_" is plain text


def _drawn(figure: Figure) -> str:
    """As SVG with live text, which the browser can draw in any script."""
    buffer = io.BytesIO()
    with rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return data_url(buffer.getvalue(), "svg+xml")
