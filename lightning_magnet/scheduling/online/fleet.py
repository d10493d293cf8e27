"""A live fleet: it is told what happens, and answers with the next moves."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING, cast

from numpy.typing import ArrayLike

from lightning_magnet.core import clock
from lightning_magnet.core.arrays import as_count, as_number
from lightning_magnet.core.errors import InputError, located, require_known
from lightning_magnet.core.problem import Change, Row
from lightning_magnet.planning.solving import Budget
from lightning_magnet.scheduling import arguments
from lightning_magnet.scheduling.lanes import LaneEntries
from lightning_magnet.scheduling.online.policies.methods import Method, policy_named
from lightning_magnet.scheduling.online.records import Decision, Move, Robot, Task
from lightning_magnet.scheduling.online.replanning.changes import changes
from lightning_magnet.scheduling.online.site import Site, Spot, ways_of
from lightning_magnet.scheduling.online.state import checks
from lightning_magnet.scheduling.online.state.current_plan import (
    PlannedVisit,
    current_plan_of,
    departures,
    due,
    schedule_of,
)
from lightning_magnet.scheduling.online.state.doubt import doubted_last
from lightning_magnet.scheduling.online.state.fleet_state import FleetState, OpenTask, Whereabouts, is_later, just_after
from lightning_magnet.scheduling.online.state.load import Arrivals
from lightning_magnet.scheduling.online.state.overdue import counted_on, review
from lightning_magnet.scheduling.online.state.situation import Situation

if TYPE_CHECKING:
    from lightning_magnet.core.solver import Options
    from lightning_magnet.planning.networks import ModelSource
    from lightning_magnet.scheduling.plan import Schedule


class Fleet:
    """Robots at work while tasks keep arriving. Tell it of each event, and then ask it to `decide`.

    It holds only what has not ended, so neither its memory nor its time per decision grows as it runs. An event
    that it refuses raises `InputError` and changes nothing. Times are numbers that never go back.

    Args:
        robots: Those that are there from the outset.
        method: "auto", "learned-prices", "priced", "steady", "replan" or "rule"; any method of `solve`, which then
            plans the pending tasks at each decision; or your own, as "module:name", a function or an `lm.Policy`.
        seed: Without a time limit, the same seed and events give the same moves.
        objective: Weights on its terms, as in a problem. By default the makespan counts.
            Lateness has a weight of 1 unless it is given another.
        distance: A matrix over the nodes that tasks and robots name. By default legs are straight lines.
        lanes: In place of `distance`, as in a problem. Tasks and robots then name the lanes' ends as their nodes.
        return_home: Whether robots must be home by the end of their shifts.
        time_unit: As in a problem, like `time_origin`.
        model: For "learned", as for `solve`, like `device` and `samples`.
        time_limit: Seconds for each decision. By default its work is counted.
        remember: How many ended tasks, and robots that have left, a new task may still name.

    Example:
        >>> fleet = lm.Fleet([lm.Robot("Rover", speed=1, home=(0, 0))])
        >>> fleet.add_task(lm.Task("valve", 5, location=(3, 4)), now=2)
        >>> fleet.decide(now=2).moves
        (Move(robot='Rover', task='valve', leave=2.0, start=7.0, finish=12.0, after=()),)
    """

    _policy_named = staticmethod(policy_named)

    def __init__(
        self,
        robots: Iterable[Robot] = (),
        method: Method = "auto",
        seed: int = 0,
        *,
        objective: Mapping[str, float] | arguments.Weights | None = None,
        distance: ArrayLike | None = None,
        lanes: "LaneEntries | None" = None,
        return_home: bool = False,
        time_unit: str | None = None,
        time_origin: str | None = None,
        model: "ModelSource | None" = None,
        device: str | None = None,
        samples: int = 1,
        time_limit: float | None = None,
        remember: int = 200,
    ) -> None:
        site = Site(
            distance=ways_of(distance, lanes),
            return_home=arguments.switch("return_home", return_home),
            objective=_weights(objective),
            time_unit=arguments.time_unit(time_unit),
            time_origin=arguments.time_origin(time_origin),
        )
        self._state = FleetState(site)
        self._budget = Budget.of(time_limit, seed, samples, threads=1)
        self._policy = self._policy_named(method, model, device)
        self._remember = as_count("remember", remember)
        self._now = 0.0
        self._finishes: dict[str, float | None] = {}  # of the tasks that ended last; None for one that was not done
        self._left: dict[str, float | None] = {}  # when the last robots were lost; None at the end of a shift
        self._arrivals = Arrivals()
        self._current_plan: list[PlannedVisit] = []
        self._stale_at = 0.0  # when the current plan must be made anew
        self._assumed: dict[str, float] = {}  # the finishes of the jobs under way that the current plan counts on
        self._plans = 0
        self._recalled: list[Move] = []
        self._homeward: list[Move] = []
        self._dropped: list[str] = []
        self._changes: list[Change] = []
        for robot in robots:
            self.add_robot(robot, 0)

    @property
    def robots(self) -> tuple[str, ...]:
        """The names of those that are neither lost nor past their shifts."""
        return tuple(self._state.positions)

    @property
    def pending(self) -> tuple[str, ...]:
        """The names of the tasks that no robot has been sent to."""
        return tuple(self._state.pending)

    @property
    def under_way(self) -> tuple[Move, ...]:
        """The moves whose tasks have not ended, with their times as forecast at the last event."""
        return tuple(self._state.forecast(self._now).moves)

    @property
    def stuck(self) -> tuple[str, ...]:
        """The names of the robots that the fleet has stopped counting on, as they did not arrive or did not finish."""
        state = self._state
        stuck = set(state.doubted).union(*(job.team for job in state.under_way.values() if job.stuck))
        return tuple(name for name in state.positions if name in stuck)

    def add_task(self, task: Task, now: float) -> None:
        """A task has arrived. One that waits for a task that was dropped or cancelled is dropped too."""
        now = self._checked(now)
        checks.require_new_task(self._state, task, self._finishes, self._left, self._remember)
        ended = {name: self._finishes[name] for name in task.after if name not in self._state.jobs}
        predecessors = {name: delay for name, delay in task.after.items() if name not in ended}
        waits = [finish + task.after[name] for name, finish in ended.items() if finish is not None]
        job = OpenTask(task, max([task.release, *waits]), predecessors)
        with located(f"task {task.name!r}"):
            self._require_supported([job], self._state.positions, now)
        self._advance(now)
        self._arrivals.add(task, now)
        self._finishes.pop(task.name, None)
        self._state.add(job)
        if None in ended.values():
            self._drop([task.name])

    def start_task(self, name: str, now: float) -> None:
        """The team that was sent to a task has begun it."""
        now = self._checked(now)
        job = checks.open_job(self._state, name, self._finishes)
        checks.require_can_start(self._state, job)
        if job.stuck or set(self._state.doubted).intersection(job.team):
            self._advance(now)
        self._now = now
        self._state.start(name, now)

    def finish_task(self, name: str, now: float) -> None:
        """A task is done, however long it took."""
        now = self._checked(now)
        if checks.open_job(self._state, name, self._finishes).started is None:
            raise InputError(f"task {name!r} cannot have finished: it has not started. Call start_task first.")
        self._advance(now)
        self._state.finish(name, now)
        self._keep(self._finishes, name, now)

    def cancel_task(self, name: str, now: float) -> None:
        """A task is no longer wanted, even if it has started. Those that wait for it are dropped."""
        now = self._checked(now)
        checks.open_job(self._state, name, self._finishes)
        self._advance(now)
        self._drop([name])
        self._dropped.remove(name)

    def add_robot(self, robot: Robot, now: float) -> None:
        """A robot has joined, or is back under its old name."""
        now = self._checked(now)
        state = self._state
        checks.require_new_robot(state, robot)
        position = Whereabouts(robot, Spot.of(robot), max(now, robot.available))
        with located(f"robot {robot.name!r}"):
            self._require_supported(list(state.jobs.values()), {robot.name: position}, now)
        self._advance(now)
        self._left.pop(robot.name, None)
        state.positions[robot.name] = position

    def lose_robot(self, name: str, now: float) -> None:
        """A robot can do no more. What it had not finished is pending again, and starts from the beginning."""
        now = self._checked(now)
        state = self._state
        if isinstance(name, str) and (lost := self._left.get(name)) is not None:
            raise InputError(f"robot {name!r} was lost already, at {lost:.12g}.")
        require_known("robot", name, [*state.positions, *self._left])
        self._advance(now)
        its_tasks = [task for task, job in state.under_way.items() if name in job.team]
        self._recalled += state.recall(state.with_dependents(its_tasks), now)
        state.remove_robot(name)
        self._keep(self._left, name, now)

    def decide(self, now: float) -> Decision:
        """The moves to begin now. Call it after the events of each moment, and at the last decision's `next_time`."""
        began = clock.wall()
        self._catch_up(self._checked(now))
        replanned = bool(self._state.idle(self._now)) and self._replan()
        return self._send(replanned, began)

    def plan(self, now: float) -> list[Row]:
        """The rows of the plan for the pending tasks, which may yet change. `decide` plans only if a robot is idle."""
        self._catch_up(self._checked(now))
        self._replan()
        return [entry._asdict() for entry in self._current_plan]

    def _send(self, replanned: bool, began: float) -> Decision:
        """The robots that must leave now to keep to the current plan."""
        state, now = self._state, self._now
        teams = due(state, self._current_plan, now, self._policy.firm) if self._stale_at > now else {}
        for name, team in teams.items():
            state.send(name, team, now)
        self._current_plan = [entry for entry in self._current_plan if entry.task not in teams]
        moves = [move for move in self.under_way if move.task in teams] if teams else []
        self._assumed = self._assumed | {str(move.task): move.finish for move in moves}
        if teams and state.doubted:  # what was kept for the robots just sent may now be left to the doubted ones
            self._stale_at = min(self._stale_at, just_after(now))
        decision = Decision(
            moves=(*moves, *self._homeward),
            recalled=tuple(self._recalled),
            dropped=tuple(self._dropped),
            changes=tuple(self._changes),
            next_time=self._next_time(),
            replanned=replanned,
            seconds=clock.wall() - began,
        )
        for news in (self._homeward, self._recalled, self._dropped, self._changes):
            news.clear()
        return decision

    def _checked(self, now: float) -> float:
        now = as_number("now", now)
        if now < self._now:
            raise InputError(f"now is {now:.12g}, but the fleet is at {self._now:.12g} already. Tell events in order.")
        return now

    def _advance(self, now: float) -> None:
        """To an event that the current plan has not allowed for."""
        self._now = self._stale_at = now

    def _require_supported(self, jobs: list[OpenTask], positions: dict[str, Whereabouts], now: float) -> None:
        """Show the policy these jobs, the pending ones that they wait for, and these robots."""
        if self._policy.require_supported is None or not (jobs and positions):
            return
        pending = self._state.pending
        predecessors = [pending[name] for job in jobs for name in job.predecessors if name in pending]
        sample = self._state.part({job.task.name: job for job in [*predecessors, *jobs]}, positions)
        self._policy.require_supported(sample.snapshot({}, now).remaining_problem())

    def _keep(self, recent: dict[str, float | None], name: str, time: float | None) -> None:
        recent[name] = time
        if len(recent) > self._remember:
            del recent[next(iter(recent))]

    def _drop(self, names: list[str]) -> None:
        names = self._state.with_dependents(names)
        self._recalled += self._state.recall(names, self._now)
        for name in names:
            self._state.remove(name)
            self._keep(self._finishes, name, None)
        self._dropped += names

    def _catch_up(self, now: float) -> None:
        """Deal with what the passing of time alone has brought about."""
        state = self._state
        if self._stale_at > now and self._is_behind(now):
            self._stale_at = now
        self._now = now
        self._arrivals.begin(now)
        self._give_up_waiting()
        if hopeless := [name for name, job in state.pending.items() if job.is_hopeless(now)]:
            self._drop(hopeless)
            if (
                self._recalled
                or not state.under_way
                or any(entry.task not in state.pending for entry in self._current_plan)
            ):
                self._advance(now)
        for name in state.idle(now):
            robot, spot, _ = state.positions[name]
            leg = state.site.way_home(robot, spot)
            if robot.shift_end is not None and (now >= robot.shift_end - leg if leg else now > robot.shift_end):
                self._homeward += [Move(name, None, now, now + leg, now + leg)] if leg else []
                state.remove_robot(name)
                self._keep(self._left, name, None)
                self._advance(now)

    def _is_behind(self, now: float) -> bool:
        """Whether a robot should have left already, or a move will end later than the current plan counts on."""
        if any(is_later(now, leave) for leave, _ in departures(self._state, self._current_plan)):
            return True
        finishes = self._state.forecast(now).finish if self._current_plan else {}
        return any(is_later(finish, self._assumed.get(name, math.inf)) for name, finish in finishes.items())

    def _give_up_waiting(self) -> None:
        state, now = self._state, self._now
        stuck, recalls, _ = review(state, now)
        if recalls or not all(state.under_way[name].stuck for name in stuck):
            self._advance(now)
        for name in stuck:
            state.under_way[name].stuck = True
        self._recalled += state.recall(state.with_dependents(recalls), now)

    def _replan(self) -> bool:
        """Ask the policy, if there is a situation to ask about."""
        situation = self._situation()
        if situation is not None:
            self._take(situation, self._policy.plan(situation))
        return situation is not None

    def _situation(self) -> Situation | None:
        """None unless the current plan is stale and there is anything to plan."""
        now = self._now
        if self._stale_at > now:
            return None
        ahead = self._state.forecast(now)
        self._assumed = ahead.finish
        state = counted_on(self._state, ahead)
        if not (state.pending and state.positions):
            self._follow([])
            return None
        problem = doubted_last(state.snapshot(self._assumed, now).remaining_problem(), state, now)
        budget = replace(self._budget, seed=self._budget.seed + self._plans)
        rate = self._arrivals.rate(now)
        demand = cache(partial(self._arrivals.demand, state, rate, now))
        return Situation(
            problem=problem,
            now=now,
            followed=schedule_of(problem, self._current_plan),
            arrival_rate=rate,
            demand=demand,
            least_load=lambda: self._arrivals.least_load(demand(), now),
            options=cast("Options[Schedule]", budget.options()),
        )

    def _take(self, situation: Situation, plan: "Schedule") -> None:
        """The policy's answer."""
        self._plans += 1
        self._follow(current_plan_of(situation.problem, plan))

    def _follow(self, current_plan: list[PlannedVisit]) -> None:
        state = self._state
        old = [entry for entry in self._current_plan if entry.task in state.pending]
        self._changes += changes([entry[:2] for entry in old], [entry[:2] for entry in current_plan])
        self._current_plan = current_plan
        # A policy that gives only the moves to begin now must be asked again when more become possible.
        openings = [job.earliest for job in state.pending.values()] + [at.free for at in state.positions.values()]
        self._stale_at = min((time for time in openings if is_later(time, self._now)), default=math.inf)

    def _next_time(self) -> float | None:
        state = self._state
        busy = {robot for job in state.under_way.values() for robot in job.team}
        times = [review(state, self._now).next_time]
        for robot, spot, free in (position for name, position in state.positions.items() if name not in busy):
            if state.pending:
                times.append(max(free, self._stale_at))
            if robot.shift_end is not None and (leg := state.site.way_home(robot, spot)):
                times.append(max(free, robot.shift_end - leg))
        if self._stale_at > self._now:
            times += [leave for leave, _ in departures(state, self._current_plan)]
        soonest = min(times, default=math.inf)
        if soonest == math.inf and state.pending:  # wake to report a task that no robot could reach
            expected = [due.time for due in state.forecast(self._now).due.values()]
            lapse = min(job.lapse for job in state.pending.values())
            soonest = max(lapse, just_after(max([self._now, *expected])))
        return soonest if soonest < math.inf else None


def _weights(objective: Mapping[str, float] | arguments.Weights | None) -> arguments.Weights:
    weights = arguments.weights(objective)
    for term in ("pair_costs", "leg_costs", "dropped"):
        if getattr(weights, term):
            raise InputError(
                f"a live fleet, and so a simulated day, does not support a weight on {term}. Use solve and replan."
            )
    is_given = isinstance(objective, arguments.Weights) or "lateness" in (objective or ())
    return weights if is_given else weights._replace(lateness=1.0)
