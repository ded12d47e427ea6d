"""Text that several tabs share."""

RESEARCH_USE = "Research use only. Not for patient care."
BLIND = "The model's results are hidden until you commit your own diagnosis in the Cases dock."
TISSUE_MODEL = "This model maps tissue and gives no diagnosis."


def area(mm2: float) -> str:
    decimals = sum(mm2 < limit for limit in (100, 10, 0.1)) if mm2 else 0
    return f"{mm2:,.{decimals}f}"
