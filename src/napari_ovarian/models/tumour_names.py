"""The ways in which people name a class of tumour."""

import re

from napari_ovarian.models.subtypes import subtype_code

_TUMOUR = re.compile(r"tumou?r(al|s)?|\w*carcinomas?|cancer(ous)?|malignan(t|cy)|neoplas(m|tic)")
# As in "non-tumour", "tumour stroma" and "tumour necrosis".
_BESIDE = re.compile(
    r"no|non|not|free|negative|normal|benign|adjacent|peri|bed|strom\w+|necro\w+|lymphocytes?"
)


def is_tumour(name: str) -> bool:
    """Whether a class is tumour, such as "Tumor", "invasive carcinoma" or "HGSC"."""
    words = re.findall(r"[^\W\d_]+", name.casefold())
    if any(map(_BESIDE.fullmatch, words)):
        return False
    return any(map(_TUMOUR.fullmatch, words)) or subtype_code(name) is not None
