"""What leaves at a wave: the requests that must go, and those that cost less to serve now than their prizes."""

import time
from dataclasses import dataclass

import numpy as np
from days import Route, Wave
from routing import SPARE_VEHICLES, quick_routes, routes_of, routing_problem, rows_of, wave_problem

import lightning_magnet as lm

CHOOSING = 0.9  # the share of the time. The rest shortens the chosen routes
MARGIN = 0.03  # the share that is kept for stating problems and checking plans


@dataclass
class PrizePolicy:
    module: lm.PlannerModule
    seconds: float  # of CPU time, for each wave

    def __call__(self, wave: Wave) -> list[Route]:
        end = time.process_time() + (1 - MARGIN) * self.seconds
        if not wave.must_go.any():
            return []
        with lm.on_cpu_time():
            routes = quick_routes(wave.site, wave.waiting, wave.must_go, wave.number)
            if not wave.must_go.all():
                routes = self._chosen(wave, routes, end)
            return due_now(wave, shortened(wave, routes, end))

    def _chosen(self, wave: Wave, urgent: list[Route], end: float) -> list[Route]:
        """If the search has no plan in time, only the urgent routes leave."""
        problem = wave_problem(wave, len(urgent))
        result = lm.solve(problem, "learned", CHOOSING * time_left(end), model=self.module, threads=1)
        return urgent if result.plan is None else due_now(wave, list(routes_of(result).values()))


def time_left(end: float) -> float:
    return max(0.01, end - time.process_time())


def due_now(wave: Wave, routes: list[Route]) -> list[Route]:
    """A route that could leave at the next wave loses nothing by waiting."""
    return [route for route in routes if wave.site.last_wave_of_route(wave.waiting, route) <= wave.number]


def shortened(wave: Wave, routes: list[Route], end: float) -> list[Route]:
    requests = np.sort(np.concatenate(routes))
    vehicles = np.full(len(routes) + SPARE_VEHICLES, wave.number)
    problem = routing_problem(wave.site, wave.waiting.select(requests), vehicles)
    start = rows_of(problem, {robot: np.searchsorted(requests, route).tolist() for robot, route in enumerate(routes)})
    result = lm.solve(problem, time_limit=time_left(end), start=start, threads=1)
    return [requests[route].tolist() for route in routes_of(result).values()]
