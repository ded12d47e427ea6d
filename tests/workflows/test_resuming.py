from functools import partial

import numpy as np
import pytest

from napari_ovarian import train
from napari_ovarian.training import extraction, finding, sampling
from napari_ovarian.workflows.resuming import checkpoints
from tests.nodules import RECIPE


@pytest.fixture
def kept_files(tmp_path, monkeypatch):
    monkeypatch.setenv("OVARIAN_HOME", str(tmp_path / "home"))
    return lambda: sorted(tmp_path.glob("home/unfinished/*"))


def test_only_sound_answers_to_the_same_work_are_reused(kept_files):
    asked = []

    def mapper(work, items):
        for item in items:
            asked.append(item)
            yield work(item)

    with pytest.raises(KeyboardInterrupt), checkpoints() as kept:
        list(kept.mapper(mapper)(partial(np.full, 2), [1, 2]))
        raise KeyboardInterrupt
    kept_files()[0].write_bytes(b"PK damaged")
    asked.clear()
    with checkpoints() as kept:
        answers = list(kept.mapper(mapper)(partial(np.full, 2), [1, 2, 3]))
        assert np.array_equal(answers, [[1, 1], [2, 2], [3, 3]]) and len(asked) == 2
        assert len(next(kept.mapper(mapper)(partial(np.full, 5), [1]))) == 5
    assert not kept_files()


@pytest.mark.parametrize("finds", [False, True], ids=["all tissue", "tumour first"])
def test_an_interrupted_training_resumes_to_the_same_model(
    little, nodules, kept_files, monkeypatch, finds
):
    cohort, recipe = little
    if finds:
        cohort, recipe = nodules.cohort, RECIPE
    settings = {
        "recipe": recipe,
        "tumour_model": nodules.folder / "finder.safetensors" if finds else None,
    }
    expected = train(cohort, **settings)
    assert bool(expected.finder) == finds

    def interrupt(stage, done, total):
        if stage == "Describing patches" and done > total / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(cohort, progress=interrupt, **settings)
    described, original = [], extraction.patch_vector
    monkeypatch.setattr(extraction, "patch_vector", lambda *a: described.append(1) or original(*a))
    monkeypatch.setattr(sampling, "find_tissue", None)
    monkeypatch.setattr(finding, "find_tissue", None)
    assert train(cohort, **settings).checksum == expected.checksum
    assert 0 < len(described) / recipe.copies.versions < expected.card.training.patches / 2
    assert not kept_files()
