"""What schedulenet-plus is shown, against values worked out from the problem itself."""

import math

import numpy as np
import pytest
from pytest import approx

import lightning_magnet as lm
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.scheduling.data.batteries import NO_STOPS
from lightning_magnet.scheduling.data.partial_schedule import Solution, place_first
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.generators import GENERATORS
from lightning_magnet.scheduling.learning.plus.columns import (
    CliqueColumn,
    ForecastColumn,
    MoveColumn,
    Relation,
    RobotColumn,
)
from lightning_magnet.scheduling.learning.plus.episode import Episode, Episodes, Rows
from lightning_magnet.scheduling.learning.plus.observation import CLIQUES, Observation
from tests.support import scheduling

pytestmark = pytest.mark.bounds

MOVES = 14


def observed(problem, order=(), robot=None):
    """The episode and its frontier after placing these tasks."""
    episode = Episode.begun(ProblemData.of(problem), 1, MOVES, Deadline())
    robot = np.zeros(problem.shape[0], np.int64) if robot is None else robot
    place_first(episode.data, episode.partial, np.array(order, np.int64), robot, NO_STOPS, np.array([len(order)]))
    observation = Observation.blank(1, MOVES)
    Episodes([episode]).step(Rows.of([episode]), observation, 0, 1)
    return episode, observation


def frontier(problem, order=(), robot=None):
    """Also the shop, and each move as a task and its team."""
    episode, observation = observed(problem, order, robot)
    moves = zip(episode.moves.task[0], episode.moves.team[0], episode.moves.size[0])
    return episode.data, observation, [(task, *sorted(team[:size])) for task, team, size in moves if task >= 0]


def unsquashed(feature):
    return math.copysign(((abs(feature) / 2 + 1) ** 4 - 1) / 2, feature)


def time_of(feature, data):
    return approx(math.expm1(feature) * data.unit, abs=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_each_moves_times_and_relations_are_those_of_the_problem(seed):
    problem = scheduling((20, 4), seed)
    plan = lm.solve(problem, "dispatch", do_what_fits=True).plan.by_start()
    placed = Solution.of_schedule(problem, ProblemData.of(problem), plan.select(np.arange(8)))
    data, observation, moves = frontier(problem, placed.order, placed.robot)
    past = list(placed.schedule(data).entries())

    def near(task, other):
        return math.dist(problem.location[task], problem.location[other]) <= 1

    def start(task, robot):
        blocked = [finish for other, by, _, finish in past if by == robot or near(task, other)]
        waited = [
            end + w.delay for w in problem.waits for other, _, _, end in past if (w.task, w.after) == (task, other)
        ]
        return max([0, *blocked, *waited])

    now = min(start(*move) for move in moves)
    for at, (task, robot) in enumerate(moves):
        features = observation.moves[0, at]
        assert start(task, robot) - now == time_of(features[MoveColumn.START], data)
        assert problem.duration[task, robot] - problem.duration[task].min() == time_of(
            features[MoveColumn.SLOWNESS], data
        )
        assert features[MoveColumn.STARTS_NOW] == (start(task, robot) == now)
        assert features[MoveColumn.DURATION] == approx(problem.duration[task, robot] / (3 * data.unit) - 1.5, abs=1e-5)
        for other_at, (other, other_robot) in enumerate(moves[:at]):
            kinds = [[Relation.NONE, Relation.SAME_ROBOT], [Relation.NEAR, Relation.NEAR_ON_THE_SAME_ROBOT]]
            kind = Relation.SAME_TASK if task == other else kinds[near(task, other)][int(robot == other_robot)]
            assert observation.relation[0, at, other_at] == observation.relation[0, other_at, at] == kind


def test_a_move_that_dooms_a_deadline_is_shown_as_overdue_and_not_allowed():
    problem = lm.SchedulingProblem([[5], [2]], deadlines=[{"task": 1, "time": 4}])
    data, observation, moves = frontier(problem)
    doomed, safe = moves.index((0, 0)), moves.index((1, 0))
    assert observation.allowed[0].nonzero()[0].tolist() == [safe]
    assert time_of(observation.moves[0, doomed, MoveColumn.OVERDUE], data) == 3
    assert observation.moves[0, [doomed, safe], MoveColumn.HAS_DEADLINE].tolist() == [0, 1]


def test_zones_come_busiest_first_and_robots_soonest_first():
    late = [{"robot": 0, "time": 6}]
    problem = lm.SchedulingProblem([[2, 2], [4, 4], [5, 5]], [[0, 0], [9, 9], [9, 9]], available=late)
    data, observation, moves = frontier(problem)
    cliques, robots = observation.others[0, :CLIQUES], observation.others[0, CLIQUES:-1]
    assert cliques[:, CliqueColumn.PRESENT].tolist() == [1, 1, 0, 0, 0]
    assert [time_of(work + 2, data) for work in cliques[:2, CliqueColumn.WORK]] == [9, 2]
    assert [time_of(free, data) for free in robots[:2, RobotColumn.FREE]] == [0, 6]
    assert observation.relation[0, moves.index((2, 1)), MOVES:].nonzero()[0].tolist() == [0, CLIQUES]


@pytest.mark.parametrize("seed", range(3))
def test_each_offered_team_holds_the_skills_and_is_shown_with_its_true_way(seed):
    problem = GENERATORS["skilled-teams"].draw((12, 10), np.random.default_rng(seed))
    data, observation, moves = frontier(problem)
    assert len(set(moves)) == len(moves) > 5
    for at, (task, *team) in enumerate(moves):
        assert sorted(problem.skills[robot][0] for robot in team) == sorted(problem.needs[task])
        legs = np.array([math.dist(problem.home[robot], problem.location[task]) / 0.2 for robot in team])
        shown = [
            unsquashed(observation.prospects[0, at, column])
            for column in (ForecastColumn.LEG, ForecastColumn.TEAM_WAIT)
        ]
        assert np.multiply(shown, data.unit) == approx([legs.mean(), legs.max() - legs.mean()], abs=1e-4)


def test_the_forecast_of_a_job_shop_has_each_machines_work_and_each_jobs_tail():
    problem = GENERATORS["job-shop"].draw((12, 4), np.random.default_rng(0))
    forecast = observed(problem)[0].forecast
    length = problem.duration.min(1)
    assert forecast.load == approx(np.bincount(problem.duration.argmin(1), length))
    jobs = length.reshape(3, 4)
    assert forecast.tail == approx((jobs.sum(1, keepdims=True) - jobs.cumsum(1)).ravel())
    assert forecast.head == approx((jobs.cumsum(1) - jobs).ravel())


def test_the_forecast_steers_flexible_work_away_from_a_bottleneck():
    problem = lm.SchedulingProblem([[9, np.inf]] * 4 + [[4, 4]] * 4)
    load = observed(problem)[0].forecast.load
    assert load.sum() == approx(52) and load[1] > 13
