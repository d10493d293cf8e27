"""How a family plays its problems through time, as shared code sees it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Live:
    """A family's simulator.

    Attributes:
        simulate: Takes what `lm.simulate` does, and gives a `Result`.
        prepare: Loads the policy of a name, or refuses the name.
        policies: The methods that only a simulation has.
        baselines: The methods that every comparison of simulations includes.
        kind: The generator whose problems are simulated by default.
    """

    simulate: Callable[..., Any]
    prepare: Callable[[str], object]
    policies: Sequence[str]
    baselines: Sequence[str]
    kind: str
