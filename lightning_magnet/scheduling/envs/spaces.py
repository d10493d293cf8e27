"""A schedule's observation and action as Gymnasium's spaces."""

import numpy as np
from gymnasium import spaces

from lightning_magnet.scheduling.envs.observation import NO_TASK, Array, blank_problems, state_slots

_LARGEST = 1e30  # Gymnasium warns of a space with no bounds


def observation_space(tasks: int, robots: int) -> spaces.Dict:
    """The fields of `Problems` and of `State`, by name."""
    blank: dict[str, Array] = blank_problems(1, tasks, robots)._asdict()
    blank |= {name: np.zeros(slot.shape, slot.dtype) for name, slot in state_slots(1, tasks, robots)._asdict().items()}
    bounds = {"b": (0, 1), "i": (NO_TASK, tasks + robots), "f": (-_LARGEST, _LARGEST)}
    return spaces.Dict(
        {name: spaces.Box(*bounds[each.dtype.kind], each.shape[1:], each.dtype.type) for name, each in blank.items()}
    )


def action_space(tasks: int, robots: int) -> spaces.Discrete:
    return spaces.Discrete(robots * tasks + 1)
