"""Tiny scheduling problems, and their optimum by enumeration."""

import math
import random
from functools import partial
from itertools import chain, combinations, permutations, product

from hypothesis import strategies as st

import lightning_magnet as lm

FURTHER_TERMS = ("robots", "response")
GIVEN_TERMS = ("pair_costs", "leg_costs", "dropped")


def rows(*entries):
    return [dict(zip(("task", "robot", "start", "finish"), entry)) for entry in entries]


@st.composite
def tiny_problems(draw):
    tasks, robots = draw(st.integers(1, 4)), draw(st.integers(1, 2))
    unit = draw(st.sampled_from([1, 0.1, 1 / 3, math.pi, 3600]))
    time, task = st.integers(1, 6).map(lambda count: count * unit), st.integers(0, tasks - 1)
    waits = st.fixed_dictionaries({"task": task, "after": task, "delay": st.just(0) | time})
    return lm.SchedulingProblem(
        duration=[
            [draw(time if robot == at % robots else st.none() | time) for robot in range(robots)] for at in range(tasks)
        ],
        location=[draw(st.none() | st.tuples(st.integers(0, 2), st.integers(0, 1))) for _ in range(tasks)],
        safety_radius=draw(st.sampled_from([0, 1, 1.5])),
        deadlines=draw(st.lists(st.fixed_dictionaries({"task": task, "time": time.map(lambda t: 2 * t)}), max_size=3)),
        waits=[wait for wait in draw(st.lists(waits, max_size=3)) if wait["task"] != wait["after"]],
        releases=draw(st.lists(st.fixed_dictionaries({"task": task, "time": time}), max_size=1)),
        available=draw(st.lists(st.fixed_dictionaries({"robot": st.just(0), "time": time}), max_size=1)),
    )


def best_by_enumeration(problem):
    """Infinite where there is no schedule."""
    (tasks, robots), best = problem.shape, math.inf
    for order, robot in product(permutations(range(tasks)), product(range(robots), repeat=tasks)):
        finish = {}
        for task in order:
            earlier = [
                end
                for other, end in finish.items()
                if robot[other] == robot[task]
                or math.dist(problem.location[task], problem.location[other]) <= problem.safety_radius
            ]
            waited = [finish.get(wait.after, math.inf) + wait.delay for wait in problem.waits if wait.task == task]
            start = max(problem.release[task], problem.available[robot[task]], *earlier, *waited)
            finish[task] = start + problem.duration[task, robot[task]]
        if all(end <= problem.deadline[task] * (1 + 1e-12) for task, end in finish.items()):
            best = min(best, max(finish.values()))
    return best


def mixed_fields(seed, most_tasks=4):
    """The JSON form of a tiny problem, in which each feature is present or not at random."""
    rng = random.Random(seed)
    tasks, robots = rng.randint(1, most_tasks), rng.randint(1, 3)
    unit = rng.choice([1, 1, 0.1, math.pi])
    jitter = rng.choice([0, 0, 1])

    def time(least, most):
        return unit * (rng.randint(least, most) + jitter * rng.random())

    def some(key, count, make):
        return [{key: at, **make()} for at in range(count) if rng.random() < 0.4]

    def points(count):
        return [[rng.randint(0, 3) for _ in range(axes)] for _ in range(count)]

    axes = rng.choice([2, 2, 3])
    size = [rng.choice([1, 1, 2, min(3, robots)]) if robots > 1 else 1 for _ in range(tasks)]
    fields = {
        "duration": [[None if rng.random() < 0.1 else time(0, 5) for _ in range(robots)] for _ in range(tasks)],
        "location": points(tasks),
    }
    optional = {
        "safety_radius": rng.choice([1, 1.5, [rng.randint(0, 2) for _ in range(tasks)]]),
        "places": [rng.choice(["pit", "roof", None]) for _ in range(tasks)],
        "deadlines": some("task", tasks, lambda: {"time": time(3, 20)}),
        "releases": some("task", tasks, lambda: {"time": time(0, 6)}),
        "available": some("robot", robots, lambda: {"time": time(0, 4)}),
        "waits": [
            {"task": task, "after": after, "delay": time(1, 3) if after > task else time(0, 2)}
            for task, after in permutations(range(tasks), 2)
            if rng.random() < (0.3 if after < task else 0.03)
        ],
        "team_size": size,
        "shift_ends": some("robot", robots, lambda: {"time": time(5, 22)}),
        "soft_deadlines": some("task", tasks, lambda: {"time": time(0, 9)}),
        "values": [{"task": task, "value": time(0, 4)} for task in range(tasks) if rng.random() < 0.7],
        "objective": {term: rng.choice([0, 0.1, 1, 5, rng.random()]) for term in ("makespan", "travel", "lateness")},
    }
    fields |= {key: value for key, value in optional.items() if rng.random() < 0.5}
    if rng.random() < 0.4:
        fields["skills"] = [[skill for skill in "ab" if rng.random() < 0.75] for _ in range(robots)]
        fields["needs"] = [{skill: rng.randint(1, most) for skill in "ab" if rng.random() < 0.4} for most in size]
    if rng.random() < 0.7:
        fields["speed"] = [rng.choice([0.5, 1, 3]) / unit for _ in range(robots)]
        if rng.random() < 0.3:
            fields["distance"] = [[rng.randint(0, 6) for _ in range(tasks + robots)] for _ in range(tasks + robots)]
        elif rng.random() < 0.85:
            fields["home"] = points(robots)
        fields["return_home"] = ("home" in fields or "distance" in fields) and rng.random() < 0.5
    return fields


