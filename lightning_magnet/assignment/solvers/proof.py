"""What an attempt to prove a plan optimal gives."""

from dataclasses import dataclass

from lightning_magnet.core.arrays import IntArray

_PROVED = 9e-5  # inside the relative 1e-4 that `optimal` stands for
MARGIN = _PROVED / 2  # plans that are less than this much better than the start may be ruled out
_CLOSED = 1e-6


@dataclass(frozen=True, kw_only=True)
class Proof:
    attempts: IntArray  # (pairs,) the best plan
    bound: float  # infinite if there is none
    solver: str = ""  # what ran, where that is not what was asked for
    notes: tuple[str, ...] = ()


def is_closed(value: float, bound: float) -> bool:
    """Whether the gap is too small to be worth any more search."""
    return value >= bound * (1 - _CLOSED)


def is_proved(value: float, bound: float) -> bool:
    return bound <= value * (1 + _PROVED)
