"""Where the constants of the policy `priced` come from."""

import dataclasses
from itertools import combinations_with_replacement
from typing import Annotated

import numpy as np
import typer
from measuring import of_kind, show
from scipy import optimize
from scipy.stats import qmc

import lightning_magnet as lm
from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.scheduling.online.policies.searching import Pricing

app = typer.Typer()

VALIDATION = 1717  # the seed of the days that prices are tuned on
RANGES = {
    "time_price": (0.0, 0.25),
    "travel_price": (0.0, 0.2),
    "price_growth": (0.0, 0.25),
    "speed_power": (0.0, 1.5),
    "skill_power": (0.0, 1.5),
}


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


if __name__ == "__main__":
    app()
