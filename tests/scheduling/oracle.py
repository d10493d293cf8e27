"""Tiny scheduling problems, and their optimum by enumeration."""

import math
from itertools import permutations, product

from hypothesis import strategies as st

import lightning_magnet as lm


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
