"""Many schedules at once, as a Gymnasium vector environment."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from lightning_magnet.core.arrays import BoolArray, FloatArray, as_count
from lightning_magnet.core.errors import InputError
from lightning_magnet.core.processes import available_cores
from lightning_magnet.scheduling.envs import spaces
from lightning_magnet.scheduling.envs.batch import Endings, ScheduleBatch
from lightning_magnet.scheduling.envs.observation import Array, State
from lightning_magnet.scheduling.envs.scheduling_env import NOT_RESET, refuse_options
from lightning_magnet.scheduling.envs.supply import ProblemSource, ProblemSupply
from lightning_magnet.scheduling.problem import SchedulingProblem


class ResultsOnDemand(np.ndarray):
    """A `Result` for each environment that is done, and None for the others. Each is checked when it is read.

    Gymnasium's wrappers take only arrays in a vector's info, so this is one: of the rows, with -1 where there is none.
    """

    endings: Endings

    def __array_finalize__(self, source: object) -> None:
        if isinstance(source, ResultsOnDemand):
            self.endings = source.endings

    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        if isinstance(found, np.ndarray):
            return found
        return self.endings.result(int(found)) if found >= 0 else None

    def tolist(self) -> list[Any]:
        return list(self)

    def __repr__(self) -> str:
        return f"<the results of {np.count_nonzero(np.asarray(self) >= 0)} episodes>"

    __str__ = __repr__


class SchedulingVectorEnv(VectorEnv[dict[str, Array], ArrayLike, Array]):
    """`lm.SchedulingEnv` many times over, stepped by one compiled call. Every array has the environments first.

    An environment that is done begins again at the next step, which ignores its action. The fields of `lm.Problems`
    are read-only, and are the same arrays from step to step until a problem is replaced.

    Args:
        problems: A kind such as "teams:50x20", a problem, or a list of either, which are dealt out in turn.
        num_envs: How many schedules are built at once.
        reuse: How many episodes an environment plays on one problem. Making a problem takes as long as some thousands
            of steps. `reset` replaces them all.
        threads: The most cores to step on. By default all.

    Attributes:
        shape: The `tasks` and `robots` to which every problem is padded.

    Example:
        >>> envs = lm.SchedulingVectorEnv("tours:10-20x3", num_envs=8)
        >>> observation, info = envs.reset(seed=0)
        >>> observation["distance"].shape, envs.step(envs.action_masks().argmax(1))[1].shape
        ((8, 23, 23), (8,))
    """

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self, problems: ProblemSource, num_envs: int = 1, reuse: int = 100, threads: int | None = None
    ) -> None:
        self.num_envs = as_count("num_envs", num_envs, least=1)
        self.reuse = as_count("reuse", reuse, least=1)
        self._threads = available_cores() if threads is None else as_count("threads", threads, least=1)
        self._supply = ProblemSupply(problems)
        self._current: ScheduleBatch | None = None
        self._played = np.zeros(self.num_envs, np.int64)
        self._fixed: dict[str, Array] = {}
        self.shape = self._supply.shape
        self.single_observation_space = spaces.observation_space(*self.shape)
        self.single_action_space = spaces.action_space(*self.shape)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    @property
    def batch(self) -> ScheduleBatch:
        if self._current is None:
            raise InputError(NOT_RESET)
        return self._current

    @property
    def problems(self) -> list[SchedulingProblem]:
        """Each environment's own."""
        return [each.problem for each in self.batch.prepared]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Array], dict[str, Any]]:
        """Begin the next problems, or with a seed the first."""
        super().reset(seed=seed)
        refuse_options(options)
        if seed is not None:
            self._supply.rewind()
        self._current = ScheduleBatch(self._supply.take(self.num_envs, self.np_random), 1, self.shape, self._threads)
        self._played[:] = 0
        self._show_problems()
        return self._observation(self.batch.state()), {}

    def step(self, actions: ArrayLike) -> tuple[dict[str, Array], FloatArray, BoolArray, BoolArray, dict[str, Any]]:
        """The observations, the rewards, which episodes are over, no truncation, and the info of those that are."""
        batch = self.batch
        over = batch.rows.state.done[:, 0].nonzero()[0]
        batch.step(actions)
        if len(over):
            self._begin_again(over)
        state = batch.state()
        done = state.done[:, 0].copy()
        info = self._info(done) if np.count_nonzero(done) else {}
        return self._observation(state), batch.rows.tally.reward.copy(), done, np.zeros(self.num_envs, bool), info

    def action_masks(self) -> BoolArray:
        """(environments, actions) which are legal. Each has one at least."""
        return self.batch.rows.state.mask.copy()

    def _begin_again(self, over: Array) -> None:
        self._played[over] += 1
        spent = over[self._played[over] == self.reuse]
        if len(spent):
            self._played[spent] = 0
            self.batch.replace(spent.tolist(), self._supply.take(len(spent), self.np_random))
            self._show_problems()
        self.batch.restart(over)

    def _show_problems(self) -> None:
        for field in self.batch.problems:
            field.flags.writeable = False
        self._fixed = self.batch.problems._asdict()

    def _observation(self, state: State[Array]) -> dict[str, Array]:
        return self._fixed | state._asdict()

    def _info(self, done: BoolArray) -> dict[str, Any]:
        tally = self.batch.rows.tally
        results = np.where(done, np.arange(self.num_envs), -1).view(ResultsOnDemand)
        results.endings = self.batch.endings()
        info = {"result": results, "cost": tally.cost * done, "illegal": tally.illegal.copy()}
        return info | {f"_{key}": done.copy() for key in info}
