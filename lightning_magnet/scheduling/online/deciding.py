"""How a live fleet gets from its state to a decision. The events that change that state are in `fleet.py`."""

import logging
import math
from dataclasses import replace
from functools import cache, partial
from itertools import groupby
from typing import TYPE_CHECKING, cast

import numpy as np

from lightning_magnet.core import clock
from lightning_magnet.planning.solving import Budget
from lightning_magnet.scheduling.online import reasons
from lightning_magnet.scheduling.online.diversion import keep_on_their_way, take_back_the_divertible
from lightning_magnet.scheduling.online.idle_robots import see_to_the_idle, stop_job
from lightning_magnet.scheduling.online.ledger import FleetLedger
from lightning_magnet.scheduling.online.policies.policy import Policy
from lightning_magnet.scheduling.online.records import Decision, Move
from lightning_magnet.scheduling.online.replanning.changes import changes
from lightning_magnet.scheduling.online.site import Spot
from lightning_magnet.scheduling.online.state.charge_needs import within_range
from lightning_magnet.scheduling.online.state.charging import (
    first_free_slot,
)
from lightning_magnet.scheduling.online.state.current_plan import (
    PlannedVisit,
    current_plan_of,
    departures,
    due,
    schedule_of,
)
from lightning_magnet.scheduling.online.state.doubt import doubted_last
from lightning_magnet.scheduling.online.state.fleet_state import FleetState
from lightning_magnet.scheduling.online.state.jobs import OpenTask, Whereabouts, is_later, just_after
from lightning_magnet.scheduling.online.state.overdue import counted_on, review
from lightning_magnet.scheduling.online.state.reach import Reach
from lightning_magnet.scheduling.online.state.situation import Situation
from lightning_magnet.scheduling.online.state.window import has_progressed, is_large, is_planned_whole, window
from lightning_magnet.scheduling.problem import TIME_ROUNDING, TOLERANCE

if TYPE_CHECKING:
    from lightning_magnet.core.solver import Options
    from lightning_magnet.scheduling.plan import Schedule

LOG = logging.getLogger("lightning_magnet.fleet")


