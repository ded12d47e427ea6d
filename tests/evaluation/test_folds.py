from types import SimpleNamespace

import numpy as np
import pytest

from napari_ovarian import OvarianError
from napari_ovarian.evaluation.folds import choose_split, shares_patients
from napari_ovarian.slides.identity.likeness import UNKNOWN

PATIENTS = np.arange(60) // 3
LABELS = PATIENTS % 2
SITES = np.arange(60) // 20  # which divides two of the patients
SOURCES = [
    SimpleNamespace(
        row=SimpleNamespace(label=f"c{label}", patient=f"p{patient}", site=f"s{site}"),
        facts=SimpleNamespace(fingerprint=str(image), likeness=UNKNOWN),
    )
    for image, (label, patient, site) in enumerate(zip(LABELS, PATIENTS, SITES, strict=True))
]


def divide(name, folds=None, repeats=None, seed=0, sizes=(), sources=SOURCES):
    return choose_split(name, folds, repeats, seed, sizes).folds(sources)


@pytest.mark.parametrize(
    ("name", "count", "shared"),
    [
        ("patients", 5, False),
        ("each-patient", 20, False),
        ("each-site", 3, False),
        ("tiles", 10, True),
    ],
)
def test_every_row_is_tested_once(name, count, shared):
    folds = divide(name)
    assert len(folds) == count
    assert (sum(fold.test for fold in folds) == 1).all()
    assert not any((fold.train & fold.test).any() for fold in folds)
    assert shares_patients(SOURCES, folds) == shared


def test_a_site_is_never_on_both_sides():
    for fold in divide("each-site"):
        assert not set(SITES[fold.train]) & set(SITES[fold.test])


def test_halves_are_three_different_even_splits_of_each_class():
    folds = divide("halves")
    assert len({fold.test.tobytes() for fold in folds}) == 3
    assert not shares_patients(SOURCES, folds)
    for fold in folds:
        assert np.bincount(LABELS[fold.train]).tolist() == [15, 15]
        assert (fold.test == ~fold.train).all()


def test_a_fixed_number_per_class_trains_and_the_rest_is_tested():
    folds = divide("per-class", sizes=[8])
    assert len(folds) == 10
    assert all(np.bincount(LABELS[fold.train]).tolist() == [8, 8] for fold in folds)
    assert all((fold.test == ~fold.train).all() for fold in folds)


def test_training_sizes_nest_and_share_their_test():
    small, large = divide("patients", sizes=[9, 3])[:2]
    assert (small.train.sum(), large.train.sum()) == (6, 18)
    assert large.train[small.train].all()
    assert (small.test == large.test).all()


def test_the_seed_decides_the_split():
    first, again, other = (divide("patients", seed=seed)[0].test for seed in (0, 0, 1))
    assert (first == again).all()
    assert (first != other).any()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"name": "random"}, "choose one of patients"),
        ({"name": "patients", "folds": 1}, "--folds cannot be 1"),
        ({"name": "patients", "repeats": 0}, "--repeats cannot be 0"),
        ({"name": "patients", "seed": -1}, "--seed cannot be -1"),
        ({"name": "halves", "folds": 4}, "its own folds"),
        ({"name": "each-patient", "repeats": 2}, "the same every time"),
        ({"name": "per-class", "sizes": [30]}, "none to test"),
        ({"name": "each-site", "sources": SOURCES[:20]}, "at least two sites"),
        ({"name": "each-patient", "sources": SOURCES[:6]}, "fewer than two patients"),
    ],
)
def test_an_impossible_split_is_explained(settings, cause):
    with pytest.raises(OvarianError, match=cause):
        divide(**settings)
