"""The `stain` column."""

import pytest

from napari_ovarian.cohorts.cohort import read_cohort
from napari_ovarian.cohorts.stain_names import is_h_and_e
from napari_ovarian.errors import OvarianError
from napari_ovarian.slides.tissue.mask import find_tissue, is_immunostain
from napari_ovarian.training.patches.source_image import labelled_sources
from tests.reading.made import table


@pytest.mark.parametrize(
    ("expected", "names"),
    [
        (True, "H&E|HE|h+e|H & E|H and E|H-E|H_E|HnE|HE2|H&E level 3|Frozen H&E|HES|HPS"),
        (True, "Haematoxylin and eosin|Hematoxylin-Eosin|Hématoxyline éosine"),
        (False, "p53|WT-1|ER|HER2|HNF1β|Hep Par 1|PAS|IHC|Ki-67|CHR|CK7/p40|β-catenin|MSH6"),
        (None, "|HE4|recut|Level 2|3|NA|routine|yes"),
    ],
)
def test_what_laboratories_call_their_stains(expected, names):
    assert dict.fromkeys(names.split("|"), expected) == {
        name: is_h_and_e(name) for name in names.split("|")
    }


def test_the_tables_word_counts_before_the_colours(tmp_path, data):
    paths = [data / "atlas" / f"biopsy-{name}.svs" for name in ("he", "chromogranin")]
    rows = [f"{path},{stain}" for path in paths for stain in ("", "H&E", "p53")]
    for row, stained in zip(
        read_cohort(table(tmp_path, "path,Stain name", *rows)), (0, 0, 1, 1, 0, 1), strict=True
    ):
        with row.open() as slide:
            assert find_tissue(slide).immunostain == is_immunostain(slide) == stained
            slide.pixel_size = None
            assert is_immunostain(slide) == stained


def test_sections_that_share_a_name_are_not_fields_of_one_slide(tmp_path):
    rows = "a.svs,7,A1,", "b.svs,,A1,p53", "c.svs,,A1,P53", "d.svs,7,A2,WT1"
    cohort = read_cohort(table(tmp_path, "path,case,slide,stain", *rows))
    assert [(row.case, row.slide) for row in cohort] == [
        ("7", name) for name in ("A1", "A1 p53", "A1 p53", "A2")
    ]


def test_training_leaves_other_stains_out_unopened_and_says_so(tmp_path, phantoms):
    rows = [f"{phantoms.cohort.with_name(f'{n}.tif')},{'AB'[n % 2]},HE" for n in range(4)]
    cohort, said = table(tmp_path, "path,label,stain", *rows, "absent.svs,,p53"), []
    for given in cohort, read_cohort(cohort):
        sources = labelled_sources(given, "diagnosis", None, lambda *_: None, checked=said.append)
        assert len(sources) == 4
    assert said.count("Rows left out because the stain is not H&E ('p53'): 1.") == 2
    with pytest.raises(OvarianError, match="names no H&E slide, only such stains as 'p53'"):
        read_cohort(table(tmp_path, "path,label,stain", "a.svs,CC,p53"), labelled=True)
