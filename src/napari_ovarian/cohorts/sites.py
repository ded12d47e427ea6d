"""The diagnoses that a model could recognise by their laboratory's stain, not their histology."""

from collections import Counter
from collections.abc import Iterable

from napari_ovarian.cohorts.rows import Row

NEARLY_ALL = 0.9


def confounded_with_site(labelled: Iterable[tuple[str, Row]]) -> tuple[str, ...]:
    """Those from one site while others come from elsewhere, or from sites that send no other."""
    patients: dict[str, dict[str, str | None]] = {}
    for label, row in labelled:
        patients.setdefault(label, {})[row.patient] = row.site
    # Rows without a site count as a site of their own only if their diagnosis names none.
    sites = {
        label: Counter(filter(None, own.values())) or Counter({"": len(own)})
        for label, own in patients.items()
    }

    def is_confounded(label: str) -> bool:
        own = sites[label]
        others = {site for other in sites.keys() - {label} for site in sites[other]}
        exclusive = sum(own[site] for site in own.keys() - others)
        if len(own) == 1 and others - own.keys():
            return True
        return bool(others) and exclusive >= NEARLY_ALL * own.total()

    return tuple(filter(is_confounded, sites))
