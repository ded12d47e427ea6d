"""Bag of words: how often each of a set of typical descriptors is the nearest."""

from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from napari_ovarian.features.parts import Encoding, Shapes


class BagOfWords(Encoding):
    """A histogram over words found by k-means, which sums to 1."""

    kind: Literal["bag-of-words"] = "bag-of-words"
    size_setting: ClassVar[str] = "words"
    words: int = Field(1024, ge=2, le=8192)
    sample: int = Field(20_000, ge=100, le=1_000_000)
    rounds: int = Field(10, ge=1, le=1000)

    def fit(self, descriptors: np.ndarray, seed: int = 0) -> Self:
        from sklearn.cluster import KMeans
        from threadpoolctl import threadpool_limits

        chosen = np.random.default_rng(seed).permutation(len(descriptors))[: self.sample]
        # Blank glass gives one descriptor many times over, which k-means would start from twice.
        distinct = np.stack(list({row.tobytes(): row for row in descriptors[chosen]}.values()))
        if len(distinct) <= self.words:
            words = np.resize(distinct, (self.words, distinct.shape[1]))
        else:
            search = KMeans(
                self.words, init="random", n_init=1, max_iter=self.rounds, random_state=seed
            )
            with threadpool_limits(1, "openmp"):  # Threads would add up in a varying order.
                words = search.fit(distinct).cluster_centers_
        self.learnt.update(words=words, offsets=np.vecdot(words, words) / 2)
        return self

    def shapes(self) -> Shapes:
        return {"words": (self.words, "descriptor"), "offsets": (self.words,)}

    def statistics(self, descriptors: np.ndarray, bins: tuple[int, int]) -> np.ndarray:
        height, width, length = descriptors.shape
        nearness = descriptors.reshape(-1, length) @ self.learnt["words"].T
        nearness -= self.learnt["offsets"]
        rows, columns = np.arange(height) * bins[0] // height, np.arange(width) * bins[1] // width
        places = (rows[:, None] * bins[1] + columns).ravel() * self.words + nearness.argmax(axis=1)
        counts = np.bincount(places, minlength=bins[0] * bins[1] * self.words)
        return counts.reshape(*bins, -1).astype(np.float32)

    def normalise(self, statistics: np.ndarray) -> np.ndarray:
        return statistics / np.maximum(statistics.sum(axis=1, keepdims=True), 1)
