import numpy as np

from napari_ovarian.diagnosis.blocks import square_blocks, tight_parts
from napari_ovarian.models.geometry import Geometry

GEOMETRY = Geometry(patch_um=72, span=3, views=(72,))


def boxed(parts):
    return sum((np.ptp(part, axis=0) + 1).prod() for part in parts)


def test_every_cell_is_in_exactly_one_part():
    rng = np.random.default_rng(0)
    for share in 0.002, 0.05, 0.5, 1:
        cells = np.argwhere(rng.random((90, 70)) < share)
        parts = [p for block in square_blocks(cells, 40) for p in tight_parts(block, GEOMETRY)]
        assert sorted(np.concatenate(parts).tolist()) == cells.tolist()


def test_a_full_block_stays_whole_and_a_thin_core_leaves_its_glass_out():
    assert len(tight_parts(np.argwhere(np.ones((40, 40))), GEOMETRY)) == 1
    core = np.argwhere(np.abs(np.subtract(*np.indices((40, 40)))) < 4)
    assert boxed(tight_parts(core, GEOMETRY)) < 0.5 * boxed([core])
