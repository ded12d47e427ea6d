"""A model with a tumour finder in a real window."""

import shapely

from napari_ovarian.slides.regions import Region
from tests.plugin.gestures import add_dock

BOX = shapely.box(240, 240, 480, 480)


def test_a_region_classed_as_tumour_is_subtyped_until_that_is_undone(
    viewer, pane, state, settle, nodules
):
    def painted():
        settle()
        inside = state.analysis.map.grid.cells_in(BOX)
        return set(pane.heatmap._arrays.labels[0][inside].tolist())

    stroma = {nodules.model.classes.index("Stroma") + 1}
    tumour = add_dock(viewer, "Review").region_list.tumour
    assert tumour.isHidden()
    state.set_model(nodules.model)
    pane.open(nodules.slides["stroma"])
    state.classify_slide()
    state.set_regions([Region(BOX)])
    assert painted() == stroma
    assert state.result.headline == state.result_of(0).headline == "Too little tumour"

    state.set_subject(0)
    assert not tumour.isHidden()
    tumour.click()
    assert not painted() & stroma
    assert not state.result.too_little_tumour and not state.result_of(0).too_little_tumour

    state.undo()
    assert painted() == stroma and state.result.too_little_tumour
    assert not tumour.isChecked()
