"""The ways in which people name a class of tumour, and the tissues beside it."""

import re

from napari_ovarian.models.subtypes import subtype_code

_TUMOUR = re.compile(r"tumou?r(al|s)?|\w*carcinomas?|cancer(ous)?|malignan(t|cy)|neoplas(m|tic)")
# As in "non-tumour", "tumour stroma" and "tumour necrosis".
_BESIDE = re.compile(
    r"no|non|not|free|absent|negative|normal|benign|adjacent|peri|bed|strom\w+|necro\w+"
    r"|lymphocytes?"
)
_TISSUE = re.compile(
    r"fat(ty)?|adipose|immune|inflamm\w+|lymphoid|blood|ha?emorrhage|vessels?|muscle|fibro(sis|us)"
    r"|cortex|follicles?|mucin|mucosa|debris|calcifications?|background|glass|other|folds?"
    r"|art[ei]facts?|ink|pen|blur(red)?"
)
# These describe a tissue without changing what it is.
_QUALIFIERS = re.compile(
    r"\b((without|excluding) .*|no (necrosis|special type)|not otherwise specified"
    r"|non (necrotic|small cell|keratini[sz]ing|mucinous))"
)
_MIXTURE = re.compile(r"\b(and|with|rich|poor)\b|[+&/]")


def is_tumour(name: str) -> bool:
    """Whether a class is tumour, such as "Tumor", "invasive carcinoma" or "HGSC"."""
    words = _words(name)
    if any(map(_BESIDE.fullmatch, words)):
        return False
    return any(map(_TUMOUR.fullmatch, words)) or subtype_in(name) is not None


def is_other_tissue(name: str) -> bool:
    """Whether a class is certainly not tumour. Some names, such as "Epithelium", are neither."""
    words = _words(name)
    mixed = any(map(_TUMOUR.fullmatch, words)) and _MIXTURE.search(name.casefold())
    if is_tumour(name) or mixed or "invasion" in words:
        return False
    return any(_BESIDE.fullmatch(word) or _TISSUE.fullmatch(word) for word in words)


def subtype_in(name: str) -> str | None:
    """The subtype that a class names, alone or as a part of a QuPath class: "Tumor: HGSC"."""
    return next(filter(None, map(subtype_code, (name, *name.split(":")))), None)


def _words(name: str) -> list[str]:
    """In QuPath, "Tumor: Negative" is tumour that a stain left negative."""
    words = re.findall(r"[^\W\d_]+", re.sub(r":\s*negative", "", name.casefold()))
    return _QUALIFIERS.sub("", " ".join(words)).split()
