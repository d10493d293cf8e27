"""A grid on which all times are whole numbers, so that sums of them are exact."""

import math
from fractions import Fraction

import numpy as np

from lightning_magnet.core.arrays import FloatArray

_DECIMALS = 6
_SAMPLE = 64
_MOST_FRACTIONS = 2000
_ROUNDING = 2e-15


def common_tick(numbers: FloatArray) -> Fraction | None:
    """The longest tick that divides every number, if they are short decimals or simple fractions."""
    sample = numbers[:: 1 + len(numbers) // _SAMPLE]
    for decimals in range(_DECIMALS + 1):
        scale = 10**decimals
        if _are_whole(sample * scale) and _are_whole(numbers * scale):
            divisor = int(np.gcd.reduce(np.rint(sample * scale).astype(np.int64)))
            if divisor != 1:
                divisor = int(np.gcd.reduce(np.rint(numbers * scale).astype(np.int64)))
            return Fraction(divisor or scale, scale)
    if _common_fraction(sample) is None:
        return None
    distinct = np.unique(numbers)
    return _common_fraction(distinct) if len(distinct) <= _MOST_FRACTIONS else None


def _are_whole(numbers: FloatArray) -> bool:
    return bool(numbers.max(initial=0) < 2**53 and (np.abs(numbers - np.rint(numbers)) <= _ROUNDING * numbers).all())


def _common_fraction(numbers: FloatArray) -> Fraction | None:
    numerator = 0
    denominator = 1
    for number in numbers.tolist():
        exact = Fraction(number).limit_denominator(10**_DECIMALS)
        numerator = math.gcd(numerator, exact.numerator)
        denominator = math.lcm(denominator, exact.denominator)
        if not math.isclose(exact, number, rel_tol=5 * _ROUNDING) or denominator > 100 * 10**_DECIMALS:
            return None
    return Fraction(numerator or 1, denominator)
