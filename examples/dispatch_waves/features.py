"""What the network knows of a waiting request: above all, how much company it would have if it left later."""

import numpy as np
from days import CANDIDATES, DEPOT, Integers, Requests, Site, Wave
from numpy.typing import NDArray

Floats = NDArray[np.float64]

FEATURES = 26
# Those by which practice corrects the prizes: the drive from the depot, the company to come, the service, the load,
# the slack, the wait for the window, the last chance, the company that waits, and the end of the day.
CORRECTED = [0, 1, 5, 7, 8, 10, 12, 19, 23, 24]
HOUR = 3600
FUTURES = 6  # that are sampled
WAITING = 0.2  # what a vehicle's wait for a window counts, beside its driving
NO_COMPANY = 2 * HOUR


def features(wave: Wave) -> Floats:
    """(requests, features) for any wave but the last, each of about unit size. The prizes rely on the first two."""
    site, number, waiting = wave
    future = site.draw(np.random.default_rng(0), FUTURES * CANDIDATES)
    future = future.select(future.wave > number)
    next_departure = site.departure[number + 1]
    outward = site.travel[DEPOT, waiting.place]
    room = waiting.demand / site.capacity

    to_future = remoteness(site, waiting, future, site.departure[future.wave])
    to_next = to_future[:, future.wave == number + 1]
    further = outward[:, None] - site.travel[DEPOT, future.place]
    to_waiting = remoteness(site, waiting, waiting, next_departure)
    np.fill_diagonal(to_waiting, NO_COMPANY)
    to_urgent = remoteness(site, waiting, waiting.select(wave.must_go), site.departure[number])
    waves_left = site.last_wave(waiting) - number

    columns = [
        log_time(outward),
        *log_time(nearest(to_future, FUTURES * np.array([3, 1, 8, 20]))).T,
        log_time(waiting.service),
        np.log(room + 0.01) + 3,
        10 * room,
        log_time(waiting.closes - next_departure - outward),
        (waiting.closes - next_departure - outward) / (3 * HOUR) - 1,
        np.maximum(0, waiting.opens - next_departure - outward) / (2 * HOUR),
        log_time(waiting.closes - np.maximum(waiting.opens, next_departure + outward)) - 1,
        waves_left <= 1,
        waves_left / 2 - 1,
        *log_time(nearest(to_next, FUTURES * np.array([1, 4]))).T,
        *log_time(nearest(to_future + further, FUTURES * np.array([1, 4]))).T,
        *log_time(nearest(to_waiting, np.array([1, 3, 8]))).T,
        *log_time(nearest(to_urgent, np.array([1, 4]))).T,
        # The rest are the same for all requests.
        number + 2 == len(site.departure),
        (len(site.departure) - number) / 2 - 2,
        (future.wave == number + 1).sum() / (FUTURES * 25) - 3,
    ]
    return np.stack(np.broadcast_arrays(*columns), 1).astype(float)


def remoteness(site: Site, requests: Requests, others: Requests, departure: Integers | int) -> Floats:
    """(requests, others) the drive and the wait between two on a route that leaves then, in the better order."""
    one = Requests(*(column[:, None] for column in requests))
    return np.minimum(_gap(site, one, others, departure), _gap(site, others, one, departure))


def _gap(site: Site, first: Requests, second: Requests, departure: Integers | int) -> Floats:
    start = np.maximum(departure + site.travel[DEPOT, first.place], first.opens)
    drive = site.travel[first.place, second.place]
    fits = (start <= first.closes) & (start + first.service + drive <= second.closes)
    wait = np.maximum(0, second.opens - first.closes - first.service - drive)
    return np.where(fits, drive + WAITING * wait, NO_COMPANY)


def nearest(apart: Floats, ranks: Integers) -> Floats:
    """(requests, ranks) the mean of so many of the least values in each row."""
    most = ranks.max()
    padded = np.pad(apart, [(0, 0), (0, most)], constant_values=NO_COMPANY)
    least = np.sort(np.partition(padded, most - 1)[:, :most])
    return least.cumsum(1)[:, ranks - 1] / ranks


def log_time(seconds: np.ndarray) -> Floats:
    return np.log((np.maximum(seconds, 0) + 100) / 1000)
