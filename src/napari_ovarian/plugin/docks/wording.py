"""Text that several tabs share."""

BLIND = "The model's results are hidden until you commit your own diagnosis in the Cases dock."


def area(mm2: float) -> str:
    decimals = sum(mm2 < limit for limit in (100, 10, 0.1)) if mm2 else 0
    return f"{mm2:,.{decimals}f}"


def count_of(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
