"""Tasks that appear on the fly: policies side by side, the tuning of prices, steady re-plans, and a long run."""

import dataclasses
import gc
import resource
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations_with_replacement, count
from pathlib import Path
from typing import Annotated, NamedTuple

import cpu_clock
import numpy as np
import pandas as pd
import quiet_days
import typer
from measuring import UNSEEN, of_kind, show
from scipy import optimize
from scipy.stats import qmc

import lightning_magnet as lm
from lightning_magnet.core import clock
from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.core.problem import ChangeKind
from lightning_magnet.evaluation.statistics import Estimate, mean_gap, paired
from lightning_magnet.scheduling.arguments import TaskValue
from lightning_magnet.scheduling.online.policies.learned_prices import at_learned_prices, learned_prices
from lightning_magnet.scheduling.online.policies.methods import Method
from lightning_magnet.scheduling.online.policies.searching import Pricing
from lightning_magnet.scheduling.online.prices.network import PriceWeights
from lightning_magnet.scheduling.online.replanning.changes import disruptions
from lightning_magnet.scheduling.online.simulator.day import robot_of, task_of

app = typer.Typer(callback=cpu_clock.options)
Kinds = Annotated[list[str] | None, typer.Option("--kind", help="A kind with its size, such as arrivals:108x6.")]

VALIDATION = 1717  # the seed of the days that prices are tuned on
RANGES = {
    "time_price": (0.0, 0.25),
    "travel_price": (0.0, 0.2),
    "price_growth": (0.0, 0.25),
    "speed_power": (0.0, 1.5),
    "skill_power": (0.0, 1.5),
}
PENDING, ROBOTS = 40, 6


def compared_method(text: str) -> tuple[Method, Path | None]:
    """A method; a method and a model, as "learned=runs/mine"; other prices, as "priced=time_price:0.1";
    "prices-alone", which is `auto` but turns tasks away at any load; or "fixed-prices", that without its network."""
    method, _, setting = text.partition("=")
    if method == "prices-alone":
        return lm.Policy(learned_prices, checked=False), None
    if method == "fixed-prices":
        return lm.Policy(partial(at_learned_prices, PriceWeights.fixed()), checked=False), None
    if method == "priced" and setting:
        prices = {name: float(price) for name, price in (pair.split(":") for pair in setting.split(","))}
        return lm.Policy(Pricing(**prices), checked=False), None
    return method, Path(setting) if setting else None


def with_margin(estimate: Estimate, scale: float = 1.0, sign: str = "") -> str:
    return f"{estimate.mean * scale:{sign}.1f} ± {estimate.margin * scale:.1f}"


@app.command()
def compare(
    methods: Annotated[list[str] | None, typer.Argument(help=compared_method.__doc__)] = None,
    kinds: Kinds = None,
    number: Annotated[int, typer.Option("--days")] = 100,
    baseline: Annotated[str, typer.Option(help="The method that the others are paired with.")] = "priced",
    overrun: float = 0.0,
    failure_rate: float = 0.0,
    validation: Annotated[bool, typer.Option(help="Use the validation days, to choose among methods.")] = False,
) -> None:
    """The value dropped on unseen days, with 95% intervals. Every method meets the same days and disturbances."""
    methods = list(dict.fromkeys([*(methods or ["auto", "learned", "replan", "rule"]), baseline]))
    for kind in kinds or ["arrivals"]:
        batch = of_kind(kind, number, VALIDATION if validation else UNSEEN)
        dropped, figures = {}, {}
        for text in methods:
            method, model = compared_method(text)
            settings = {"overrun": overrun, "failure_rate": failure_rate, "model": model, "do_what_fits": True}
            played = [lm.simulate(day, method, seed, **settings) for seed, day in enumerate(batch)]
            dropped[text] = pd.DataFrame([day.dropped_value for day in played])
            figures[text] = pd.DataFrame([{**day.figures, "seconds": day.seconds} for day in played]).mean()
        percent = 100 / (float(dropped[baseline][0].mean()) or np.nan)
        rows = [
            {
                "method": text,
                "value dropped": with_margin(mean_gap(dropped[text])),
                f"% over {baseline}": with_margin(paired(dropped[text], dropped[baseline]).difference, percent, "+"),
                **{name: f"{figures[text][name]:.0f}" for name in ("value_done", "travel", "lateness", "changes")},
                "ms per decision": f"{figures[text]['ms_per_decision']:.1f}",
                "s per day": f"{figures[text]['seconds']:.2f}",
            }
            for text in methods
        ]
        show(f"{kind}, {number} {'validation' if validation else 'unseen'} days", rows)


