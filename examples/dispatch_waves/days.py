"""A day of dispatch waves, and the simulator that shows a policy no more of it than it may know."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]
Route = list[int]  # requests, in the order in which they are served

DEPOT = 0
CANDIDATES = 100  # that are drawn for each wave


class Requests(NamedTuple):
    """Each column has a row for each request. Service must start between `opens` and `closes`."""

    place: Integers
    opens: Integers
    closes: Integers
    demand: Integers
    service: Integers
    wave: Integers  # at which it becomes known

    def select(self, which: NDArray | Route) -> "Requests":
        return Requests(*(column[which] for column in self))


@dataclass(frozen=True)
class Site:
    """All that is known before the day begins. Times are in seconds."""

    travel: Integers  # (places, places)
    capacity: int
    departure: Integers  # (waves,)
    closes: int  # the depot
    customers: Requests  # from whose places, windows, demands and services the requests are drawn

    def can_leave(self, requests: Requests, departure: Integers | int) -> NDArray[np.bool_]:
        """Whether a vehicle of its own could serve each request in time and get home."""
        start = np.maximum(departure + self.travel[DEPOT, requests.place], requests.opens)
        back = start + requests.service + self.travel[requests.place, DEPOT]
        return (start <= requests.closes) & (back <= self.closes)

    def last_wave(self, requests: Requests) -> Integers:
        return self.can_leave(requests, self.departure[:, None]).sum(0) - 1

    def latest_departure(self, requests: Requests, route: Route) -> int:
        latest, following = self.closes, DEPOT
        for request in reversed(route):
            place = requests.place[request]
            latest = min(requests.closes[request], latest - self.travel[place, following] - requests.service[request])
            following = place
        return int(latest - self.travel[DEPOT, following])

    def last_wave_of_route(self, requests: Requests, route: Route) -> int:
        """The route must be feasible at some wave."""
        in_time = (self.departure <= self.latest_departure(requests, route)).sum() - 1
        return int(min(in_time, self.last_wave(requests.select(route)).min()))

    def driving(self, requests: Requests, route: Route) -> int:
        places = [DEPOT, *requests.place[route], DEPOT]
        return int(self.travel[places[:-1], places[1:]].sum())

    def draw(self, rng: np.random.Generator, candidates: int = CANDIDATES) -> Requests:
        """A day's requests, drawn as the competition draws them."""
        wave = np.repeat(np.arange(len(self.departure)), candidates)
        place, window, demand, service = rng.integers(len(self.customers.place), size=(4, len(wave)))
        pool = self.customers
        drawn = Requests(
            pool.place[place], pool.opens[window], pool.closes[window], pool.demand[demand], pool.service[service], wave
        )
        return drawn.select(self.can_leave(drawn, self.departure[wave]))


class Day(NamedTuple):
    site: Site
    requests: Requests


class Wave(NamedTuple):
    """What a policy sees when it decides."""

    site: Site
    number: int
    waiting: Requests

    @property
    def must_go(self) -> NDArray[np.bool_]:
        return self.site.last_wave(self.waiting) <= self.number


class Trip(NamedTuple):
    wave: int
    route: Route


Policy = Callable[[Wave], list[Route]]


def read_day(path: Path) -> Day:
    """The file's seed would give away the future, and is not read."""
    with np.load(path, allow_pickle=False) as file:
        data = {key: file[key].astype(np.int64) for key in file.files if key not in ("source", "seed")}
    places = np.arange(1, len(data["travel"]))
    customers = Requests(places, *data["pool_window"].T, data["pool_demand"], data["pool_service"], 0 * places)
    opens, closes = data["depot_window"].tolist()
    site = Site(data["travel"], int(data["capacity"]), np.maximum(data["departure"], opens), closes, customers)
    return Day(site, Requests(data["place"], *data["window"].T, data["demand"], data["service"], data["wave"]))


def waves_of(day: Day, plan: list[Trip]) -> Iterator[tuple[Wave, Integers]]:
    """Each wave at which requests wait, with their numbers in the day. Trips may be added to the plan meanwhile."""
    for number in range(len(day.site.departure)):
        gone = [request for trip in plan if trip.wave < number for request in trip.route]
        waiting = np.setdiff1d(np.flatnonzero(day.requests.wave <= number), gone)
        if len(waiting):
            yield Wave(day.site, number, day.requests.select(waiting)), waiting


def play(day: Day, policy: Policy) -> list[Trip]:
    """The policy is given a copy of the waiting requests, and nothing that leads to the later ones."""
    plan: list[Trip] = []
    for wave, numbers in waves_of(day, plan):
        plan += [Trip(wave.number, numbers[route].tolist()) for route in policy(wave)]
    return plan


def cost(day: Day, plan: list[Trip]) -> int:
    return sum(day.site.driving(day.requests, trip.route) for trip in plan)