def with_term(fields, seed, term):
    """The same problem with a weight on a further term, and at random on the others."""
    rng = random.Random(f"{term} {seed}")
    weights = [0.1, 1, 7, 1000, rng.random()]
    objective = fields.get("objective", {}) if rng.random() < 0.8 else {}
    objective = objective | {name: rng.choice(weights) for name in FURTHER_TERMS if rng.random() < 0.2}
    fields = fields | {"objective": objective | {term: rng.choice(weights)}}
    if term == "lateness":
        due = [{"task": task, "time": rng.randint(0, 6)} for task in range(len(fields["duration"]))]
        fields["soft_deadlines"] = [entry | {"weight": rng.choice([0, *weights])} for entry in due]
    return fields


def with_given(fields, seed, term=None):
    """The same problem with one of the `GIVEN_TERMS`, and at random the others. Legs cost only where robots move."""
    rng = random.Random(f"given {term} {seed}")
    terms = {term or rng.choice(GIVEN_TERMS), *(name for name in GIVEN_TERMS if rng.random() < 0.4)}
    tasks, robots = len(fields["duration"]), len(fields["duration"][0])
    unit, jitter = rng.choice([1, 1, 0.1, math.e, 500]), rng.choice([0, 0, 1])

    def costs(rows, columns):
        cells = [0, 0, 1, 2, 5, 20]
        return [[unit * (rng.choice(cells) + jitter * rng.random()) for _ in range(columns)] for _ in range(rows)]

    places = tasks + robots + len(fields.get("chargers", []))
    added = {"pair_costs": costs(tasks, robots), "leg_costs": costs(places, places)}
    added = {key: table for key, table in added.items() if key in terms}
    if "leg_costs" in terms and "speed" not in fields:
        added["speed"] = [1] * robots
    if "dropped" in terms:
        values = enumerate(costs(1, tasks)[0])
        added["values"] = [{"task": task, "value": value} for task, value in values if rng.random() < 0.8]
    objective = fields.get("objective", {"makespan": 1}) if rng.random() < 0.75 else {}
    return fields | added | {"objective": objective | {name: rng.choice([0.5, 1, 1, 3]) for name in sorted(terms)}}


def best_of_fields(fields):
    """The least dropped value and then the least objective, or None. It reads the JSON form and nothing of ours."""
    for dropped, choices in by_dropped_value(fields):
        objectives = [each for steps in choices if (each := objective_of(fields, steps)) is not None]
        if objectives:
            return dropped, min(objectives)
    return None


def by_dropped_value(fields):
    """Each value that may be dropped, from the least, with every list of tasks and their teams that drops so much.

    A value that is traded in the objective counts as 0 here.
    """
    tasks = len(fields["duration"])
    is_traded = fields.get("objective", {}).get("dropped")
    values = {entry["task"]: 0 if is_traded else entry["value"] for entry in fields.get("values", [])}
    teams = [list(_teams(fields, task)) for task in range(tasks)]
    orders = {}
    for order in chain(*(permutations(range(tasks), count) for count in range(tasks + 1))):
        dropped = round(sum(values.get(task, math.inf) for task in range(tasks) if task not in order), 9)
        orders.setdefault(dropped, []).append(order)
    for dropped in sorted(set(orders) - {math.inf}):
        yield (
            dropped,
            [list(zip(order, each)) for order in orders[dropped] for each in product(*(teams[task] for task in order))],
        )


