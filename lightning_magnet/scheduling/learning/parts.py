"""The scheduling networks and losses, by name. ScheduleNet needs PyG, which is slow to import."""

from pathlib import Path

from torch import nn

from lightning_magnet.learning.costs.network import CostNetwork
from lightning_magnet.learning.parts import Learning
from lightning_magnet.scheduling.learning.attention.network import AttentionPolicy
from lightning_magnet.scheduling.learning.constructive.imitation import ActionImitation, ActionSelfLabelling
from lightning_magnet.scheduling.learning.constructive.ppo import Ppo
from lightning_magnet.scheduling.learning.constructive.reinforce import Reinforce
from lightning_magnet.scheduling.learning.costs import ScheduleFenchelYoung
from lightning_magnet.scheduling.learning.day_gradient import DayGradient
from lightning_magnet.scheduling.learning.imitation import ValueImitation
from lightning_magnet.scheduling.learning.move_imitation import MoveImitation
from lightning_magnet.scheduling.learning.plus.network import ScheduleNetPlus
from lightning_magnet.scheduling.learning.policy_gradient import PolicyGradient
from lightning_magnet.scheduling.learning.price_gradient import PriceGradient
from lightning_magnet.scheduling.learning.pricer.network import Dispatcher, Pricer
from lightning_magnet.scheduling.learning.self_labelling import SelfLabelling
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem


def _schedulenet() -> type[nn.Module]:
    from lightning_magnet.scheduling.learning.schedulenet.network import ScheduleNet

    return ScheduleNet


LEARNING = Learning[SchedulingProblem, Schedule](
    scorers={
        "schedulenet": _schedulenet,
        "schedulenet-plus": lambda: ScheduleNetPlus,
        "dispatcher": lambda: Dispatcher,
        "pricer": lambda: Pricer,
        "attention": lambda: AttentionPolicy,
        "costs": lambda: CostNetwork,
    },
    losses={
        "value-imitation": ValueImitation,
        "policy-gradient": PolicyGradient,
        "imitation": MoveImitation,
        "self-labelling": SelfLabelling,
        "dispatching": DayGradient,
        "pricing": PriceGradient,
        "reinforce": Reinforce,
        "ppo": Ppo,
        "fenchel-young": ScheduleFenchelYoung,
    },
    other_forms={"imitation": ActionImitation, "self-labelling": ActionSelfLabelling},
    shipped_model=Path(__file__).parents[2] / "weights" / "schedulenet-plus",
)
