"""Numbers as a reader wants them."""

from coterie.core.words import counted as counted
from coterie.core.words import people as people


def percent(chance: float) -> str:
    """Only what is certain reads 0% or 100%."""
    if 0 < chance < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= chance < 1 else f"{chance:.0%}"


def number(value: float) -> str:
    """About three significant figures, and every digit of a whole part."""
    return (f"{value:,.0f}" if abs(value) >= 100 else f"{value + 0.0:.3g}").replace("-", "−")


def signed(value: float, places: int = 2) -> str:
    return f"{value:+.{places}f}".replace("-", "−")


def factor(times: float) -> str:
    return "×" + (f"{times:,.0f}" if times >= 9.95 else f"{times:.{1 if times >= 0.95 else 2}f}")


def power_of_ten(power: float) -> str:
    raised = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
    return f"{10**power:g}" if power >= -3 else "10" + f"{power:.0f}".translate(raised)
