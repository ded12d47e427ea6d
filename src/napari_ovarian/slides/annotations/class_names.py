"""What the class of an annotation means: a label, an exclusion, or nothing."""

import re

_EXCLUDING = ("ignore", "ignore*", "exclude", "excluded", "exclusion")
# The names that ASAP, ImageScope, NDP.view and QuPath give until someone chooses one.
_UNNAMED = re.compile(r"none|unclassified|region\*|((annotation( group)?|layer|roi)\s*\d*)?")


def parse_class(class_name: str) -> tuple[str | None, bool]:
    """A class's label, and whether it excludes. QuPath ignores classes that end in a star."""
    class_name = class_name.strip()
    if _UNNAMED.fullmatch(class_name.casefold()):
        return None, False
    if class_name.casefold() in _EXCLUDING:
        return None, True
    return class_name.removesuffix("*") or None, class_name.endswith("*")


def parse_title(text: str) -> tuple[str | None, bool]:
    """The text beside an outline is its class, unless it only numbers the outlines."""
    return parse_class(re.sub(r"^(region|area)?\s*#?\d*$", "", text.strip(), flags=re.IGNORECASE))
