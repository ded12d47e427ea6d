"""A model with a tumour finder in a real window."""

import shapely

from napari_ovarian.slides.regions import Region

BOX = shapely.box(240, 240, 480, 480)


def test_a_region_classed_as_tumour_is_subtyped_until_that_is_undone(station, settle, nodules):
    def painted():
        settle()
        inside = station.analysis.map.grid.cells_in(BOX)
        return set(station.heatmap._painting.labels[0][inside].tolist())

    stroma = {nodules.model.classes.index("Stroma") + 1}
    station.set_model(nodules.model)
    station.open(nodules.slides["stroma"])
    station.classify_slide()
    station.set_regions([Region(BOX)])
    assert painted() == stroma
    assert station.result.headline == station.shown(0).headline == "Too little tumour"

    station.change_region(0, label="Tumor")
    assert not painted() & stroma
    assert not station.result.too_little_tumour and not station.shown(0).too_little_tumour

    station.undo()
    assert painted() == stroma and station.result.too_little_tumour
