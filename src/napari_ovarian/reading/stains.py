"""The usual four-marker panel, as advice that never reaches the model.

The table's sources are in docs/review.md; change the two together.
"""

from collections.abc import Mapping, Sequence
from itertools import combinations

from napari_ovarian.text import listed

CAVEAT = "This panel cannot exclude a metastasis."

_PLAIN = {"positive": "positive", "negative": "negative"}
_ABNORMAL = dict.fromkeys(("overexpression", "complete absence", "cytoplasmic"), "abnormal")
# What each result counts as.
_MEANINGS = {
    "WT1": _PLAIN,
    "p53": {"wild type": "wild type", **_ABNORMAL},
    "Napsin A": _PLAIN,
    "PR": _PLAIN,
}
RESULTS = {marker: (*meanings, "equivocal", "failed") for marker, meanings in _MEANINGS.items()}

# None where either result is common.
_TABLE = {
    "HGSC": ("positive", "abnormal", "negative", None),
    "LGSC": ("positive", "wild type", "negative", None),
    "EC": ("negative", "wild type", "negative", "positive"),
    "CC": ("negative", "wild type", "positive", "negative"),
    "MC": ("negative", None, "negative", "negative"),
}
USUAL = {name: dict(zip(RESULTS, row, strict=True)) for name, row in _TABLE.items()}
_OFTEN_OTHERWISE = {("EC", "PR")}  # worth staining for, but an exception is no surprise


def separating(differential: Sequence[str]) -> dict[str, str]:
    """The markers that tell some of these subtypes apart, each with what to expect."""
    names = [name for name in dict.fromkeys(differential) if name in USUAL]
    advice = {}
    for marker in RESULTS:
        usual = {name: USUAL[name][marker] for name in names}
        if any(a and b and a != b for a, b in combinations(usual.values(), 2)):
            expected = [
                f"{result} in {listed(name for name in names if usual[name] == result)}"
                for result in dict.fromkeys(filter(None, usual.values()))
            ]
            advice[marker] = f"Usually {', and '.join(expected)}."
            if either := [name for name in names if not usual[name]]:
                advice[marker] += f" In {listed(either)} it may be either."
    return advice


def unusual(diagnosis: str, results: Mapping[str, str]) -> list[str]:
    """A sentence for each result that goes against a diagnosis. Equivocal and failed never do."""
    return [
        f"The {marker} result ({results[marker]}) is unusual for {diagnosis}, which is usually "
        f"{marker} {usual}."
        for marker, usual in USUAL.get(diagnosis, {}).items()
        if usual
        and _MEANINGS[marker].get(results.get(marker, ""), usual) != usual
        and (diagnosis, marker) not in _OFTEN_OTHERWISE
    ]
