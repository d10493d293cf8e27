"""A day on which tasks arrive, as a Gymnasium environment."""

from collections.abc import Callable, Mapping
from typing import Any

import gymnasium
import numpy as np

from lightning_magnet.core import limits
from lightning_magnet.core.arrays import BoolArray, as_count, as_number
from lightning_magnet.core.errors import InputError
from lightning_magnet.scheduling.envs import spaces
from lightning_magnet.scheduling.envs.fleet_costs import DropCosts, Ledger, whole_cost
from lightning_magnet.scheduling.envs.fleet_decision import Acting, Observation, SteppedDecision, as_action
from lightning_magnet.scheduling.envs.fleet_observation import FleetFields
from lightning_magnet.scheduling.envs.prepared import require_supported
from lightning_magnet.scheduling.envs.scheduling_env import NOT_RESET, refuse_options
from lightning_magnet.scheduling.envs.supply import ProblemSource, entries_of, shape_of
from lightning_magnet.scheduling.online.policies.policy import Policy
from lightning_magnet.scheduling.online.simulation import day_of
from lightning_magnet.scheduling.online.simulator.disturbances import Disturbances
from lightning_magnet.scheduling.online.simulator.judging import judged
from lightning_magnet.scheduling.online.stepped_day import SteppedDay
from lightning_magnet.scheduling.problem import SchedulingProblem


