"""Made-up planners, each with a rule that the problems do not state. Writes their days, with the plans, as JSON lines.

python benchmarks/planners.py RULE FILE [DAYS] [SEED]
"""

import json
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

import lightning_magnet as lm
from lightning_magnet.core.arrays import FloatArray

ROBOTS = ["Ada", "Bo", "Cy", "Di", "Ed"]
STATIONS = np.random.default_rng(0).uniform(0, 100, (60, 2)).round(1)
DOCKS = np.array([[20.0, 20], [80, 25], [50, 50], [25, 80], [75, 75]])
Day = tuple[lm.SchedulingProblem | lm.AssignmentProblem, list[lm.Row]]


def _features(rng: np.random.Generator, tasks: int) -> tuple[FloatArray, FloatArray]:
    """A task's weight, urgency and label, and a robot's strength, age and paint. The third ones never matter."""
    of_tasks = np.stack([rng.integers(1, 4, tasks), rng.random(tasks) < 0.3, rng.random(tasks).round(2)], 1)
    strength = rng.permutation([3, *rng.integers(1, 4, len(ROBOTS) - 1)])
    return of_tasks, np.stack([strength, *rng.random((2, len(ROBOTS))).round(2)], 1)


def _shift(rng: np.random.Generator, at_stations: bool = False) -> lm.SchedulingProblem:
    """Its stated objective is the makespan, which none of the planners cares for."""
    tasks = int(rng.integers(16, 25))
    of_tasks, of_robots = _features(rng, tasks)
    return lm.SchedulingProblem(
        rng.integers(5, 15, tasks),
        location=rng.permutation(STATIONS)[:tasks] if at_stations else rng.uniform(0, 100, (tasks, 2)).round(1),
        robots=ROBOTS,
        speed=np.ones(len(ROBOTS)),
        home=DOCKS if at_stations else rng.uniform(0, 100, (len(ROBOTS), 2)).round(1),
        task_features=of_tasks,
        robot_features=of_robots,
        task_feature_names=["weight", "urgent", "label"],
        robot_feature_names=["strength", "age", "paint"],
    )


def _timed(problem: lm.SchedulingProblem, visits: list[tuple[int, int]]) -> list[lm.Row]:
    """Each task and robot in turn, as early as the robot can be there."""
    where, free, rows = problem.home.copy(), np.zeros(len(ROBOTS)), []
    for task, robot in visits:
        start = free[robot] + np.linalg.norm(problem.location[task] - where[robot])
        where[robot], free[robot] = problem.location[task], start + problem.duration[task, robot]
        rows.append({"task": task, "robot": ROBOTS[robot], "start": float(start)})
    return rows


def nearest(rng: np.random.Generator) -> Day:
    """Down the list, each task goes to the robot whose last task is nearest, of those that are strong enough."""
    problem = _shift(rng)
    where, visits = problem.home.copy(), []
    for task, (weight, _, _) in enumerate(problem.task_features):
        distance = np.linalg.norm(where - problem.location[task], axis=1)
        robot = int(np.where(problem.robot_features[:, 0] >= weight, distance, np.inf).argmin())
        where[robot] = problem.location[task]
        visits.append((task, robot))
    return problem, _timed(problem, visits)


def territories(rng: np.random.Generator) -> Day:
    """Each robot has the stations nearest its dock, and sweeps them from west to east.

    A task that is too heavy for it goes to the nearest dock whose robot can lift it. One that is both urgent and light
    goes to the youngest robot.
    """
    problem = _shift(rng, at_stations=True)
    strength, age, _ = problem.robot_features.T
    visits = []
    for task in np.argsort(problem.location[:, 0]).tolist():
        weight, urgent, _ = problem.task_features[task]
        distance = np.where(strength >= weight, np.linalg.norm(DOCKS - problem.location[task], axis=1), np.inf)
        visits.append((task, int((age if urgent and weight == 1 else distance).argmin())))
    return problem, _timed(problem, visits)


def _hidden_costs(of_tasks: FloatArray, of_robots: FloatArray) -> FloatArray:
    """Tasks by robots: for each step of weight over the robot's strength, and for an urgent task on an old robot."""
    return 25 * np.maximum(0, of_tasks[:, :1] - of_robots[:, 0]) + 50 * of_tasks[:, 1:2] * of_robots[:, 1]


def optimum(rng: np.random.Generator) -> Day:
    """The least sum of the travel and the hidden costs that a long search finds."""
    problem = _shift(rng)
    costs = _hidden_costs(problem.task_features, problem.robot_features)
    hidden = replace(problem, pair_costs=costs, objective={"travel": 1, "pair_costs": 1})
    search = lm.Search(hidden)
    for temperature in (3.0, 2.0, 1.2, 0.6):
        search.run(800, temperature)
    return problem, search.run(1000).all_rows()


def _mission(rng: np.random.Generator) -> lm.AssignmentProblem:
    """An attempt takes an hour and the flight there."""
    tasks = int(rng.integers(16, 25))
    of_tasks, of_agents = _features(rng, tasks)
    flight = np.linalg.norm(rng.random((len(ROBOTS), 1, 2)) - rng.random((tasks, 2)), axis=-1)
    return lm.AssignmentProblem(
        capacity=rng.integers(5, 12, len(ROBOTS)),
        reward=rng.integers(20, 100, tasks),
        probability=rng.uniform(0.6, 0.95, flight.shape).round(2),
        cost=(1 + 2 * flight).round(2),
        agents=ROBOTS,
        task_features=of_tasks,
        agent_features=of_agents,
        task_feature_names=["weight", "urgent", "label"],
        agent_feature_names=["strength", "age", "paint"],
    )


def assignment(rng: np.random.Generator) -> Day:
    """One attempt at a task at most, for the most expected reward less the hidden costs and 15 for each hour."""
    problem = _mission(rng)
    agents, tasks = problem.shape
    hidden = _hidden_costs(problem.task_features, problem.agent_features).T
    gain = problem.probability * problem.reward - 15 * problem.cost - hidden
    once = LinearConstraint(np.tile(np.eye(tasks), agents), ub=1)
    within = LinearConstraint(np.repeat(np.eye(agents), tasks, 1) * problem.cost.ravel(), ub=problem.capacity)
    best = milp(-gain.ravel(), constraints=[once, within], integrality=np.ones(gain.size), bounds=Bounds(0, 1)).x
    chosen = np.argwhere(best.reshape(gain.shape) > 0.5).tolist()
    return problem, [{"agent": ROBOTS[agent], "task": task} for agent, task in chosen]


RULES: dict[str, Callable[[np.random.Generator], Day]] = {
    rule.__name__: rule for rule in (nearest, territories, optimum, assignment)
}


def write(rule: str, path: str, days: str = "460", seed: str = "0") -> None:
    rng = np.random.default_rng([int(seed), list(RULES).index(rule)])
    lines = []
    for _ in range(int(days)):
        problem, rows = RULES[rule](rng)
        lines.append(json.dumps(problem.to_dict() | {"assignment" if rule == "assignment" else "schedule": rows}))
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    write(*sys.argv[1:])