def _teams(fields, task):
    needs = fields["needs"][task] if "needs" in fields else {}
    stated = fields.get("team_size")
    size = (stated[task] if isinstance(stated, list) else stated) or max(needs.values(), default=1)
    able = [robot for robot, time in enumerate(fields["duration"][task]) if time is not None]
    sizes = range(1, len(able) + 1) if size == "any" else [size]
    for team in chain(*(combinations(able, size) for size in sizes)):
        if all(sum(skill in fields["skills"][robot] for robot in team) >= count for skill, count in needs.items()):
            yield team


def near(fields, first, second):
    radius = fields.get("safety_radius", 0)
    radius = max(radius[first], radius[second]) if isinstance(radius, list) else radius
    places = fields.get("places")
    same_place = places and places[first] and places[first] == places[second]
    close = math.dist(fields["location"][first], fields["location"][second]) <= radius
    return same_place or (close and not fields.get("share_locations"))


def leg_time(fields, robot, origin, target):
    """Places are the tasks, the homes and the chargers."""
    if "speed" not in fields or origin == target:
        return 0
    if "distance" in fields:
        return fields["distance"][origin][target] / fields["speed"][robot]
    homes = fields.get("home", [None] * len(fields["speed"]))
    points = [*fields["location"], *homes, *(charger["location"] for charger in fields.get("chargers", []))]
    return math.dist(points[origin], points[target]) / fields["speed"][robot] if points[origin] else 0


def leg_cost(fields, robot, origin, target):
    """A robot that has no home starts at its first task."""
    tasks = len(fields["duration"])
    is_nowhere = origin == tasks + robot and "home" not in fields and "distance" not in fields
    return fields["leg_costs"][origin][target] if "leg_costs" in fields and not is_nowhere else 0


def cost_of_choices(fields, steps):
    """The weighted costs of the pairs, and of the tasks that are left out."""
    weights, teams = fields.get("objective", {}), dict(steps)
    pairs = sum(fields["pair_costs"][task][robot] for task, team in steps for robot in team if "pair_costs" in fields)
    dropped = sum(entry["value"] for entry in fields.get("values", []) if entry["task"] not in teams)
    return weights.get("pair_costs", 0) * pairs + weights.get("dropped", 0) * dropped


def stated_time(fields, key, at, absent):
    """A task's or a robot's time under a key such as "deadlines"."""
    return next((entry["time"] for entry in fields.get(key, []) if entry.get("task", entry.get("robot")) == at), absent)


def objective_of(fields, steps, leg_time=leg_time, leg_cost=leg_cost):
    """Of these tasks and teams in this order, each as early as it can be. None if that breaks a limit of time."""
    time = partial(stated_time, fields)
    tasks = len(fields["duration"])
    finish, last = {}, {}
    travel = lateness = makespan = leg_costs = 0
    for task, team in steps:
        start = time("releases", task, 0)
        for robot in team:
            leg = leg_time(fields, robot, last.get(robot, tasks + robot), task)
            start = max(start, (finish[last[robot]] if robot in last else time("available", robot, 0)) + leg)
            travel += leg
            leg_costs += leg_cost(fields, robot, last.get(robot, tasks + robot), task)
            last[robot] = task
        for wait in fields.get("waits", []):
            if wait["task"] == task:
                start = max(start, finish.get(wait["after"], math.inf) + wait["delay"])
        start = max([start, *(end for other, end in finish.items() if near(fields, task, other))])
        finish[task] = start + max(fields["duration"][task][robot] for robot in team)
        if finish[task] == math.inf or finish[task] > time("deadlines", task, math.inf) + 1e-11:
            return None
        for entry in fields.get("soft_deadlines", []):
            if entry["task"] == task:
                lateness += entry.get("weight", 1) * max(0, finish[task] - entry["time"])
    for robot, task in last.items():
        leg = leg_time(fields, robot, task, tasks + robot) if fields.get("return_home") else 0
        if finish[task] + leg > time("shift_ends", robot, math.inf) + 1e-11:
            return None
        travel += leg
        leg_costs += leg_cost(fields, robot, task, tasks + robot) if fields.get("return_home") else 0
        makespan = max(makespan, finish[task] + leg)
    weights = fields.get("objective", {"makespan": 1})
    terms = {"makespan": makespan, "travel": travel, "lateness": lateness, "robots": len(last)}
    terms["response"] = sum(end - time("releases", task, 0) for task, end in finish.items())
    terms["leg_costs"] = leg_costs
    return sum(weights.get(term, 0) * amount for term, amount in terms.items()) + cost_of_choices(fields, steps)