@app.command()
def half_load(
    methods: Annotated[list[str] | None, typer.Argument(help="Those to set beside replan. By default auto.")] = None,
    kinds: Annotated[list[str] | None, typer.Option("--kind", help=", ".join(quiet_days.KINDS))] = None,
    number: Annotated[int, typer.Option("--days")] = 100,
    validation: Annotated[bool, typer.Option(help="Use the validation days, to choose among methods.")] = False,
) -> None:
    """What is dropped on many kinds of quiet day, beside plain re-planning on the same days, with 95% intervals."""
    seed = VALIDATION if validation else UNSEEN
    for kind in kinds or quiet_days.KINDS:
        days = [quiet_days.KINDS[kind](np.random.default_rng([seed, at])) for at in range(number)]
        dropped, rows = {}, []
        for text in ["replan", *(methods or ["auto"])]:
            method, model = compared_method(text)
            played = [lm.simulate(day, method, at, model=model) for at, day in enumerate(days)]
            row = {"method": text}
            for what, amounts in [
                ("value", [day.dropped_value for day in played]),
                ("tasks", [float(len(day.dropped)) for day in played]),
            ]:
                dropped[text, what] = pd.DataFrame(amounts)
                difference = paired(dropped[text, what], dropped["replan", what]).difference
                row |= {
                    f"{what} dropped": f"{np.mean(amounts):.1f}",
                    f"{what} over replan": with_margin(difference, 1, "+"),
                }
            rows.append(row)
        show(f"{kind}, {number} {'validation' if validation else 'unseen'} days", rows)


def quadratic_terms(points: FloatArray) -> FloatArray:
    pairs = combinations_with_replacement(points.T, 2)
    return np.column_stack([points, *(first * second for first, second in pairs)])


@app.command()
def tune(
    ranges: Annotated[list[str] | None, typer.Argument(help="Parameters and ranges, as time_price:0:0.3.")] = None,
    kind: str = "arrivals",
    number: Annotated[int, typer.Option("--days")] = 60,
    trials: Annotated[int, typer.Option(help="Settings tried on each day.")] = 8,
) -> None:
    """Fit a quadratic to the value dropped on validation days over the parameters of `priced`, and find its least.

    Days differ far more than settings do. So each day meets several settings, and only their differences are fitted.
    """
    given = {name: (float(low), float(high)) for name, low, high in (text.split(":") for text in ranges or ())}
    bounds = given or RANGES
    low, high = np.array(list(bounds.values())).T

    def pricing(point: FloatArray) -> Pricing:
        return Pricing(**dict(zip(bounds, (low + (high - low) * (point + 1) / 2).tolist())))

    points = 2 * qmc.Halton(len(bounds), seed=VALIDATION).random(number * trials).reshape(number, trials, -1) - 1
    dropped = np.array(
        [
            [lm.simulate(day, lm.Policy(pricing(point), checked=False), seed).dropped_value for point in points[seed]]
            for seed, day in enumerate(of_kind(kind, number, VALIDATION))
        ]
    )
    terms = np.array([quadratic_terms(each) for each in points])
    terms -= terms.mean(1, keepdims=True)
    dropped -= dropped.mean(1, keepdims=True)

    def best_point(chosen: FloatArray) -> FloatArray:
        weights = np.linalg.lstsq(np.concatenate(terms[chosen]), dropped[chosen].ravel())[0]
        box = [(-1, 1)] * len(bounds)
        return optimize.minimize(lambda at: quadratic_terms(at[None])[0] @ weights, np.zeros(len(box)), bounds=box).x

    rng = np.random.default_rng(VALIDATION)
    resampled = [best_point(rng.integers(number, size=number)) for _ in range(50)]
    columns = {
        "now": Pricing(),
        "best": pricing(best_point(np.arange(number))),
        "resampled, 10%": pricing(np.percentile(resampled, 10, axis=0)),
        "resampled, 90%": pricing(np.percentile(resampled, 90, axis=0)),
    }
    rows = [
        {"parameter": name} | {title: f"{dataclasses.asdict(each)[name]:.3g}" for title, each in columns.items()}
        for name in bounds
    ]
    show(f"{kind}, {number} validation days with {trials} settings each", rows)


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
    show("A steady re-plan beside a fresh one", rows)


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
    names = map(str, count())
    while True:
        if len(fleet.pending) <= PENDING:
            task = task_of(day, int(rng.integers(day.shape[0])))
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
