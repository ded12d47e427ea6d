"""Shares and probabilities, as users read them."""


def as_percent(share: float) -> str:
    """A trace is not rounded to 0%, and nearly all is not rounded to 100%."""
    if 0 < share <= 0.005:
        return "<1%"
    if 0.995 <= share < 1 - 1e-6:
        return ">99%"
    return f"{share:.0%}"


def as_probability(probability: float) -> str:
    """From "<1%" to "99%", because no validation supports certainty."""
    return as_percent(min(max(probability, 0.001), 0.99))
