"""Learned work allocation for robot teams. Importing this loads no torch: the names for training load on first use."""

import importlib
from typing import TYPE_CHECKING

from lightning_magnet.assignment.family import ASSIGNMENT
from lightning_magnet.assignment.problem import AssignmentProblem
from lightning_magnet.core.clock import on_cpu_time
from lightning_magnet.core.errors import InputError
from lightning_magnet.core.generator import Generator
from lightning_magnet.core.libraries import needing_libraries
from lightning_magnet.core.monitor import Progress
from lightning_magnet.core.problem import Change, Problem, Row, Verdict
from lightning_magnet.core.rules import Rules
from lightning_magnet.core.solver import Options, Outcome, Solver
from lightning_magnet.datasets.example import Example
from lightning_magnet.files.formats import Formats
from lightning_magnet.files.tables.layout import Layout
from lightning_magnet.learning.parts import Learning
from lightning_magnet.planning.family import Family
from lightning_magnet.planning.reading import read
from lightning_magnet.planning.result import Result, Status
from lightning_magnet.planning.solving import check, replan, solve, solve_many
from lightning_magnet.reports.plans.saving import save
from lightning_magnet.scheduling.family import SCHEDULING
from lightning_magnet.scheduling.problem import SchedulingProblem

if TYPE_CHECKING:
    from lightning_magnet.assignment.learning.grid_losses import GridBatch, GridLoss
    from lightning_magnet.core.jit.kernels import compile_solvers
    from lightning_magnet.learning.config import ModelConfig
    from lightning_magnet.learning.costs.network import CostNetwork
    from lightning_magnet.learning.costs.search import ProblemColumns
    from lightning_magnet.learning.costs.tables import CostInputs, Costs
    from lightning_magnet.learning.decoding import Draw
    from lightning_magnet.learning.fitting.callbacks import BestAndLast, History, ProgressLines
    from lightning_magnet.learning.fitting.datamodule import ProblemDataModule
    from lightning_magnet.learning.fitting.module import PlannerModule
    from lightning_magnet.learning.loss import Loss, OnHost, Step
    from lightning_magnet.learning.model import Decoder, Model
    from lightning_magnet.learning.scorer import Scorer
    from lightning_magnet.reports.report import Report
    from lightning_magnet.scheduling.envs.fleet_env import FleetEnv
    from lightning_magnet.scheduling.envs.graphs import to_graph
    from lightning_magnet.scheduling.envs.observation import (
        OVERALL_COLUMNS,
        ROBOT_COLUMNS,
        TASK_COLUMNS,
        Problems,
        State,
    )
    from lightning_magnet.scheduling.envs.scheduling_env import SchedulingEnv
    from lightning_magnet.scheduling.envs.tensors import MoveTimes, move_times
    from lightning_magnet.scheduling.envs.torch_env import TorchEnv
    from lightning_magnet.scheduling.envs.vector_env import SchedulingVectorEnv
    from lightning_magnet.scheduling.lanes import Lanes
    from lightning_magnet.scheduling.learning.attention.network import AttentionPolicy
    from lightning_magnet.scheduling.learning.constructive.policy import ConstructivePolicy
    from lightning_magnet.scheduling.learning.constructive.rollout import Trajectories, rollout
    from lightning_magnet.scheduling.online.fleet import Fleet
    from lightning_magnet.scheduling.online.policies.policy import Policy
    from lightning_magnet.scheduling.online.records import Decision, Move, Reason, Robot, Task
    from lightning_magnet.scheduling.online.serving.messages import message_schema
    from lightning_magnet.scheduling.online.serving.replaying import Replay, replay
    from lightning_magnet.scheduling.online.serving.server import serve
    from lightning_magnet.scheduling.online.simulation import simulate
    from lightning_magnet.scheduling.online.simulator.judging import Simulation
    from lightning_magnet.scheduling.online.state.situation import Situation
    from lightning_magnet.scheduling.online.stress import StressTest, stress
    from lightning_magnet.scheduling.stepped_search.search import Search
    from lightning_magnet.scheduling.stepped_search.trace import Trace
    from lightning_magnet.studies.run import reproduce
    from lightning_magnet.training.evaluating import evaluate
    from lightning_magnet.tuning.seeds import Run, train
    from lightning_magnet.tuning.sweep import sweep

