"""A schedule's observation and action as Gymnasium's spaces."""

from typing import Any

import numpy as np
from gymnasium import spaces

from lightning_magnet.scheduling.envs.observation import NO_TASK, Array, blank_problems, state_slots

_LARGEST = 1e30  # Gymnasium warns of a space with no bounds


def blank_observation(tasks: int, robots: int) -> dict[str, Array]:
    """The fields of `Problems` and of `State`, by name."""
    fields = blank_problems(1, tasks, robots)._asdict()
    fields |= {name: np.zeros(slot.shape, slot.dtype) for name, slot in state_slots(1, tasks, robots)._asdict().items()}
    return {name: field[0] for name, field in fields.items()}


def observation_space(tasks: int, robots: int, **further: Array) -> spaces.Space[Any]:
    blank = blank_observation(tasks, robots) | further
    bounds = {"b": (0, 1), "i": (NO_TASK, tasks + robots), "f": (-_LARGEST, _LARGEST)}
    return spaces.Dict(
        {name: spaces.Box(*bounds[each.dtype.kind], each.shape, each.dtype.type) for name, each in blank.items()}
    )


def action_space(tasks: int, robots: int) -> spaces.Discrete:
    return spaces.Discrete(robots * tasks + 1)
