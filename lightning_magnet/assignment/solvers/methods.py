"""The assignment methods, by name."""

from lightning_magnet.assignment.solvers import auto, greedy
from lightning_magnet.assignment.solvers.exact import licence
from lightning_magnet.assignment.solvers.exact import provers as exact
from lightning_magnet.assignment.solvers.local_search import search
from lightning_magnet.core.jit.interpreter import quick_when_small
from lightning_magnet.core.solver import Solver

SOLVERS = {
    "auto": Solver(quick_when_small(auto.auto)),
    "exact": Solver(exact.exact),
    "search": Solver(quick_when_small(search.search)),
    "greedy": Solver(quick_when_small(greedy.greedy)),
    "quiz": Solver(quick_when_small(greedy.quiz)),
    "highs": Solver(exact.highs),
    "highs-plain": Solver(exact.plain),
    "mosek": Solver(exact.mosek, prepare=licence.require_licence),
}
