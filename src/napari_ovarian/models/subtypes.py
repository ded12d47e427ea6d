"""The five subtypes of ovarian carcinoma, and the ways in which people write them."""

import re
import unicodedata

SUBTYPES = {
    "HGSC": "High-grade serous carcinoma",
    "LGSC": "Low-grade serous carcinoma",
    "EC": "Endometrioid carcinoma",
    "CC": "Clear cell carcinoma",
    "MC": "Mucinous carcinoma",
}

_SPELLINGS = {
    "HGSC": "hgso?c|(highgrade|hg)serous|serous(highgrade|hg)",
    "LGSC": "lgso?c|(lowgrade|lg)serous|serous(lowgrade|lg)",
    "EC": "ec|en|enoc|endometrioid",
    "CC": "ccc?|ccoc|occc|clearcell",
    "MC": "mc|moc|muc|mucinous",
}
_FOLDER_NAMES = {"high_grade": "HGSC", "low_grade": "LGSC"}  # as a public data set has them
# These describe a carcinoma without changing its subtype.
_DETAILS = re.compile(
    r"\b((figo )?(grade ?|g)([1-3]|i{1,3})|(figo )?stage ([1-4]|i{1,3}|iv)[abc]?\d?"
    r"|(well|moderately|poorly) differentiated|with squamous (differentiation|metaplasia)"
    r"|of|the|left|right|bilateral|tubo|ovary|ovaries|primary|invasive|invasion|expansile"
    r"|infiltrative|papillary|pattern|type|nos|ca)\b|ovarian|(cyst)?(adeno)?carcinoma"
)


def subtype_code(text: str) -> str | None:
    """The code of the subtype that `text` names, in any case and punctuation, or else None.

    Any word that might change the diagnosis, such as "borderline" or "metastatic", gives None.
    """
    text = unicodedata.normalize("NFKC", text).casefold().strip()
    # A question mark stays, because "HGSC?" is not a diagnosis.
    words = re.sub(r"[\s_.,;:()\-‐–]+", " ", text)
    letters = _DETAILS.sub("", words).replace(" ", "")
    for code, spellings in _SPELLINGS.items():
        grade = "" if code in ("HGSC", "LGSC") else "((high|low)grade)?"
        # A code may follow its name, as in "Clear cell carcinoma (CCC)".
        if re.fullmatch(f"{grade}({spellings}){{1,2}}{grade}", letters):
            return code
    return _FOLDER_NAMES.get(text)
