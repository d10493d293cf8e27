"""The scheduling methods, by name."""

from lightning_magnet.core.solver import Solver
from lightning_magnet.scheduling.solvers import dispatch as dispatch_rules
from lightning_magnet.scheduling.solvers import portfolio
from lightning_magnet.scheduling.solvers.cp_sat import queries as cp_sat
from lightning_magnet.scheduling.solvers.ruin_recreate import search as ruin_and_recreate

_OF_THE_PORTFOLIO = dispatch_rules.SUPPORTED & ruin_and_recreate.SUPPORTED & cp_sat.SUPPORTED

SOLVERS = {
    "auto": Solver(portfolio.auto, supports=_OF_THE_PORTFOLIO),
    "exact": Solver(portfolio.exact, supports=_OF_THE_PORTFOLIO),
    "dispatch": Solver(dispatch_rules.dispatch, supports=dispatch_rules.SUPPORTED),
    "edf": Solver(dispatch_rules.edf, supports=dispatch_rules.OF_THE_RULES),
    "cp-sat": Solver(portfolio.cp_sat_alone, supports=cp_sat.SUPPORTED),
}
