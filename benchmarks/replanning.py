"""The time of a steady re-plan and what it changes, and the time of a decision in a fleet that runs for long."""

import gc
import resource
import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import Annotated, NamedTuple

import cpu_clock
import numpy as np
import pandas as pd
import typer
from measuring import UNSEEN, of_kind, show

import lightning_magnet as lm
from lightning_magnet.core import clock
from lightning_magnet.core.problem import ChangeKind
from lightning_magnet.scheduling.arguments import TaskValue
from lightning_magnet.scheduling.online.replanning.changes import disruptions
from lightning_magnet.scheduling.online.simulator.records import robot_of, tasks_of

app = typer.Typer(callback=cpu_clock.options)

PENDING, ROBOTS = 40, 6


class Arrival(NamedTuple):
    """A plan that has been followed until `now`, when one more task becomes known."""

    problem: lm.SchedulingProblem
    plan: list[lm.Row]
    now: float
    fresh: lm.Result


def arrivals_of(kind: str, seed: int, number: int) -> Iterator[Arrival]:
    """The old plan is `auto`'s, and about `PENDING` of its tasks have not started. Infeasible draws are passed over."""
    for problem in of_kind(f"{kind}:{PENDING + ROBOTS + 1}x{ROBOTS}", number, seed):
        if kind == "arrivals":  # all known at once, with more work than fits before the deadlines
            problem = replace(
                problem, releases=(), deadlines=[(t._replace(time=t.time / 4)) for t in problem.deadlines]
            )
        new = max(set(range(problem.shape[0])) - {wait.after for wait in problem.waits})
        duration = problem.duration.copy()
        duration[new] = np.inf
        values = [*(entry for entry in problem.values if entry.task != new), TaskValue(new, 0.0)]
        old = lm.solve(replace(problem, duration=duration, values=values))
        if old.plan is not None:
            now = sorted({row["task"]: row["start"] for row in old.rows}.values())[ROBOTS]
            fresh = lm.replan(problem, old, now, fresh=True)
            if fresh.plan is not None:
                yield Arrival(problem, old.rows, now, fresh)


def steadiness_row(cases: list[Arrival], repeats: int) -> dict[str, str]:
    records = []
    lm.replan(*cases[0][:3])
    for (problem, plan, now, fresh), seed in ((case, seed) for case in cases for seed in range(repeats)):
        problem = replace(problem)  # with nothing cached
        began = clock.now()
        result = lm.replan(problem, plan, now, seed=seed)
        seconds = clock.now() - began
        pending = problem.shape[0] - 1 - len(result.plan.past)
        offered = problem.value[problem.value < np.inf].sum() or np.nan
        records.append(
            {
                "moved": sum(change.kind is ChangeKind.MOVED for change in result.changes) / pending,
                "changed": disruptions(result.changes) / pending,
                "fresh": disruptions(fresh.changes) / pending,
                "objective": result.objective / fresh.objective - 1,
                "value": ((result.dropped_value or 0) - (fresh.dropped_value or 0)) / offered,
                "seconds": seconds,
            }
        )
    found = pd.DataFrame(records)

    def mean_and_most(column: str) -> str:
        return "" if found[column].isna().all() else f"{found[column].mean():.1%} ({found[column].max():.1%})"

    return {
        "problems": str(len(cases)),
        "moved": mean_and_most("moved"),
        "changed in any way": mean_and_most("changed"),
        "by a fresh plan": f"{found['fresh'].mean():.0%}",
        "objective over fresh": mean_and_most("objective"),
        "more of the value dropped": mean_and_most("value"),
        "ms, median": f"{1000 * found['seconds'].median():.1f}",
        "ms, 99%": f"{1000 * found['seconds'].quantile(0.99):.1f}",
    }


@app.command()
def steadiness(
    kinds: Annotated[list[str] | None, typer.Option("--kind")] = None,
    number: Annotated[int, typer.Option("--count")] = 30,
    repeats: Annotated[int, typer.Option(help="Seeds for each problem.")] = 5,
) -> None:
    """One new task among 40 pending ones on 6 robots: the mean, and in brackets the worst. `replan` is timed whole."""
    kinds = kinds or ["tours", "standard", "plant", "arrivals"]
    rows = [{"kind": kind} | steadiness_row(list(arrivals_of(kind, UNSEEN, number)), repeats) for kind in kinds]
    show("A steady re-plan beside a fresh one", rows, "steadiness")


def size_of(root: object) -> int:
    """The bytes of all the data that an object holds."""
    seen, stack, total = set(), [root], 0
    while stack:
        each = stack.pop()
        if id(each) not in seen and not callable(each):
            seen.add(id(each))
            total += sys.getsizeof(each)
            stack += gc.get_referents(each)
    return total


def endless_events(fleet: lm.Fleet, day: lm.SchedulingProblem, rng: np.random.Generator) -> Iterator[float]:
    """Keep the fleet at `PENDING` tasks, like the day's but with longer windows. Yields the time after each event."""
    now = 0.0
    started = set()
    names, tasks = map(str, count()), tasks_of(day)
    while True:
        if len(fleet.pending) <= PENDING:
            task = tasks[rng.integers(len(tasks))]
            near_it = task.location + rng.normal(0, 0.01, 2)
            deadline = now + rng.uniform(30, 60)
            fleet.add_task(replace(task, name=next(names), location=near_it, release=0, deadline=deadline), now)
        else:
            times = {move.task: move.finish if move.task in started else move.start for move in fleet.under_way}
            name = min(times, key=times.__getitem__)
            now = max(now, times[name])
            (fleet.finish_task if name in started else fleet.start_task)(name, now)
            started ^= {name}
        yield now


@app.command()
def endurance(method: str = "auto", events: int = 10_000, parts: int = 5) -> None:
    """One fleet of 6 robots with 40 pending tasks, asked to decide after every event."""
    day = of_kind("arrivals", 1)[0]
    lm.simulate("arrivals:20x3", method)
    fleet = lm.Fleet([robot_of(day, robot) for robot in range(ROBOTS)], method, objective=day.objective)
    arrival_process = endless_events(fleet, day, np.random.default_rng(UNSEEN))
    rows = []
    for part in range(1, parts + 1):
        decisions = (fleet.decide(next(arrival_process)) for _ in range(events // parts))
        milliseconds = [1000 * decision.seconds for decision in decisions if decision.replanned]
        rows.append(
            {
                "events": part * (events // parts),
                "re-plans": len(milliseconds),
                "ms, median": f"{np.median(milliseconds):.1f}",
                "ms, 99%": f"{np.percentile(milliseconds, 99):.1f}",
                "the fleet's kB": size_of(fleet) // 1000,
                "the process's peak MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
            }
        )
    show(f"{method}, in parts of {events // parts} events", rows)


if __name__ == "__main__":
    app()
