"""A live fleet under noise, and with a large backlog."""

import heapq
import time
from typing import Annotated

import numpy as np
import typer
from hospital_days import NOISE, Site, draw
from measuring import UNSEEN, of_kind, show
from scipy.stats import t as student

import lightning_magnet as lm
from lightning_magnet.scheduling.online.policies.nearest import NearestRobot

app = typer.Typer(add_completion=False)

TUNING = 1  # the seed of the days on which `auto` and the rule were tuned
SITES = {  # with the share of the days that each gets
    "urgent jobs required": (Site(), 1.0),
    "values of 10 and 1": (Site("valued"), 0.4),
    "soft deadlines": (Site("soft"), 0.4),
    "110 jobs": (Site(jobs=110), 0.4),
    "190 jobs": (Site(jobs=190), 0.2),
    "three loads and batteries": (Site(loads=3), 0.15),
}
RULES = {
    "plain rule": lm.Policy(NearestRobot(ageing=0.0), checked=False),
    "tuned rule": "nearest",
}


def missed(site: Site, method: "str | lm.Policy", seed: int, days: int) -> tuple[np.ndarray, float | None]:
    """By day, the jobs and the urgent jobs that were late or not done; and the lowest charge."""
    counts, charges = [], []
    for number in range(days):
        day = draw(site, np.random.default_rng([seed, number]))
        result = lm.simulate(day.problem, method, 1000 * seed + number, do_what_fits=True, **NOISE)
        counts.append((len(result.not_on_time), len(day.urgent.intersection(result.not_on_time))))
        charges += [] if result.lowest_charge is None else [result.lowest_charge]
    return np.array(counts), min(charges, default=None)


def _mean(counts: np.ndarray) -> str:
    return f"{counts.mean():.2f} ± {student.ppf(0.975, len(counts) - 1) * counts.std(ddof=1) / len(counts) ** 0.5:.2f}"


def _ratio(ours: np.ndarray, theirs: np.ndarray) -> str:
    """With a 95% interval, from resampling whole days."""
    days = np.random.default_rng(0).integers(len(ours), size=(2000, len(ours)))
    low, high = np.quantile(ours[days].sum(1) / np.maximum(1, theirs[days].sum(1)), [0.025, 0.975])
    return f"{ours.sum() / max(1, theirs.sum()):.2f} ({low:.2f} to {high:.2f})"


@app.command()
def hospital(days: int = 200) -> None:
    """Jobs missed in a day, under `auto` and under the nearest-robot rule."""
    rows = []
    for name, (site, share) in SITES.items():
        played = {"auto": "auto"} | RULES
        played = {label: missed(site, method, UNSEEN, round(share * days)) for label, method in played.items()}
        ours = played["auto"][0]
        for label, (counts, lowest) in played.items():
            rows.append(
                {
                    "day": name,
                    "days": len(counts),
                    "method": label,
                    "missed": _mean(counts[:, 0]),
                    "urgent missed": _mean(counts[:, 1]),
                    "auto over it": "-" if label == "auto" else _ratio(ours[:, 0], counts[:, 0]),
                    "the same, urgent": "-" if label == "auto" else _ratio(ours[:, 1], counts[:, 1]),
                    "lowest charge": "-" if lowest is None else f"{lowest:.1f}",
                }
            )
    show("Jobs that were late or not done, in a noisy day", rows, "hospital-days")


@app.command()
def tune_rule(days: int = 60, loads: int = 0) -> None:
    """The rule's settings, on the days that `auto` was tuned on."""
    rows = []
    for ageing in (0.0, 0.1, 0.2, 0.4, 0.7, 1.0, 100.0):
        counts, _ = missed(Site(loads=loads), lm.Policy(NearestRobot(ageing), checked=False), TUNING, days)
        rows.append({"ageing": ageing, "missed": _mean(counts[:, 0]), "urgent missed": _mean(counts[:, 1])})
    show("The nearest-robot rule", rows)


