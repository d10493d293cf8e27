"""Compiling every kernel ahead of its first use."""

from contextlib import suppress

import numpy as np

from lightning_magnet.core.errors import InputError
from lightning_magnet.planning.registry import families, methods_of
from lightning_magnet.planning.solving import replan, solve

_SECONDS = 0.2


def compile_solvers() -> None:
    """Run each method on each kind of generated problem, which compiles its kernels and caches them on disk."""
    for family in families():
        for generator in family.generators.values():
            problem = generator.draw(generator.shape, np.random.default_rng(0))
            for method in methods_of(family):
                # A method may lack a licence, or some feature of this kind.
                with suppress(InputError):
                    solve(problem, method, _SECONDS, samples=2)
            if family.rules.revise is not None:
                replan(problem, solve(problem, time_limit=_SECONDS), 0, time_limit=_SECONDS)
