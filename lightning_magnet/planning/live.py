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
        is_policy: Whether a name is that of a policy, which only a simulation can run.
        baselines: The methods that every comparison of simulations includes.
        kind: The generator whose problems are simulated by default.
    """

    simulate: Callable[..., Any]
    prepare: Callable[[str], object]
    is_policy: Callable[[str], bool]
    baselines: Sequence[str]
    kind: str
