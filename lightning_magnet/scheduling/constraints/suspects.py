"""How a kind of constraint takes part in explaining why a problem is infeasible."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple


class Suspects(NamedTuple):
    """Requirements of one sort, any of which can be given up."""

    turn: float  # the sorts are thinned out in this order. One that makes the model large goes early
    requirements: Sequence[Any]  # the least likely to matter first
    keeping: Callable[[Sequence[Any]], dict[str, Any]]  # the arguments of the problem that has only these of them
    explain: Callable[[Sequence[Any]], list[str]]  # a sentence for each of these