_LOADED_ON_USE = {
    "assignment.learning.grid_losses": ("GridBatch", "GridLoss"),
    "core.jit.kernels": ("compile_solvers",),
    "learning.fitting.callbacks": ("BestAndLast", "History", "ProgressLines"),
    "learning.config": ("ModelConfig",),
    "learning.fitting.datamodule": ("ProblemDataModule",),
    "learning.costs.network": ("CostNetwork",),
    "learning.costs.search": ("ProblemColumns",),
    "learning.costs.tables": ("CostInputs", "Costs"),
    "learning.decoding": ("Draw",),
    "learning.loss": ("Loss", "OnHost", "Step"),
    "learning.model": ("Decoder", "Model"),
    "learning.fitting.module": ("PlannerModule",),
    "learning.scorer": ("Scorer",),
    "reports.report": ("Report",),
    "scheduling.envs.fleet_env": ("FleetEnv",),
    "scheduling.envs.scheduling_env": ("SchedulingEnv",),
    "scheduling.envs.vector_env": ("SchedulingVectorEnv",),
    "scheduling.envs.graphs": ("to_graph",),
    "scheduling.envs.observation": ("OVERALL_COLUMNS", "ROBOT_COLUMNS", "TASK_COLUMNS", "Problems", "State"),
    "scheduling.envs.tensors": ("MoveTimes", "move_times"),
    "scheduling.envs.torch_env": ("TorchEnv",),
    "scheduling.lanes": ("Lanes",),
    "scheduling.learning.attention.network": ("AttentionPolicy",),
    "scheduling.learning.constructive.policy": ("ConstructivePolicy",),
    "scheduling.learning.constructive.rollout": ("Trajectories", "rollout"),
    "scheduling.online.fleet": ("Fleet",),
    "scheduling.online.policies.policy": ("Policy",),
    "scheduling.online.records": ("Decision", "Move", "Reason", "Robot", "Task"),
    "scheduling.online.serving.messages": ("message_schema",),
    "scheduling.online.serving.replaying": ("Replay", "replay"),
    "scheduling.online.serving.server": ("serve",),
    "scheduling.online.simulation": ("simulate",),
    "scheduling.online.simulator.judging": ("Simulation",),
    "scheduling.online.stress": ("StressTest", "stress"),
    "scheduling.online.state.situation": ("Situation",),
    "scheduling.stepped_search.search": ("Search",),
    "scheduling.stepped_search.trace": ("Trace",),
    "studies.run": ("reproduce",),
    "training.evaluating": ("evaluate",),
    "tuning.seeds": ("Run", "train"),
    "tuning.sweep": ("sweep",),
}

__all__ = [
    "ASSIGNMENT",
    "OVERALL_COLUMNS",
    "ROBOT_COLUMNS",
    "SCHEDULING",
    "TASK_COLUMNS",
    "AssignmentProblem",
    "AttentionPolicy",
    "BestAndLast",
    "Change",
    "ConstructivePolicy",
    "CostInputs",
    "CostNetwork",
    "Costs",
    "Decision",
    "Decoder",
    "Draw",
    "Example",
    "Family",
    "Fleet",
    "FleetEnv",
    "Formats",
    "Generator",
    "GridBatch",
    "GridLoss",
    "History",
    "InputError",
    "Lanes",
    "Layout",
    "Learning",
    "Loss",
    "Model",
    "ModelConfig",
    "Move",
    "MoveTimes",
    "OnHost",
    "Options",
    "Outcome",
    "PlannerModule",
    "Policy",
    "Problem",
    "ProblemColumns",
    "ProblemDataModule",
    "Problems",
    "Progress",
    "ProgressLines",
    "Reason",
    "Replay",
    "Report",
    "Result",
    "Robot",
    "Row",
    "Rules",
    "Run",
    "SchedulingEnv",
    "SchedulingProblem",
    "SchedulingVectorEnv",
    "Scorer",
    "Search",
    "Simulation",
    "Situation",
    "Solver",
    "State",
    "Status",
    "Step",
    "StressTest",
    "Task",
    "TorchEnv",
    "Trace",
    "Trajectories",
    "Verdict",
    "check",
    "compile_solvers",
    "evaluate",
    "message_schema",
    "move_times",
    "on_cpu_time",
    "read",
    "replan",
    "replay",
    "reproduce",
    "rollout",
    "save",
    "serve",
    "simulate",
    "solve",
    "solve_many",
    "stress",
    "sweep",
    "to_graph",
    "train",
]

if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> object:
        for module, names in _LOADED_ON_USE.items():
            if name in names:
                with needing_libraries(f"lm.{name}"):
                    return getattr(importlib.import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