class FleetEpisode:
    """One day, and the decision that it waits for.

    Attributes:
        decision: None once the day is over, or if it has none.
        actions: Those taken so far.
        paid: Minus the sum of the rewards so far.
    """

    def __init__(
        self,
        problem: SchedulingProblem,
        seed: int,
        shape: tuple[int, int],
        disturbances: Disturbances,
        drops: DropCosts,
    ) -> None:
        self._made_from = problem, seed, shape, disturbances, drops
        self._problem = problem
        self._shape = shape
        self._drops = drops
        self._day = SteppedDay(problem, seed, disturbances)
        self._ledger = Ledger(problem, drops)
        self.actions: list[int] = []
        self.paid = 0.0
        self.is_over = False
        self.decision = self._next_decision()

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy plays the day again, since a decision holds the addresses of its arrays."""
        return _played, (self._made_from, self.actions)

    def _next_decision(self) -> SteppedDecision | None:
        """Passing over those at which the only legal action is to wait."""
        while (situation := self._day.situation) is not None:
            decision = SteppedDecision(situation, self._shape)
            if not decision.is_over:
                return decision
            self._day.answer(decision.plan())
        return None

    def step(self, action: int) -> tuple[float, dict[str, Any]]:
        """The reward and the info."""
        self.actions.append(action)
        is_legal = self.mask()[action]
        if self.decision is not None and not is_legal:
            while (situation := self._day.situation) is not None:
                self._day.answer(situation.plan_of([]))
            self.decision = None
        elif self.decision is not None:
            self.decision.step(action)
            if self.decision.is_over:
                self._day.answer(self.decision.plan())
                self.decision = self._next_decision()
        self.is_over = self.decision is None
        info = self._ending() | {"illegal": not is_legal} if self.is_over else {}
        before, self.paid = self.paid, info["cost"] if self.is_over else self._ledger.cost_so_far(self._day)
        return before - self.paid, info

    def _ending(self) -> dict[str, Any]:
        log = self._day.world.log()
        result = judged(self._problem, log, "policy", 0.0)
        return {"result": result, "cost": whole_cost(self._problem, result.problem, log.plan, self._drops)}

    def mask(self) -> BoolArray:
        if self.decision is not None:
            return self.decision.mask.copy()
        only_waiting = np.zeros(self._shape[0] * self._shape[1] + 1, bool)
        only_waiting[-1] = True
        return only_waiting

    def observation(self) -> Observation:
        if self.decision is not None:
            return self.decision.observation()
        blank = spaces.blank_observation(*self._shape) | FleetFields.blank(*self._shape)._asdict()
        blank["done"][0] = self.is_over
        return blank | {"mask": self.mask()}


def _played(made_from: tuple[Any, ...], actions: list[int]) -> FleetEpisode:
    episode = FleetEpisode(*made_from)
    for action in actions:
        episode.step(action)
    return episode


class FleetEnv(gymnasium.Env[Observation, np.int64 | int]):
    """Plays the day that `simulate` would, and stops whenever an idle robot could be given a task.

    The pending tasks fill a fixed number of slots, so nothing tells of a task before its release. Action
    `robot * tasks + task` sends the robot to that slot's task, and the last action waits for the next event. A task
    that is never taken is dropped. An observation is that of a `SchedulingEnv` for the pending tasks, with times
    counted from now, and with `now`, `arrival_rate`, `backlog`, `idle`, `value` and `point`. Rewards add up to minus
    the cost. At the end, `info` has that `cost`, a checked `result`, and whether an `illegal` action ended the day.

    Args:
        problems: A kind such as "arrivals:216x6", a problem, or a list of either, which episodes take in turn.
        tasks: How many pending tasks are shown at once. Any more wait for a slot.
        overrun: As for `simulate`, like `failure_rate` and `lost`.
        drop_cost: What each unit of dropped value adds to the objective, in the cost.
        failure_cost: Likewise for each required task that is not done in time.

    Attributes:
        shape: The slots for `tasks` and `robots`.

    Example:
        >>> env = lm.FleetEnv(lm.SchedulingProblem([[3], [4]], releases=[{"task": 1, "time": 10}]))
        >>> observation, info = env.reset(seed=0)
        >>> int(observation["is_task"].sum()), env.step(0)[1], env.step(0)[4]["result"].objective
        (1, -3.0, 14.0)
        >>> lm.simulate(lm.SchedulingProblem([[5]]), env.policy(lambda seen: seen["mask"].argmax())).objective
        5.0
    """

    def __init__(
        self,
        problems: ProblemSource,
        *,
        tasks: int = 64,
        overrun: float = 0.0,
        failure_rate: float = 0.0,
        lost: Mapping[str | int, float | str] | None = None,
        drop_cost: float = 100.0,
        failure_cost: float = 10_000.0,
    ) -> None:
        self._entries = entries_of(problems)
        self._disturbances = Disturbances.checked(overrun, failure_rate, lost)
        self._drops = DropCosts(as_number("drop_cost", drop_cost), as_number("failure_cost", failure_cost))
        slots = as_count("tasks", as_number("tasks", tasks, least=1, most=limits.SCHEDULING_TASKS))
        self._taken = 0
        self._current: FleetEpisode | None = None
        self.shape = slots, shape_of(self._entries)[1]
        self.observation_space = spaces.observation_space(*self.shape, **FleetFields.blank(*self.shape)._asdict())
        self.action_space = spaces.action_space(*self.shape)

    @property
    def _episode(self) -> FleetEpisode:
        if self._current is None:
            raise InputError(NOT_RESET)
        return self._current

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Begin the next day. With a seed, begin the first, as `simulate` draws and disturbs it from that seed."""
        super().reset(seed=seed)
        refuse_options(options)
        if seed is None:
            seed = int(self.np_random.integers(2**32))
        else:
            self._taken = 0
        problem = day_of(self._entries[self._taken % len(self._entries)], seed)
        require_supported(problem)
        self._taken += 1
        self._current = FleetEpisode(problem, seed, self.shape, self._disturbances, self._drops)
        return self._current.observation(), {}

    def step(self, action: np.int64 | int) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """The observation, the reward, whether the day is over, False, and the info."""
        episode = self._episode
        if episode.is_over:
            raise InputError("the episode is over. Call reset.")
        reward, info = episode.step(as_action(action, self.shape[0] * self.shape[1] + 1))
        return episode.observation(), reward, episode.is_over, False, info

    def action_masks(self) -> BoolArray:
        """(actions,) which are legal. There is always one."""
        return self._episode.mask()

    def policy(self, act: Callable[[Observation], object]) -> Policy:
        """A policy for `simulate` and `Fleet`, which shows `act` what this environment would and takes its actions."""
        return Policy(Acting(act, self.shape), require_supported=require_supported, firm=True)
