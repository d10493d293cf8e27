"""The problems on which `attention` and RL4CO are trained side by side, as plain arrays that both sides can read."""

import numpy as np

CITIES, SALESMEN = 20, 3
JOBS, OPERATIONS, MACHINES, LONGEST = 10, 5, 5, 20
SCORED = 128
VALIDATION, TEST = 1, 2027  # settings are chosen on the first seed's problems, and the second's are reported


def places(rng: np.random.Generator) -> np.ndarray:
    """(1 + cities, 2) the home and the cities, drawn as `tours` and RL4CO's `MTSPGenerator` draw them."""
    return rng.random((1 + CITIES, 2))


def durations(rng: np.random.Generator) -> np.ndarray:
    """(operations of all jobs, machines) with 0 where a machine cannot, drawn as RL4CO's `FJSPGenerator` draws them."""
    shape = JOBS * OPERATIONS, MACHINES
    able = rng.permuted(np.arange(MACHINES) < rng.integers(1, MACHINES + 1, (shape[0], 1)), axis=1)
    mean = rng.integers(1, LONGEST, (shape[0], 1))
    least, most = np.maximum(1, np.rint(0.8 * mean)), np.minimum(LONGEST, np.rint(1.2 * mean))
    return able * rng.integers(least, most, shape, endpoint=True)


def scored(kind: str, seed: int) -> np.ndarray:
    draw = {"tours": places, "shop": durations}[kind]
    return np.array([draw(np.random.default_rng([seed, at])) for at in range(SCORED)])
