"""Whether MOSEK can run here, and if not, why."""

import functools
import importlib.util
from typing import NamedTuple

from lightning_magnet.core import clock
from lightning_magnet.core.errors import InputError

_ADVICE = "or use 'exact', which then runs on HiGHS."


class Obstacle(NamedTuple):
    """What keeps MOSEK from running."""

    cause: str
    remedy: str
    expected: bool  # as on a machine that was never meant to run it


@functools.cache
def obstacle() -> Obstacle | None:
    """CVXPY lists MOSEK as installed with or without a licence, so ask MOSEK itself."""
    for package in ("mosek", "cvxpy"):
        if importlib.util.find_spec(package) is None:
            return Obstacle(
                f"{package.upper()} is not installed here.", f"Install the package {package!r}", expected=True
            )
    with clock.loading():
        import mosek

        try:
            with mosek.Env() as environment:
                environment.checkoutlicense(mosek.feature.pts)
                environment.checkoutlicense(mosek.feature.pton)
        except mosek.Error as error:
            if error.errno == mosek.rescode.err_license_max:  # there is a licence, and every token of it is in use
                return None
            if error.errno == mosek.rescode.err_missing_license_file:
                return Obstacle("MOSEK has no licence here.", "Set MOSEKLM_LICENSE_FILE", expected=True)
            cause = " ".join(str(error).split()).rstrip(".")
            return Obstacle(f"MOSEK's licence cannot be used: {cause}.", "Mend that", expected=False)
    return None


def require_licence() -> None:
    if (found := obstacle()) is not None:
        raise InputError(f"{found.cause} {found.remedy}, {_ADVICE}")