class DecisionMaker(FleetLedger):
    def __init__(self, state: FleetState, policy: Policy, budget: Budget, remember: int) -> None:
        super().__init__(state, remember)
        self.policy = policy
        self.budget = budget

    def is_as_planned(self, name: str, finish: float) -> bool:
        """Whether a large plan may go on after this finish. A small one is made anew, since that costs little."""
        assumed = self.course.assumed.get(name, -math.inf)
        may_go_on = self._has_a_large_backlog() and self.course.is_whole
        may_go_on &= not has_progressed(len(self.state.pending), self.course.finished)
        return may_go_on and not (is_later(finish, assumed) or is_later(assumed, finish) or self.state.site.docks)

    def _has_a_large_backlog(self) -> bool:
        return self.policy.takes_parts and is_large(len(self.state.pending), len(self.state.positions))

    def decide(self, now: float) -> Decision:
        began = clock.wall()
        self.catch_up(now)
        diverted = [] if self.policy.firm else take_back_the_divertible(self)
        self.course.has_new_work = False
        replanned = bool(diverted or self.state.idle(self.course.now)) and self.replan()
        keep_on_their_way(self, diverted)
        return self.send(replanned, began)

    def catch_up(self, now: float) -> None:
        """Deal with what the passing of time alone has brought about."""
        course = self.course
        self.pass_time(now)
        now = course.now
        if course.stale_at > now and self._is_behind(now):
            course.stale_at = now
        course.arrivals.begin(now)
        self._give_up_waiting()
        self._drop_the_hopeless()
        self._end_shifts()

    def _end_shifts(self) -> None:
        now = self.course.now
        for name, position in self.state.resting(now).items():
            if position.robot.shift_end is not None and not is_later(position.free, now):
                self._end_shift(name, position)

    def _is_behind(self, now: float) -> bool:
        """Whether a robot should have left already, or a move will end later than the current plan counts on."""
        course = self.course
        if any(is_later(now, leave) for leave, _ in departures(self.state, course.visits, now).values()):
            return True
        finishes = self.state.forecast(now).finish if course.visits else {}
        return any(is_later(finish, course.assumed.get(name, math.inf)) for name, finish in finishes.items())

    def _give_up_waiting(self) -> None:
        state, now = self.state, self.course.now
        stuck, recalls, _ = review(state, now)
        if recalls or not all(state.under_way[name].stuck for name in stuck):
            self.surprise(now)
        for name in stuck:
            state.under_way[name].stuck = True
        self.recall(recalls, "its robots did not arrive, or must wait for others that are stuck")

    def _drop_the_hopeless(self) -> None:
        state, course, now = self.state, self.course, self.course.now
        # This is all that a decision does for every pending task, so the exact test comes second.
        soon = just_after(just_after(now))
        suspects = [job for job in state.pending.values() if job.last_hope <= soon or job.last_hope <= job.earliest]
        hopeless = [job for job in suspects if job.is_hopeless(now)]
        for job in hopeless:
            if job.task.name in state.pending:
                self.drop(job.task.name, reasons.hopeless(state, job, now))
        if hopeless and (
            course.recalled or not state.under_way or any(entry.task not in state.pending for entry in course.visits)
        ):
            self.surprise(now)

    def _end_shift(self, name: str, position: Whereabouts) -> None:
        """Of an idle robot, if it is time. One with a load on board stays to deliver it."""
        state, now, robot = self.state, self.course.now, position.robot
        assert robot.shift_end is not None
        leg = state.way_home(robot, position.spot)
        if (now >= robot.shift_end - leg if leg else now > robot.shift_end) and name not in state.cargo():
            self.end_top_ups([name], "its shift is over")
            if leg and state.site.joined([position.spot], [Spot.of(robot)]).all():
                path = state.site.path(position.spot, Spot.of(robot))
                self.course.homeward.append(Move(name, None, now, now + leg, now + leg, path=path))
            self.dismiss(name, now, was_lost=False)

    def replan(self) -> bool:
        """Ask the policy, if there is a situation to ask about."""
        situation = self.situation()
        if situation is not None:
            self.take(situation, self.policy.plan(situation))
        return situation is not None

    def situation(self) -> Situation | None:
        """None unless the current plan is stale and there is anything to plan."""
        state, course, now = self.state, self.course, self.course.now
        if course.stale_at > now:
            return None
        course.assumed = {name: end for name, end in state.forecast(now).finish.items() if not state.jobs[name].yields}
        part = whole = counted_on(state, now)
        followed = [*course.visits, *course.later]
        if self.policy.takes_parts and whole.positions and not is_planned_whole(whole, course.finished):
            part = window(whole, followed, now)
        if not (part.jobs and part.positions):
            self._follow([], followed if part is not whole else [])
            return None
        if course.later:  # their times are old, and may be out of step with the current plan's
            turns = {task: float(turn) for turn, task in enumerate(dict.fromkeys(each.task for each in followed))}
            followed = [PlannedVisit(task, robot, turns[task], turns[task]) for task, robot, *_ in followed]
        problem = doubted_last(part.problem(course.assumed, now), part, now)
        budget = replace(self.budget, seed=self.budget.seed + course.plans)
        rate = course.arrivals.rate(now) * len(part.positions) / len(whole.positions)
        demand = cache(partial(course.arrivals.demand, part, rate, now))
        return Situation(
            problem=problem,
            now=now,
            followed=schedule_of(problem, followed),
            arrival_rate=rate,
            demand=demand,
            least_load=lambda: course.arrivals.least_load(demand(), whole, now),
            options=cast("Options[Schedule]", budget.options()),
            noise=state.noise,
            on_board={at: job.worth for at, job in enumerate(part.jobs.values()) if job.carrier is not None},
            is_part=part is not whole,
        )

    def take(self, situation: Situation, plan: "Schedule") -> None:
        """The policy's answer."""
        state, course = self.state, self.course
        course.plans += 1
        shown = situation.problem.task_names.labels()
        has_seen_more = not all(state.pending[name].is_seen for name in shown)
        self._note_left_out(situation, plan)
        later = []
        if situation.is_part:
            in_part = set(shown)
            later = [visit for visit in (*course.visits, *course.later) if visit.task not in in_part]
        self._follow(current_plan_of(situation.problem, plan), later)
        course.is_whole = not situation.is_part
        course.finished *= situation.is_part
        planned = {visit.robot for visit in course.visits}
        if situation.is_part and has_seen_more and not planned.issuperset(state.idle(course.now)):
            course.stale_at = just_after(course.now)  # the rest of the backlog may have work for an idle robot

    def _note_left_out(self, situation: Situation, plan: "Schedule") -> None:
        problem = situation.problem
        jobs = [self.state.pending[name] for name in problem.task_names.labels()]
        planned = set(plan.task.tolist())
        new = [task for task, job in enumerate(jobs) if task not in planned and job.left_out is None]
        in_time = (Reach(problem).last_departure > -np.inf).sum(1) >= problem.robots_needed if new else ()
        for task, job in enumerate(jobs):
            job.is_seen = True
            if task in planned:
                job.left_out = None
        for task in new:
            ends = [task] if problem.partner[task] < 0 else [task, problem.partner[task]]
            if all(in_time[end] for end in ends):
                jobs[task].left_out = reasons.PASSED_OVER
            elif not (problem.duration[ends] < np.inf).all(0).any():
                jobs[task].left_out = reasons.UNABLE
            else:
                has_deadline = (problem.deadline[ends] < np.inf).any()
                jobs[task].left_out = reasons.OUT_OF_REACH if has_deadline else reasons.OUT_OF_SHIFT

    def _follow(self, visits: list[PlannedVisit], later: list[PlannedVisit]) -> None:
        state, course = self.state, self.course
        kept = {visit.task for visit in later}
        old = [each[:2] for each in (*course.visits, *course.later) if each.task not in kept]
        course.changes += changes([each for each in old if each[0] in state.pending], [each[:2] for each in visits])
        course.visits = visits
        course.later = [visit for visit in later if visit.task in state.pending and visit.robot in state.positions]
        course.short_of_charge = None
        # A policy that gives only the moves to begin now must be asked again when more become possible.
        settled = visits if self._has_a_large_backlog() else []
        tasks, robots = {visit.task for visit in settled}, {visit.robot for visit in settled}
        openings = [job.earliest for name, job in state.pending.items() if name not in tasks]
        openings += [at.free for name, at in state.resting(course.now).items() if name not in robots]
        threshold = course.now * (1 + TIME_ROUNDING)
        course.stale_at = min((time for time in openings if time > threshold), default=math.inf)

    def send(self, replanned: bool, began: float) -> Decision:
        """The robots that must leave now to keep to the current plan, and those that go to charge."""
        state, course, now = self.state, self.course, self.course.now
        teams = due(state, course.visits, now, self.policy.firm) if course.stale_at > now else {}
        sent = self._send_teams(teams) if teams else []
        if teams and (len(sent) < len(teams) or state.doubted):
            # What was kept for the robots just sent may now be left to the doubted ones.
            course.stale_at = min(course.stale_at, just_after(now) if sent else math.inf)
        leaving = departures(state, course.visits, now) if course.stale_at > now else {}
        stops = see_to_the_idle(self, leaving)
        new = {*sent, *stops}
        moves = [move for move in state.forecast(now).moves if move.task in new] if new else []
        course.assumed = course.assumed | {str(move.task): move.finish for move in moves if move.charger is None}
        decision = Decision(
            moves=(*moves, *course.homeward),
            recalled=tuple(course.recalled),
            dropped=tuple(course.dropped),
            changes=tuple(course.changes),
            reasons=tuple(course.reasons),
            next_time=self.next_time(),
            replanned=replanned,
            seconds=clock.wall() - began,
        )
        course.clear_news()
        _log(decision, now)
        return decision

    def _send_teams(self, teams: dict[str, list[str]]) -> list[str]:
        """Whatever the policy, no robot is sent with too little charge or room. What must follow then waits too."""
        state, course, now = self.state, self.course, self.course.now
        self.end_top_ups([robot for team in teams.values() for robot in team], "it has work")
        positions = state.forecast(now).positions
        sent: list[str] = []
        held: set[str] = set()
        moved: set[str] = set()
        for name, team in teams.items():
            if moved.intersection(team):
                positions = state.forecast(now).positions
            job, members = state.pending[name], [positions[robot] for robot in team]
            if held.intersection(team) or state.pending.keys() & job.predecessors or not self._is_fit(job, members):
                held.update(team)
                continue
            state.send(name, members, now)
            course.short_of_charge = None
            moved.update(team)
            sent.append(name)
        course.visits = [visit for visit in course.visits if visit.task not in teams]
        if held:
            course.visits, course.later = [], [*course.visits, *course.later]
        return sent

    def _is_fit(self, job: OpenTask, team: list[Whereabouts]) -> bool:
        robot = team[0].robot
        if job.is_dropoff and job.carrier != robot.name:
            return False
        if job.load and not job.is_dropoff and robot.payload is not None:
            on_board = sum(load.load for load in self.state.cargo().get(robot.name, ()) if not load.team)
            if on_board + job.load > robot.payload * (1 + TOLERANCE / 2):
                return False
        return not within_range(self.state, [job], team, np.zeros((1, len(team)))).any()

    def impose(self, now: float, recalled: list[str], dropped: list[str], moves: list[Move]) -> None:
        """Take a decision that was made before, in place of making one."""
        state, course = self.state, self.course
        self.surprise(now)
        course.arrivals.begin(now)
        self.recall(recalled, "", ends=True)
        for name in dropped:
            if name in state.jobs:
                self.drop(name, "")
        self._end_shifts()
        for name, team in groupby(moves, key=lambda move: move.task):
            own = list(team)
            if name is None:
                for robot in state.positions.keys() & {move.robot for move in own}:
                    self.dismiss(robot, now, was_lost=False)
                continue
            if own[0].charger is not None:
                dock = next(dock for dock in state.site.docks if dock.name == own[0].charger)
                slot, _ = first_free_slot(state, dock, own[0].robot, now)
                state.add(stop_job(name, dock, slot, own[0].finish - own[0].start, now, yields=False))
            state.send(name, [state.forecast(now).positions[move.robot] for move in own], now)
        course.visits, course.later = [], [*course.visits, *course.later]
        course.clear_news()

    def next_time(self) -> float | None:
        state, course, now = self.state, self.course, self.course.now
        times = [review(state, now).next_time]
        cargo = state.cargo() if any(at.robot.shift_end is not None for at in state.positions.values()) else {}
        for name, (robot, spot, free, *_) in state.resting(now).items():
            if state.pending:
                times.append(max(free, course.stale_at))
            if robot.shift_end is not None and name not in cargo and (leg := state.way_home(robot, spot)):
                times.append(max(free, robot.shift_end - leg))
        if course.stale_at > now:
            times += [leave for leave, _ in departures(state, course.visits, now).values()]
        soonest = min(times, default=math.inf)
        if soonest == math.inf and state.pending:  # wake to report a task that no robot could reach
            expected = [due.time for due in state.forecast(now).due.values()]
            lapse = min(math.inf if job.carrier else job.lapse for job in state.pending.values())
            soonest = max(lapse, just_after(max([now, *expected])))
        if soonest == math.inf:
            return None
        return soonest if soonest > now else just_after(now)


def _log(decision: Decision, now: float) -> None:
    if not LOG.isEnabledFor(logging.INFO):
        return
    for reason in decision.reasons:
        LOG.log(logging.DEBUG if reason.kind == "wait" else logging.INFO, "%.12g: %s", now, reason)
    for move in decision.moves:
        goal = "home" if move.task is None else f"to {move.task!r}"
        LOG.info("%.12g: robot %r is sent %s, and should finish at %.12g", now, move.robot, goal, move.finish)