class Stream:
    """A fleet that is kept at one backlog. A fifth of the tasks are required, and a quarter need a rarer skill."""

    def __init__(self, robots: int, backlog: int, noise: float) -> None:
        self.rng, self.backlog, self.noise = np.random.default_rng(UNSEEN), backlog, noise
        skills = [["arm"] * (at % 2) for at in range(robots)]
        team = [lm.Robot(str(at), speed=1, home=self.rng.uniform(0, 100, 2), skills=skills[at]) for at in range(robots)]
        self.fleet = lm.Fleet(team, objective={"travel": 1})
        self.durations: list[float] = []
        self.adding: list[float] = []
        self.deciding: list[float] = []
        self.events: list[tuple[float, bool, str]] = []  # with whether it is a finish

    def fill(self, now: float) -> None:
        for _ in range(self.backlog - len(self.fleet.pending)):
            rng, number = self.rng, len(self.durations)
            self.durations.append(rng.uniform(3, 10))
            task = lm.Task(
                str(number),
                self.durations[-1],
                location=rng.uniform(0, 100, 2),
                deadline=now + rng.uniform(100, 400),
                value=rng.lognormal() if number % 5 else None,
                needs={} if number % 4 else {"arm": 1},
            )
            began = time.process_time()
            self.fleet.add_task(task, now)
            self.adding.append(time.process_time() - began)

    def play(self, decisions: int) -> None:
        now = 0.0
        while len(self.deciding) < decisions:
            self.fill(now)
            began = time.process_time()
            decision = self.fleet.decide(now)
            self.deciding += [time.process_time() - began] * decision.replanned
            if recalled := {move.task for move in decision.recalled}:
                self.events = sorted(event for event in self.events if event[2] not in recalled)
            for move in decision.moves:
                start = move.leave + (move.start - move.leave) * self.rng.lognormal(0, self.noise)
                heapq.heappush(self.events, (start, False, move.task))
            if decision.next_time is not None and decision.next_time < self.events[0][0]:
                now = decision.next_time
                continue
            now, is_finish, name = heapq.heappop(self.events)
            (self.fleet.finish_task if is_finish else self.fleet.start_task)(name, now)
            if not is_finish:
                finish = now + self.durations[int(name)] * self.rng.lognormal(0, self.noise)
                heapq.heappush(self.events, (finish, True, name))


@app.command()
def backlog(decisions: int = 600) -> None:
    """The CPU time of the decisions that make a plan, the first among them, and of adding a task."""
    lm.simulate("arrivals:30x3", noise=0.1)
    rows = []
    for robots, tasks, noise in (
        (20, 100, 0.15),
        (20, 1000, 0.15),
        (200, 2000, 0.0),
        (200, 2000, 0.15),
        (500, 4000, 0.15),
    ):
        stream = Stream(robots, tasks, noise)
        stream.play(decisions)
        median, slow, slowest = 1000 * np.percentile(stream.deciding, [50, 99, 100])
        rows.append(
            {
                "robots": robots,
                "pending tasks": tasks,
                "noise": noise,
                "decision, median (ms)": round(median, 1),
                "99% (ms)": round(slow, 1),
                "slowest (ms)": round(slowest),
                "adding the first tasks (µs)": round(1e6 * np.median(stream.adding[:50])),
                "adding the last (µs)": round(1e6 * np.median(stream.adding[tasks - 50 : tasks])),
            }
        )
    show("A fleet at a steady backlog", rows, "live-backlog")


@app.command()
def known(tasks: Annotated[list[int] | None, typer.Option()] = None) -> None:
    """A day of 10 robots whose tasks are all known at the start."""
    lm.simulate("tours:10x2")
    rows = []
    for count in tasks or (500, 1000, 2000, 4000):
        (problem,) = of_kind(f"tours:{count}x10", 1)
        began = time.process_time()
        lm.simulate(problem)
        seconds = time.process_time() - began
        rows.append({"tasks": count, "CPU seconds": round(seconds, 1), "ms per task": round(1000 * seconds / count, 1)})
    show("A simulated day that is known at the start", rows, "known-days")


if __name__ == "__main__":
    app()
