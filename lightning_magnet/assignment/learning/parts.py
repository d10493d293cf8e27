"""The assignment networks, losses and decoders."""

from pathlib import Path

from lightning_magnet.assignment.plan import Assignment
from lightning_magnet.assignment.problem import AssignmentProblem
from lightning_magnet.learning.parts import Learning, Objective

_HERE = "lightning_magnet.assignment"
_LEARNING = f"{_HERE}.learning"
_BY_COPY = f"{_LEARNING}.decoding:decode", f"{_LEARNING}.grid:RandomScorer"
_IN_ROUNDS = f"{_LEARNING}.rounds:decode", f"{_LEARNING}.plus:RandomPairScorer"

LEARNING: Learning[AssignmentProblem, Assignment] = Learning(
    scorers={
        "magnet": f"{_LEARNING}.magnet:Magnet",
        "dot": f"{_LEARNING}.bipartite:Dot",
        "concat": f"{_LEARNING}.bipartite:Concat",
        "glan": f"{_LEARNING}.glan:Glan",
        "magnet-plus": f"{_LEARNING}.plus:MagnetPlus",
    },
    objectives={
        "balanced-bce": Objective(f"{_LEARNING}.modules:BalancedBce", *_BY_COPY),
        "imitation": Objective(f"{_LEARNING}.modules:Imitation", *_IN_ROUNDS),
        "self-labelling": Objective(f"{_LEARNING}.modules:SelfLabelling", *_IN_ROUNDS),
    },
    shipped_model=Path(__file__).parents[2] / "weights" / "magnet-plus",
)
