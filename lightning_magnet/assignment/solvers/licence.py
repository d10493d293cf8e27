"""Whether MOSEK can run here."""

import functools
import importlib.util

from lightning_magnet.core import clock
from lightning_magnet.core.errors import InputError

_ADVICE = "use 'exact', which then runs on HiGHS."


def _installed() -> bool:
    return importlib.util.find_spec("mosek") is not None


@functools.cache
def licensed() -> bool:
    """CVXPY lists MOSEK as installed with or without a licence, so ask MOSEK itself."""
    if not _installed():
        return False
    with clock.loading():
        import mosek

        try:
            with mosek.Env() as environment:
                environment.checkoutlicense(mosek.feature.pts)
                environment.checkoutlicense(mosek.feature.pton)
        except mosek.Error as error:
            # Every floating token is in use. There is a licence, and a solve queues for it.
            return error.errno == mosek.rescode.err_license_max
    return True


def require_licence() -> None:
    if licensed():
        return
    if not _installed():
        raise InputError(f"MOSEK is not installed here. Install the package 'mosek' if it has a build, or {_ADVICE}")
    raise InputError(f"MOSEK has no licence here. Set MOSEKLM_LICENSE_FILE, or {_ADVICE}")
