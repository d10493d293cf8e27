"""The built-in network that sets costs."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.errors import InputError
from lightning_magnet.datasets.example import Example
from lightning_magnet.learning.config import ModelConfig
from lightning_magnet.learning.costs import likelihood
from lightning_magnet.learning.costs.columns import ColumnScales, given_columns, names_of
from lightning_magnet.learning.costs.comparisons import comparable, comparisons
from lightning_magnet.learning.costs.decoder import CostDecoder
from lightning_magnet.learning.costs.layers import CellScores
from lightning_magnet.learning.costs.past_choices import LEG_COUNTS, PastChoices, PastPlan
from lightning_magnet.learning.costs.search import CostSearch, NamedColumns, ProblemColumns, usual_objective
from lightning_magnet.learning.costs.tables import CostInputs, Costs, padded
from lightning_magnet.learning.costs.turns import TURN_COLUMNS, play_turns
from lightning_magnet.learning.scorer import Scorer

_MOST_PAST_PLANS = 2000  # the latest, which are stored with the weights
_MOST_SCALED_BY = 300  # problems
_MOST_SURPRISE = 8.0  # of a choice that a likelihood finds unlikely, since the search may be forced to make it
_TRUST_RATE, _OBJECTIVE_RATE = 2.0, 5.0  # how fast the weights of the likelihoods and of the objective learn
_TRUST_PENALTY = 2.5  # beside that of a feature, since the likelihoods have seen the plans that they are trusted on
_TURN_PENALTY = 0.5  # likewise. The turns must be sharp, since a slip in one puts out all that follow
_FIRST_OBJECTIVE = 0.03  # what a task's usual share of the objective costs at first
_BENDING, _LEG_BENDING = 0.3, 0.02  # with so many legs to choose from, their free part soon learns the plans by heart
_FEW_LEGS = 0.05
_NEVER_REPEATED = (
    100.0  # what a second attempt costs where the planners made none, which weights would be slow to learn
)
_TABLES = ("tasks", "robots", "pairs", "legs", "turns")


class Studied(NamedTuple):
    """What the network takes from the training problems before it trains. It is stored with the weights."""

    task_features: list[str]
    robot_features: list[str]
    scalings: dict[str, ColumnScales]
    order: tuple[str, float]  # the column of the tasks by which they take their turns, and its sign
    objective: float  # a task's usual share of it
    past: list[PastPlan]
    compared: Sequence[tuple[str, str]] = ()  # features of a task and of a robot
    repeat_cost: float = 0.0  # of each attempt at a task after the first


class _Numbers(NamedTuple):
    """One problem, scaled."""

    description: ProblemColumns
    order: IntArray
    tasks: NDArray[np.float32]
    robots: NDArray[np.float32]
    pairs: NDArray[np.float32]
    legs: NDArray[np.float32]
    shown_turns: NDArray[np.float32] | None


class _Played(NamedTuple):
    """What the network did as a dispatcher. The last of the robots stands for leaving a task out."""

    shares: Tensor  # (problems, tasks, robots + 1) the logarithms of each turn's odds
    chosen: Tensor  # (problems, tasks, robots + 1)
    legs: Tensor  # (problems, places, places)


class CostNetwork(Scorer):
    """Prizes and costs from a problem's own numbers, its features, and counts of past choices.

    Two plain likelihoods come first: of the robot that each task goes to in its turn, and of the legs. The costs are
    their surprise, the problem's own objective, and a free part that begins at 0. The Fenchel-Young loss trains the
    free part and the weights of the others.
    """

    objective = "fenchel-young"
    has_one_decoder = True
    settings = ("hidden_size", "depth", "dropout", "l1_weight")

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self._shape = config.hidden_size, config.depth, config.dropout
        self._l1_weight = config.l1_weight
        # In the turns' surprise, their robots, the legs' surprise and the turns' legs.
        self.trust = nn.Parameter(torch.zeros(4))
        self.log_objective = nn.Parameter(torch.zeros(()))
        self._stored = torch.zeros(0, dtype=torch.uint8)
        self._build(Studied([], [], {name: ColumnScales([], [], []) for name in _TABLES}, ("", 1.0), 1.0, []))

    def describe(self, problem: Any, description: ProblemColumns) -> None:
        """Override this to add columns of your own, as in `description.legs["toll"] = tolls`."""

    # What is taken from the data

    def _build(self, studied: Studied) -> None:
        self.studied = studied
        self.past = PastChoices(studied.past)
        tasks, robots, pairs, legs, turns = (len(studied.scalings[name].names) for name in _TABLES)
        places = tasks + robots + 1
        sizes = {
            "turns": (tasks, robots, pairs + turns, _BENDING),
            "turns_left_out": (tasks, 0, 0, _BENDING),
            "likely_legs": (places, places, legs, _BENDING),
            "prizes": (tasks, 0, 0, _BENDING),
            "pairs": (tasks, robots, pairs, _BENDING),
            "legs": (places, places, legs, _LEG_BENDING),
        }
        heads = {name: CellScores(*size, *self._shape) for name, size in sizes.items()}
        self.heads = nn.ModuleDict(heads).to(self.trust.device).train(self.training)

    def get_extra_state(self) -> Tensor:
        return self._stored

    def set_extra_state(self, state: Tensor) -> None:
        """The layers' sizes follow from it, so they are built again before their weights are loaded."""
        if torch.equal(state.cpu(), self._stored):
            return
        self._stored = state.cpu().clone()
        studied = Studied(*json.loads(self._stored.numpy().tobytes()))
        scalings = {name: ColumnScales(*scaling) for name, scaling in studied.scalings.items()}
        self._build(studied._replace(scalings=scalings, past=[PastPlan(*plan) for plan in studied.past]))

    def prepare(self, examples: Sequence[Example], decoder: object) -> None:
        if len(self._stored) or not examples:
            return
        search_type = cast(CostDecoder, decoder).search_type
        latest = sorted(examples, key=lambda example: example.index)[-_MOST_PAST_PLANS:]
        searches = [search_type(example.problem, example.label, example.digest) for example in latest]
        task_features = list(dict.fromkeys(name for each in searches for name in names_of(each.task_features)))
        robot_features = list(dict.fromkeys(name for each in searches for name in names_of(each.robot_features)))
        self.studied = self.studied._replace(task_features=task_features, robot_features=robot_features)
        compared = comparable([self._given(search) for search in searches[-_MOST_SCALED_BY:]])
        self.studied = self.studied._replace(compared=compared)
        past, sample = [], []
        for at, search in enumerate(searches):
            description = self._description(search)
            past.append(PastPlan.of(search.digest, description, search.shown))
            if at % (1 + len(searches) // _MOST_SCALED_BY) == 0:
                sample.append((search, description))
        counts = PastChoices(past)
        for search, description in sample:
            counts.add_columns(description, search.digest)
        if not _legs_recur(sample):
            for _, description in sample:
                description.legs = {name: each for name, each in description.legs.items() if name not in LEG_COUNTS}
        order = _usual_order(sample)
        scalings = {name: ColumnScales.of(getattr(each, name) for _, each in sample) for name in _TABLES[:-1]}
        scalings["turns"] = ColumnScales.of(
            _shown_turns(search, each, _ordered(each, order)) for search, each in sample
        )
        never_repeats = all(each.may_repeat and each.shown.pairs.sum(1).max(initial=0) <= 1 for each in searches)
        studied = self.studied._replace(
            scalings=scalings,
            order=order,
            objective=usual_objective(searches),
            past=past,
            repeat_cost=_NEVER_REPEATED if never_repeats else 0.0,
        )
        self.set_extra_state(torch.frombuffer(bytearray(json.dumps(studied).encode()), dtype=torch.uint8))

    def _given(self, search: CostSearch) -> tuple[NamedColumns, NamedColumns]:
        return (
            given_columns(search.task_features, self.studied.task_features, "task"),
            given_columns(search.robot_features, self.studied.robot_features, "robot or agent"),
        )

    def _description(self, search: CostSearch) -> ProblemColumns:
        description = search.describe()
        of_tasks, of_robots = self._given(search)
        description.tasks |= of_tasks
        description.robots |= of_robots
        description.pairs |= comparisons(of_tasks, of_robots, self.studied.compared)
        robots = len(description.robot_keys)
        description.robots |= {f"name={key}": row for key, row in zip(description.robot_keys, np.eye(robots))}
        for name, column in of_tasks.items() if description.legs else ():
            description.legs[f"change in {name}"] = np.pad(np.abs(column[:, None] - column), (0, robots))
        self.describe(search.problem, description)
        return description

    def _numbers(self, search: CostSearch) -> _Numbers:
        if "numbers" not in search.kept:
            description, scalings = self._description(search), self.studied.scalings
            self.past.add_columns(description, search.digest)
            tasks, robots = search.able.shape
            order = _ordered(description, self.studied.order)
            turns = None if search.plan is None else _shown_turns(search, description, order)
            search.kept["numbers"] = _Numbers(
                description,
                order,
                scalings["tasks"].apply(description.tasks, (tasks,)),
                scalings["robots"].apply(description.robots, (robots,)),
                scalings["pairs"].apply(description.pairs, (tasks, robots)),
                scalings["legs"].apply(description.legs, (tasks + robots,) * 2),
                None if turns is None else scalings["turns"].apply(turns, (tasks, robots)),
            )
            description.pairs, description.legs = {}, {}  # which take much room
        return cast(_Numbers, search.kept["numbers"])

    # The costs

    @torch.compiler.disable
    def forward(self, inputs: CostInputs) -> Costs:
        if inputs.is_shown and not len(self._stored):
            raise InputError("the network has not seen its data. Call module.prepare(examples) before training.")
        numbers = [self._numbers(search) for search in inputs.searches]
        tasks = inputs.pad([each.tasks for each in numbers])
        robots = inputs.pad([each.robots for each in numbers])
        pairs = inputs.pad([each.pairs for each in numbers])
        alone = tasks.new_zeros(len(tasks), 1, 0), tasks.new_zeros(*tasks.shape[:2], 1, 0)
        left_out = self.heads["turns_left_out"](tasks, *alone)[..., 0]
        played = self._play(inputs, numbers, tasks, robots, pairs, left_out)
        trust = _TRUST_RATE * self.trust
        of_turns = trust[0] * (-played.shares).clamp(max=_MOST_SURPRISE) - trust[1] * played.chosen
        of_turns = of_turns + self.studied.repeat_cost  # which the prize pays back for the first attempt

        likely_legs = leg_costs = None
        if any(search.has_legs for search in inputs.searches):
            places = _places(tasks, robots)
            legs = places, places, inputs.pad_legs([each.legs for each in numbers])
            leg_costs = self.heads["legs"](*legs) - trust[3] * played.legs
            # With no counts to go on, that likelihood would only be a bent copy of the free part.
            if LEG_COUNTS[0] in self.studied.scalings["legs"].names:
                likely_legs = likelihood.leg_log_shares(self.heads["likely_legs"](*legs), inputs)
                leg_costs = leg_costs + trust[2] * (-likely_legs.detach()).clamp(max=_MOST_SURPRISE)

        own_loss = None
        if inputs.is_shown:
            turns = inputs.pad([cast(FloatArray, each.shown_turns) for each in numbers])
            in_turn = self.heads["turns"](tasks, robots, torch.cat([pairs, turns], -1))
            shares = likelihood.log_shares(in_turn, left_out, inputs.is_able, inputs.is_optional)
            own_loss = likelihood.pair_surprise(shares, inputs) + self._l1_weight * self._penalty()
            if likely_legs is not None:
                own_loss = own_loss + likelihood.leg_surprise(likely_legs, inputs)
        has_optional = any(search.optional.any() for search in inputs.searches)
        return Costs(
            prizes=of_turns[..., -1] + self.heads["prizes"](tasks, *alone)[..., 0] if has_optional else None,
            pairs=of_turns[..., :-1] + self.heads["pairs"](tasks, robots, pairs),
            legs=leg_costs,
            objective=(_OBJECTIVE_RATE * self.log_objective).exp() * _FIRST_OBJECTIVE / self.studied.objective,
            own_loss=own_loss,
        )

    def _penalty(self) -> Tensor:
        penalties = {name: cast(CellScores, head).penalty() for name, head in self.heads.items()}
        of_turns = penalties.pop("turns") + penalties.pop("turns_left_out")
        return (
            _TRUST_PENALTY * _TRUST_RATE * self.trust.abs().sum() + _TURN_PENALTY * of_turns + sum(penalties.values())
        )

    @torch.no_grad()
    def _play(
        self,
        inputs: CostInputs,
        numbers: list[_Numbers],
        tasks: Tensor,
        robots: Tensor,
        pairs: Tensor,
        left_out: Tensor,
    ) -> _Played:
        """Make the likeliest choice in each turn."""
        scaling = self.studied.scalings["turns"]
        columns = [TURN_COLUMNS.index(name) for name in scaling.names]
        mean, spread = np.array(scaling.mean), np.array(scaling.spread)
        team_size = padded([search.team_size for search in inputs.searches])
        able = padded([search.able for search in inputs.searches])
        rows = np.arange(len(numbers))
        shares = torch.zeros(len(numbers), inputs.tasks, inputs.robots + 1, device=inputs.device)
        choices = np.zeros(shares.shape, np.float32)
        legs = np.zeros((len(numbers), *(inputs.tasks + inputs.robots,) * 2), np.float32)
        last = np.tile(inputs.tasks + np.arange(inputs.robots), (len(numbers), 1))

        def choose(task: IntArray, turn: FloatArray) -> FloatArray:
            at = torch.from_numpy(rows), torch.from_numpy(task)
            scaled = torch.from_numpy(((turn[..., columns] - mean) / spread).astype(np.float32)).to(inputs.device)
            costs = self.heads["turns"](tasks[at][:, None], robots, torch.cat([pairs[at], scaled], -1)[:, None])[:, 0]
            shares[at] = odds = likelihood.log_shares(costs, left_out[at], inputs.is_able[at], inputs.is_optional[at])
            rank = (-odds.cpu().numpy()).argsort(1, kind="stable").argsort(1)
            chosen = (rank[:, :-1] < team_size[rows, task, None]) & (rank[:, -1:] > 0) & able[rows, task]
            choices[rows, task] = np.column_stack([chosen, ~chosen.any(1)])
            problem, robot = np.nonzero(chosen)
            legs[problem, last[problem, robot], task[problem]] = 1.0
            last[problem, robot] = task[problem]
            return cast(FloatArray, chosen.astype(np.float64))

        if inputs.tasks:
            play_turns([each.description for each in numbers], able, [each.order for each in numbers], choose)
        return _Played(shares, torch.from_numpy(choices).to(inputs.device), torch.from_numpy(legs).to(inputs.device))


def _places(tasks: Tensor, robots: Tensor) -> Tensor:
    """The tasks' columns, the robots' columns, and whether the place is a home."""
    of_tasks = nn.functional.pad(tasks, (0, robots.shape[-1] + 1))
    of_homes = nn.functional.pad(nn.functional.pad(robots, (0, 1), value=1.0), (tasks.shape[-1], 0))
    return torch.cat([of_tasks, of_homes], 1)


def _ordered(description: ProblemColumns, order: tuple[str, float]) -> IntArray:
    """The tasks by a column, and otherwise as they are listed."""
    column = description.tasks.get(order[0], np.zeros(len(description.task_keys)))
    return np.argsort(order[1] * column, kind="stable")


def _usual_order(sample: Sequence[tuple[CostSearch, ProblemColumns]]) -> tuple[str, float]:
    """The one that most of the shown legs between tasks follow. Where none does much better, it is the list's."""

    def followed(order: tuple[str, float]) -> float:
        count = 0
        for search, description in sample:
            turn = np.argsort(_ordered(description, order))
            between = np.maximum(search.shown.origin, search.shown.target) < len(turn)
            count += int((turn[search.shown.origin[between]] < turn[search.shown.target[between]]).sum())
        return count * (1.0 if order[0] else 1.02)

    names = dict.fromkeys(name for _, description in sample for name in description.tasks)
    return max([("", 1.0), *((name, sign) for name in names for sign in (1.0, -1.0))], key=followed)


def _legs_recur(sample: Sequence[tuple[CostSearch, ProblemColumns]]) -> bool:
    """Whether more than a few of the shown legs were made in other plans too."""
    shares = [
        each.legs[LEG_COUNTS[0]][search.shown.origin, search.shown.target] for search, each in sample if each.legs
    ]
    return sum(int(np.count_nonzero(each)) for each in shares) > _FEW_LEGS * sum(map(len, shares))


def _shown_turns(search: CostSearch, description: ProblemColumns, order: IntArray) -> dict[str, FloatArray]:
    shown = search.shown.pairs
    turns = play_turns([description], search.able[None], [order], lambda task, _: shown[task])[0]
    return dict(zip(TURN_COLUMNS, np.moveaxis(turns, -1, 0)))
