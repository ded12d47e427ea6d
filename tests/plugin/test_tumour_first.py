"""A model with a tumour finder in a real window."""

import shapely

from napari_ovarian.slides.regions import Region
from tests.plugin.gestures import add_dock

BOX = shapely.box(240, 240, 480, 480)


def test_a_region_classed_as_tumour_is_subtyped_until_that_is_undone(
    viewer, station, settle, nodules
):
    def painted():
        settle()
        inside = station.analysis.map.grid.cells_in(BOX)
        return set(station.heatmap._painting.labels[0][inside].tolist())

    stroma = {nodules.model.classes.index("Stroma") + 1}
    tumour = add_dock(viewer, "Review").region_list.tumour
    assert tumour.isHidden()
    station.set_model(nodules.model)
    station.open(nodules.slides["stroma"])
    station.classify_slide()
    station.set_regions([Region(BOX)])
    assert painted() == stroma
    assert station.result.headline == station.shown(0).headline == "Too little tumour"

    station.set_subject(0)
    assert not tumour.isHidden()
    tumour.click()
    assert not painted() & stroma
    assert not station.result.too_little_tumour and not station.shown(0).too_little_tumour

    station.undo()
    assert painted() == stroma and station.result.too_little_tumour
    assert not tumour.isChecked()
