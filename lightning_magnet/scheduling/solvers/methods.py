"""The scheduling methods, by name."""

from lightning_magnet.core.solver import Solver
from lightning_magnet.scheduling.solvers import portfolio, rules

SOLVERS = {
    "auto": Solver(portfolio.auto),
    "exact": Solver(portfolio.exact),
    "dispatch": Solver(rules.dispatch),
    "edf": Solver(rules.edf),
    "cp-sat": Solver(portfolio.cp_sat_alone),
}
