"""The scheduling networks, losses and decoders."""

from pathlib import Path

from lightning_magnet.learning.parts import Learning, Objective
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem

_HERE = "lightning_magnet.scheduling"
_LEARNING = f"{_HERE}.learning"

LEARNING: Learning[SchedulingProblem, Schedule] = Learning(
    scorers={
        "schedulenet": f"{_LEARNING}.schedulenet:ScheduleNet",
        "schedulenet-plus": f"{_LEARNING}.plus:ScheduleNetPlus",
    },
    objectives={
        "value-imitation": Objective(
            f"{_LEARNING}.imitation:ValueImitation",
            f"{_LEARNING}.stepping:decode",
            f"{_LEARNING}.state_graph:RandomValues",
        ),
        "policy-gradient": Objective(
            f"{_LEARNING}.policy_gradient:PolicyGradient",
            f"{_LEARNING}.sampling:decode",
            f"{_LEARNING}.plus:RandomLogits",
        ),
    },
    shipped_model=Path(__file__).parents[2] / "weights" / "schedulenet-plus",
)
