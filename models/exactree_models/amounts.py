"""Prices and weights as the whole numbers that the engines add."""

from collections.abc import Sequence
from fractions import Fraction
from math import ceil, gcd, lcm, log10
from operator import mul


def in_common_unit(amounts: Sequence[Fraction]) -> tuple[list[int], Fraction]:
    """Amounts as whole numbers of the largest unit that divides them all, with no rounding."""
    scale = lcm(*(amount.denominator for amount in amounts))
    shared = gcd(*(amount.numerator for amount in amounts)) or 1
    whole = [amount.numerator // shared * (scale // amount.denominator) for amount in amounts]
    return whole, Fraction(shared, scale)


def _exact_unit(amounts: Sequence[Fraction], total: Fraction, most: int) -> Fraction | None:
    """The unit that makes every amount whole, unless their total is more than `most` of it."""
    scale, largest = 1, most / total
    for denominator in {amount.denominator for amount in amounts}:
        if (scale := lcm(scale, denominator)) > largest:
            return None
    return Fraction(1, scale)


def in_units(
    amounts: Sequence[Fraction], counts: Sequence[int], most: int
) -> tuple[list[int], Fraction]:
    """Amounts as whole numbers of a unit, which is returned too. Each occurs `counts` times.

    Fractions are exact if their total is at most `most` units. Floats of full length seldom are,
    and lose their last digits. Whole numbers are never rounded, and no amount becomes 0.
    """
    if all(amount.denominator == 1 for amount in amounts):
        whole = [amount.numerator for amount in amounts]
        shared = gcd(*whole) if sum(map(mul, whole, counts)) > most else 1
        return [amount // shared for amount in whole], Fraction(shared)
    total = Fraction(sum(float(a) * count for a, count in zip(amounts, counts, strict=True)))
    # Half of the room is left for rounding up.
    unit = _exact_unit(amounts, total, most) or Fraction(10) ** ceil(log10(2 * total / most))
    return [max(round(amount / unit), int(amount > 0)) for amount in amounts], unit


def rounded_prices(prices: Sequence[Fraction], most: int) -> list[Fraction]:
    """Prices whose sum is at most `most` units, unless that would change one of them noticeably."""
    whole, unit = in_units(prices, [1] * len(prices), most)
    rounded = [units * unit for units in whole]
    is_close = all(abs(new - old) <= old / 10_000 for new, old in zip(rounded, prices, strict=True))
    return rounded if is_close else list(prices)
