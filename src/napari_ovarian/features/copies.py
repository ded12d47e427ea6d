"""The former names of `augmentation`, until their users have moved."""

from napari_ovarian.features.augmentation import Augmentation


class Copies(Augmentation):
    taught, of, drifts = Augmentation.training_versions, Augmentation.apply, Augmentation.shifts

    def __new__(cls, restained: int = 0, worn: bool = False, of_parts: bool = False) -> "Copies":
        return super().__new__(cls, restained, worn, of_parts)


NO_COPIES = Copies()
