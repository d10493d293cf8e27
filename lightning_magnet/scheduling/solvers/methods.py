"""The scheduling methods, by name."""

from lightning_magnet.core.solver import Solver
from lightning_magnet.scheduling.features import Feature
from lightning_magnet.scheduling.solvers import dispatch as dispatch_rules
from lightning_magnet.scheduling.solvers import portfolio

_EVERYTHING = frozenset(Feature)

SOLVERS = {
    "auto": Solver(portfolio.auto, supports=_EVERYTHING),
    "exact": Solver(portfolio.exact, supports=_EVERYTHING),
    "dispatch": Solver(dispatch_rules.dispatch, supports=_EVERYTHING),
    "edf": Solver(dispatch_rules.edf, supports=_EVERYTHING),
    "cp-sat": Solver(portfolio.cp_sat_alone, supports=_EVERYTHING),
}
