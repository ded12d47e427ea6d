import pytest

from napari_ovarian.cohorts.rows import Row
from napari_ovarian.cohorts.sites import confounded_with_site


@pytest.mark.parametrize(
    ("sites", "confounded"),
    [
        ({"HGSC": "aaa", "MC": "aaa"}, ()),
        ({"HGSC": "---", "MC": "---"}, ()),
        ({"HGSC": "aab", "MC": "abb"}, ()),
        ({"HGSC": "aa-", "MC": "aaa"}, ()),
        ({"HGSC": "aab", "CC": "abb", "MC": "bbb"}, ("MC",)),
        ({"HGSC": "aaa", "MC": "bbb"}, ("HGSC", "MC")),
        ({"HGSC": "---", "MC": "bbb"}, ("HGSC", "MC")),
        ({"HGSC": "ab", "CC": "ab", "MC": "ccdd"}, ("MC",)),
        ({"HGSC": "ab", "CC": "ab", "MC": "a" + 9 * "c"}, ("MC",)),
    ],
)
def test_which_diagnoses_their_site_gives_away(sites, confounded):
    """Each letter is one patient's site, and a hyphen is a blank."""
    labelled = [
        (label, Row(n, "", label, f"{n}", None, None, site.strip("-") or None, "", 1, False, None))
        for label, letters in sites.items()
        for n, site in enumerate(letters)
    ]
    assert confounded_with_site(labelled) == confounded
