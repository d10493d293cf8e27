"""The assignment networks and losses, by name. The paper's networks need PyG, which is slow to import."""

from pathlib import Path

from torch import nn

from lightning_magnet.assignment.learning.costs import AttemptFenchelYoung
from lightning_magnet.assignment.learning.grid_losses import BalancedBce, ExpectedReward
from lightning_magnet.assignment.learning.imitation import Imitation, SelfImitation
from lightning_magnet.assignment.learning.plus import MagnetPlus
from lightning_magnet.assignment.plan import Assignment
from lightning_magnet.assignment.problem import AssignmentProblem
from lightning_magnet.learning.costs.network import CostNetwork
from lightning_magnet.learning.parts import Learning


def _magnet() -> type[nn.Module]:
    from lightning_magnet.assignment.learning.magnet import Magnet

    return Magnet


def _dot() -> type[nn.Module]:
    from lightning_magnet.assignment.learning.bipartite import Dot

    return Dot


def _concat() -> type[nn.Module]:
    from lightning_magnet.assignment.learning.bipartite import Concat

    return Concat


def _glan() -> type[nn.Module]:
    from lightning_magnet.assignment.learning.glan import Glan

    return Glan


LEARNING = Learning[AssignmentProblem, Assignment](
    scorers={
        "magnet": _magnet,
        "dot": _dot,
        "concat": _concat,
        "glan": _glan,
        "magnet-plus": lambda: MagnetPlus,
        "costs": lambda: CostNetwork,
    },
    losses={
        "balanced-bce": BalancedBce,
        "expected-reward": ExpectedReward,
        "imitation": Imitation,
        "self-labelling": SelfImitation,
        "fenchel-young": AttemptFenchelYoung,
    },
    shipped_model=Path(__file__).parents[2] / "weights" / "magnet-plus",
)
