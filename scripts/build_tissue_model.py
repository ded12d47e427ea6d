"""Rebuild the `tissue` model and its dictionary: `python -m scripts.build_tissue_model`."""

import numpy as np
from safetensors.numpy import save_file

from napari_ovarian.features.encoders.network import BUNDLED
from napari_ovarian.features.extractor import Extractor
from napari_ovarian.models.card import Card, Context, TrainingData
from napari_ovarian.models.classifiers import Perceptron
from napari_ovarian.models.geometry import Geometry
from napari_ovarian.models.model import Examples, Model
from napari_ovarian.models.novelty import NoveltyDetector
from napari_ovarian.models.recipe import load_recipe
from napari_ovarian.training.examples import EXAMPLES
from napari_ovarian.workflows.model_files import TISSUE
from scripts.tissue.augmentation import draws
from scripts.tissue.classifier import fitted_classifier
from scripts.tissue.dictionary import tuned_encoder
from scripts.tissue.patches import CLASSES, MPP, all_patches

NOTE = "trained on other organs, and checked on few ovarian slides"
CREDIT = (
    "Images and labels by Kather et al. 2016 (CC BY 4.0), Abousamra et al. 2021 (BSD 3-clause), "
    "Han et al. 2022 (CC BY 4.0) and Leavey et al. 2019 (CC BY 3.0). Slides of the Pathology Atlas "
    "by Serdar Balcı and contributors (MIT), model-labelled."
)
GEOMETRY = Geometry(patch_um=96, span=3, views=(96,), least_cells=2)
CONTEXT = Context(classes=("tumour", "benign epithelium"), reach=4)
STEPS, DRAWS = 8000, 50_000


def build(patches, steps=STEPS, count=DRAWS):
    """A model that has learnt from these patches alone, though it starts from `fine`."""
    settings = {"name": "tissue", "classifier": Perceptron(), "coarse_encoder": None}
    settings |= {"resolutions": (MPP,), "tissue_patch_px": GEOMETRY.views[0]}
    recipe = load_recipe("default").model_copy(update=settings)
    encoder = tuned_encoder(patches, steps)
    extractor = Extractor(encoder, (recipe.encoding,) * len(encoder.layers), recipe.pooling)
    rng = np.random.default_rng(1)
    # The smaller size stands for a small image, which is mirrored to fill a patch.
    sizes = rng.choice([GEOMETRY.views[0], 48], count, p=[0.75, 0.25]) + 2 * encoder.margin
    drawn = [(extractor.transform(image), label) for image, label in draws(patches, sizes, rng)]
    vectors, allowed = map(np.array, zip(*drawn, strict=True))

    usual = vectors[~allowed[:, -1]][:20_000]
    detector = NoveltyDetector().fit(usual, 1 / (usual.std(axis=0) + 0.1 * usual.std()))
    labels = np.arange(len(CLASSES), dtype=np.uint8).repeat(EXAMPLES)
    sure = allowed.sum(axis=1) == 1
    examples = np.concatenate([vectors[sure & one][:EXAMPLES] for one in allowed.T[: len(CLASSES)]])
    card = Card(
        task="tissue",
        classes=CLASSES,
        diagnoses=(),
        note=NOTE,
        credit=CREDIT,
        geometry=GEOMETRY,
        recipe=recipe,
        sharpness=1,
        novelty_limit=float(np.quantile(detector.transform(usual)[0], 0.999)),
        screens=True,
        context=CONTEXT,
        training=TrainingData(
            patients={name: len(set(patches.patients[patches.labels == name])) for name in CLASSES},
            slides=len(set(patches.identities)),
            empty_slides=0,
            patches=len(patches.labels),
            sites=len(set(patches.sources)),
            mpp_assumed=True,
        ),
        validation=None,
        calibration=None,
    )
    return Model(
        card,
        (extractor,),
        fitted_classifier(vectors, allowed),
        detector,
        Examples(labels, detector.transform(examples)[1], np.empty((len(labels), 0, 0, 3), "u1")),
        np.unique(patches.identities),
    )


if __name__ == "__main__":
    model = build(all_patches())
    model.save(TISSUE)
    # Diagnosis models use the same dictionary, so that one encoding serves them and their finder.
    save_file(model.extractors[0].encoder.learnt, BUNDLED / "tissue.safetensors")
