"""The settings of a model and of its optimiser."""

from typing import Literal

from pydantic import Field, NonNegativeFloat

from lightning_magnet.core.settings import Config, PartName, Settings

# Settings that can be changed on trained weights.
INFERENCE_SETTINGS = (
    "pruning_factor",
    "rounds",
    "commit_share",
    "commit_least",
    "commit_logit",
    "one_agent_a_round",
    "candidates",
    "shortlist",
    "temperature",
    "robot_pickers",
    "decoding",
    "planning_iterations",
)
# Settings that decide what the weights are.
SHAPE_SETTINGS = ("backbone", "hidden_size", "depth", "heads", "merge", "hops", "near_edges")
# What a model that was stored before a setting existed has for it, where that is not the default.
IF_NOT_STORED = {"one_agent_a_round": False}

# Which free robot goes first in ScheduleNet's rollout: the one of least mean or least single duration on those tasks.
RobotPicker = Literal["mean-unplaced", "mean-startable", "least-startable"]


class ModelConfig(Config):
    """The `model.*` keys. Each scorer, loss and decoder says which of them it uses."""

    name: PartName | None = None  # a built-in scorer, or your own as "module:Class"; by default the family's first
    objective: PartName | None = None  # the loss; by default the scorer's own
    hidden_size: int = Field(default=32, ge=1, le=4096)
    depth: int = Field(default=2, ge=1, le=128)
    dropout: float = Field(default=0.0, ge=0, le=0.99)
    pruning_factor: float | None = Field(default=None, gt=0, le=1)  # used at inference only
    l1_weight: float = Field(default=0.0, ge=0, le=1e6)

    # The MAGNET paper's models
    backbone: PartName = "gprgnn"
    alpha: float = Field(default=0.9, ge=0, le=1)  # GPRGNN's teleport probability, and GCNII's share of the first layer
    epsilon: float = Field(default=0.5, ge=0, le=100)  # FAGCN's share of the first layer
    hops: int = Field(default=10, ge=1, le=128)  # GPRGNN's K
    expansion: bool = True
    explicit: bool = False  # build the line graph and run PyG's own layers on it

    # Attention models
    heads: int = Field(default=4, ge=1, le=64)
    merge: list[Literal["cat", "avg"]] = []  # per layer; by default cat, ..., cat, avg

    # ScheduleNet
    robot_pickers: list[RobotPicker] = Field(default=["mean-unplaced"], min_length=1)  # the best of a rollout each
    near_edges: bool = False  # between unplaced tasks that may not overlap
    duration_edges: bool = False  # the edge from a candidate to its value carries the robot's duration
    startable_only: bool = False  # the expert's task is compared with those that could start then, not all unplaced

    rounds: int = Field(default=8, ge=1, le=1000)  # magnet-plus: how often the decoder commits and scores again
    commit_share: float = Field(default=0.3, gt=0, le=1)  # of the attempts still expected, in each of those rounds
    commit_least: int = Field(default=1, ge=1, le=1_000_000)  # attempts in the first rounds, for small problems
    commit_logit: float = Field(default=4.0, ge=0, le=100)  # past which an attempt is committed in any round
    one_agent_a_round: bool = True  # at each task, since like agents get like scores and would all crowd in at once
    # magnet-plus: how many of each agent's and each task's most promising pairs it scores; by default all
    candidates: int | None = Field(default=None, ge=1, le=1_000_000)
    training_candidates: int | None = Field(default=None, ge=1, le=1_000_000)  # in its losses, if not as many
    samples: int = Field(default=16, ge=1, le=4096)  # plans drawn per problem by the losses that learn from their own
    shortlist: int = Field(default=14, ge=2, le=256)  # schedulenet-plus: the moves that it chooses among at each step
    temperature: float = Field(default=1.0, gt=0, le=100)  # how freely its samples are drawn when it plans
    gradient_batch: int = Field(default=768, ge=1, le=10_000_000)  # its decisions that a step's gradient is taken on
    entropy_weight: float = Field(default=0.03, ge=0, le=100)  # policy gradient's bonus for keeping its choices open
    trace_decay: float = Field(default=0.9, ge=0, le=1)  # and the lambda of its generalised advantage estimate
    # attention: how the samples after the first differ when it plans
    decoding: Literal["sampled", "multi-start", "symmetric"] = "sampled"
    updates: int = Field(default=4, ge=1, le=1000)  # ppo: the optimiser's steps on each rollout
    clip_range: float = Field(default=0.2, gt=0, lt=1)  # and how far it lets the odds of an action move, as a share

    # A network that sets costs. A search's length is in iterations for each task
    planning_iterations: int = Field(default=100, ge=1, le=10_000_000)  # where there is no time limit
    training_iterations: int = Field(default=10, ge=1, le=10_000_000)  # of each solve of the Fenchel-Young loss
    perturbations: int = Field(default=1, ge=1, le=4096)  # such solves, for each problem in a step
    noise: float = Field(default=1.0, ge=0, le=1e12)  # the standard deviation that they add to each cost
    from_shown: bool = True  # whether they start from the shown plan
    likelihood_epochs: int = Field(default=0, ge=0, le=1_000_000)  # the first, which train a likelihood alone

    options: Settings = {}  # for your own scorer or loss
    compile: bool = False  # whether training runs the scorer through torch.compile


class OptimizerConfig(Config):
    """The `optimizer.*` keys."""

    learning_rate: NonNegativeFloat = 1e-3
    weight_decay: NonNegativeFloat = 0.0
    schedule: PartName = "constant"  # or "cosine" with a short warm-up, a class of torch's, or "module:Class"
    name: PartName = "AdamW"  # a class of torch.optim, "soap", or "module:Class"
    options: Settings = {}  # further arguments of the optimiser
    schedule_options: Settings = {}
    schedule_interval: Literal["step", "epoch"] | None = None  # by default the one that the schedule is made for
