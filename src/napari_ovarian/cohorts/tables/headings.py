"""What the columns of a cohort table hold, by the headings that laboratories give them."""

import re
import unicodedata
from collections.abc import Collection

NUMBER = "(id|identifier|no|nr|num|number|code|ref|reference)"
_MICRONS = "([μu]m|microns?|micromet(er|re)s?)"
PATIENT_NUMBERS = (
    f"(patient|subject|participant|donor|person|pt|pat){NUMBER}?",
    f".*(patient|subject|participant).*{NUMBER}|(anon|pseud|deid|coded).*(patient|mrn|id)",
    "mrn|pid|urn|pseudonym|medicalrecord(no|number)?|bcrpatientbarcode",
    f"(hospital|nhs|chi|mrn){NUMBER}",
)
CASE_NUMBERS = (
    f"case{NUMBER}?",
    f"accession{NUMBER}?",
    f"(lab|laboratory|histology|pathology|surgical|acc){NUMBER}",
)
# They match headings without case, spaces or punctuation. The first pattern that matches counts.
_HEADINGS = {
    "path": (
        *("path", "filepath", "slidepath", "imagepath", "file", "filename"),
        "(slide|image|scan|wsi)file(name|path)?|fullpath|wsipath|filelocation|url",
        "image|imagename|wsi",
    ),
    "label": (
        *("label", "subtype", "histotype", "diagnosis", "class"),
        "(histologic(al)?|tumou?r)(sub)?type|(final|reference)diagnosis|dx|histology",
    ),
    "patient": ("patient", "patientid", *PATIENT_NUMBERS, "patientname"),
    "case": ("case", "caseid", *CASE_NUMBERS),
    "block": ("block", "blockid", f"(block|cassette){NUMBER}?"),
    "stain": ("stain", "stain(ing|name|type)|antibody"),
    "slide": ("slide", "slideid", f"slide({NUMBER}|name|barcode)"),
    "site": (
        "site",
        f"(site|cent(re|er)|institution)({NUMBER}|name)?|(tissue)?sourcesite",
        "(lab|laboratory|hospital|institute)(name)?",
        "(referring|source|originating|contributing)(hospital|site|cent(re|er)|lab|laboratory)",
        "(data)?source",
    ),
    "mpp": (
        "mpp",
        f"{_MICRONS}(per)?(pixel|px)|(mppx?|pixel(size|width|spacing))(in)?{_MICRONS}?(per)?(px|pixel)?",
    ),
    "regions": ("regions", "(regions?|annotations?|outlines?|roi)(file|path)|geojson"),
    "image_id": ("imageid",),
    "image_width": ("imagewidth",),
    "is_tma": ("istma",),
}
_ANATOMY = re.compile(
    r"\b(left|right|bilateral|[lr]t?|[lrb]so|ovar(y|ies|ian)|adnex\w+|(fallopian )?tub(es?|al)"
    r"|fimbri\w+|oment\w+|periton\w+|uter\w+|endometri\w+|cervi\w+|vagin\w+|pelvi\w+|abdom\w+"
    r"|(lymph )?nodes?|bowel|colon|sigmoid|rect(um|al)|appendix|mesenter\w+|diaphragm\w*|liver"
    r"|spleen|bladder|pleura\w*|lung|douglas|ascites|umbilicus|primary|metasta\w+)\b"
)
_INSTITUTION = re.compile(r"hospital|cent(re|er)|clinic|institut|universit|\blab|\bunit\b")


def plain(heading: str) -> str:
    """Without case, spaces, punctuation or a unit in brackets."""
    text = unicodedata.normalize("NFKC", heading).casefold().replace("#", "no")
    return re.sub(r"\(.*\)|\[.*\]|[\W_]", "", text)


def known_columns(header: list[str]) -> dict[str, int]:
    """Where each known column is, if this line is the header."""
    headings = [plain(cell) for cell in header]
    columns: dict[str, int] = {}
    for name, patterns in _HEADINGS.items():
        for pattern in patterns:
            for at, heading in enumerate(headings):
                if re.fullmatch(pattern, heading):
                    columns.setdefault(name, at)
    return columns


def are_anatomical(sites: Collection[str]) -> bool:
    """Whether these sites are where the tissue was taken from, rather than laboratories."""
    unaccented = (unicodedata.normalize("NFKD", site).encode("ascii", "ignore") for site in sites)
    names = {site.decode().casefold().replace("_", " ") for site in unaccented}
    organs = [name for name in names if _ANATOMY.search(name) and not _INSTITUTION.search(name)]
    return bool(organs) and 3 * len(organs) >= len(names)  # No list has every organ.
