"""One schedule, built a move at a time, as a Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np

from lightning_magnet.core.arrays import BoolArray
from lightning_magnet.core.errors import InputError
from lightning_magnet.scheduling.envs import spaces
from lightning_magnet.scheduling.envs.batch import ScheduleBatch
from lightning_magnet.scheduling.envs.observation import Array
from lightning_magnet.scheduling.envs.supply import ProblemSource, ProblemSupply
from lightning_magnet.scheduling.problem import SchedulingProblem

NOT_RESET = "the environment has no problem yet. Call reset first."


class SchedulingEnv(gymnasium.Env[dict[str, Array], np.int64 | int]):
    """Builds a schedule by appending one task at a time, each as early as it can start.

    Action `robot * tasks + task` puts the robot in the task's team, and the last action stops and drops what is left.
    An observation is a dict of the fields of `lm.Problems` and `lm.State`. Rewards add up to minus the cost. At the
    end, `info` has that `cost`, a checked `result`, and whether an `illegal` action ended the episode.

    Args:
        problems: A kind such as "tours:20x3", a problem, or a list of either, which episodes take in turn.

    Attributes:
        shape: The `tasks` and `robots` to which every problem is padded.

    Example:
        >>> env = lm.SchedulingEnv(lm.SchedulingProblem([[3, 5], [4, 4]]))
        >>> observation, info = env.reset(seed=0)
        >>> env.step(0)[1], env.step(3)[4]["result"].objective
        (-3.0, 4.0)
    """

    def __init__(self, problems: ProblemSource) -> None:
        self._supply = ProblemSupply(problems)
        self._current: ScheduleBatch | None = None
        self.shape = self._supply.shape
        self.observation_space = spaces.observation_space(*self.shape)
        self.action_space = spaces.action_space(*self.shape)

    @property
    def _batch(self) -> ScheduleBatch:
        if self._current is None:
            raise InputError(NOT_RESET)
        return self._current

    @property
    def problem(self) -> SchedulingProblem:
        """That of this episode."""
        return self._batch.prepared[0].problem

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Array], dict[str, Any]]:
        """Begin the next problem, or with a seed the first."""
        super().reset(seed=seed)
        refuse_options(options)
        if seed is not None:
            self._supply.rewind()
        prepared = self._supply.take(1, self.np_random)
        if self._current is not None and self._current.prepared == prepared:
            self._current.restart(np.zeros(1, np.int64))
        else:
            self._current = ScheduleBatch(prepared, shape=self.shape)
        return self._batch.observation(), {}

    def step(self, action: np.int64 | int) -> tuple[dict[str, Array], float, bool, bool, dict[str, Any]]:
        """The observation, the reward, whether the episode is over, False, and the info."""
        batch = self._batch
        if batch.rows.state.done[0, 0]:
            raise InputError("the episode is over. Call reset.")
        batch.step(action)
        tally, done = batch.rows.tally, bool(batch.rows.state.done[0, 0])
        info: dict[str, Any] = {}
        if done:
            info = {
                "result": batch.endings().result(0),
                "cost": float(tally.cost[0]),
                "illegal": bool(tally.illegal[0]),
            }
        return self._batch.observation(), float(tally.reward[0]), done, False, info

    def action_masks(self) -> BoolArray:
        """(actions,) which are legal. There is always one."""
        return self._batch.rows.state.mask[0].copy()


def refuse_options(options: dict[str, Any] | None) -> None:
    if options:
        raise InputError(f"reset takes no options, but got {next(iter(options))!r}.")
