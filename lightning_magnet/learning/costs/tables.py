"""What a network that sets costs is given, and what it gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.costs import Choices, CostTables
from lightning_magnet.core.errors import InputError
from lightning_magnet.learning.costs.search import CostSearch


@dataclass(frozen=True)
class Costs:
    """A network's costs for a batch. They may be negative, and a table that is not needed is left out.

    The search minimises the costs of a plan's pairs and legs, less the prizes of its tasks, plus `objective` times the
    problem's own objective. An assignment's agents count as robots, and its expected reward as a negative cost.

    Attributes:
        prizes: (problems, tasks) what it gains to do each optional task. With them, `values` no longer rank plans.
        pairs: (problems, tasks, robots) what it costs to give the task to the robot, for each attempt.
        legs: (problems, places, places) from row to column, over the padded tasks and then the robots' homes.
        objective: The weight of the problem's own objective, for all problems or for each. It is not negative.
        own_loss: In training, a number to add to the loss, such as a penalty or a likelihood of `inputs.shown`.
    """

    prizes: Tensor | None = None
    pairs: Tensor | None = None
    legs: Tensor | None = None
    objective: Tensor | float = 1.0
    own_loss: Tensor | None = None


@dataclass(frozen=True)
class Used:
    """How much of each of the `Costs` some plans use, in the same shapes."""

    tasks: Tensor
    pairs: Tensor
    legs: Tensor | None
    objective: Tensor  # (problems,)


class CostInputs:
    """A batch of problems. Its tensors are padded with zeros to the most tasks and robots, and built on first use.

    Attributes:
        problems: The problems themselves.
        tasks: The most tasks of any.
        robots: Likewise, or agents.
        device: The network's.
    """

    def __init__(self, searches: Sequence[CostSearch], device: torch.device) -> None:
        self.searches, self.device = searches, device
        self.problems: list[Any] = [search.problem for search in searches]
        self.tasks = max(search.able.shape[0] for search in searches)
        self.robots = max(search.able.shape[1] for search in searches)

    def pad(self, arrays: Sequence[NDArray[Any]]) -> Tensor:
        """One array for each problem as a single tensor, with zeros to fill each axis."""
        return self._tensor(padded(arrays))

    def pad_legs(self, arrays: Sequence[NDArray[Any]]) -> Tensor:
        """Likewise, for arrays whose first two axes run over a problem's tasks and then its homes."""
        size = self.tasks + self.robots
        found = np.zeros((len(arrays), size, size, *arrays[0].shape[2:]), arrays[0].dtype)
        for at, array in enumerate(arrays):
            found[at][np.ix_(self.places(at), self.places(at))] = array
        return self._tensor(found)

    def places(self, at: int) -> IntArray:
        """Where one problem's tasks and homes are among the padded places."""
        tasks, robots = self.searches[at].able.shape
        return np.append(np.arange(tasks), self.tasks + np.arange(robots))

    def _tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(array.astype(np.float32) if array.dtype == np.float64 else array).to(self.device)

    @cached_property
    def task_features(self) -> Tensor:
        """(problems, tasks, features) with 0 for a number that is not known."""
        return self.pad([np.nan_to_num(search.task_features.rows) for search in self.searches])

    @cached_property
    def robot_features(self) -> Tensor:
        """(problems, robots, features) likewise, or `agent_features`."""
        return self.pad([np.nan_to_num(search.robot_features.rows) for search in self.searches])

    @cached_property
    def is_task(self) -> Tensor:
        """(problems, tasks) false for padding."""
        return self.pad([np.ones(len(search.able), bool) for search in self.searches])

    @cached_property
    def is_optional(self) -> Tensor:
        """(problems, tasks) which may be left out."""
        return self.pad([search.optional for search in self.searches])

    @cached_property
    def is_able(self) -> Tensor:
        """(problems, tasks, robots) whether the robot can do the task."""
        return self.pad([search.able for search in self.searches])

    @cached_property
    def is_leg(self) -> Tensor:
        """(problems, places, places) the legs that a robot could make."""
        masks = []
        for search in self.searches:
            tasks, robots = search.able.shape
            mask = ~np.eye(tasks + robots, dtype=bool) & search.has_legs
            mask[tasks:, tasks:] = False
            masks.append(mask)
        return self.pad_legs(masks)

    @property
    def is_shown(self) -> bool:
        """Whether the problems come with the plans to be learned, as in training."""
        return self.searches[0].plan is not None

    @cached_property
    def shown(self) -> Used:
        """What those plans use: `tasks`, `pairs` and `legs`, in the shapes of the `Costs`."""
        return self.used([[(search.shown, 1.0)] for search in self.searches], with_legs=True)

    def used(self, plans: Sequence[Sequence[tuple[Choices, float]]], with_legs: bool) -> Used:
        """For each problem, a weighted sum of what some plans use."""
        count, size = len(plans), self.tasks + self.robots
        tasks, pairs = np.zeros((count, self.tasks)), np.zeros((count, self.tasks, self.robots))
        legs, objective = np.zeros((count, size, size) if with_legs else 0, np.float32), np.zeros(count)
        for at, weighted in enumerate(plans):
            places = self.places(at)
            for choices, weight in weighted:
                rows, columns = choices.pairs.shape
                tasks[at, :rows] += weight * choices.pairs.any(1)
                pairs[at, :rows, :columns] += weight * choices.pairs
                objective[at] += weight * choices.objective
                if with_legs:
                    np.add.at(legs[at], (places[choices.origin], places[choices.target]), weight)
        tensor = self._tensor
        return Used(tensor(tasks), tensor(pairs), tensor(legs) if with_legs else None, tensor(objective))

    def tables(self, costs: object) -> list[CostTables]:
        """Each problem's own part of a network's output, checked."""
        if not isinstance(costs, Costs):
            raise InputError(f"the network gave a {type(costs).__name__}, but must give lm.Costs.")
        count, size = len(self.searches), self.tasks + self.robots
        prizes = _checked("prizes", costs.prizes, (count, self.tasks))
        pairs = _checked("pairs", costs.pairs, (count, self.tasks, self.robots))
        legs = _checked("legs", costs.legs, (count, size, size))
        weight = torch.as_tensor(costs.objective)
        weights = _checked("objective", weight if weight.ndim else weight.expand(count), (count,))
        assert weights is not None
        if weights.min() < 0:
            raise InputError("the network gave the objective a negative weight. Pass it through exp or softplus.")
        found = []
        for at, search in enumerate(self.searches):
            tasks, robots = search.able.shape
            places = self.places(at)
            own = CostTables(
                prizes=None if prizes is None else prizes[at, :tasks],
                pairs=None if pairs is None else pairs[at, :tasks, :robots],
                legs=None if legs is None or not search.has_legs else legs[at][np.ix_(places, places)],
                objective=float(weights[at]),
            )
            found.append(own)
        return found


def padded(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    found = np.zeros((len(arrays), *np.max([array.shape for array in arrays], axis=0)), arrays[0].dtype)
    for row, array in zip(found, arrays):
        row[tuple(map(slice, array.shape))] = array
    return found


def _checked(name: str, table: Tensor | None, shape: tuple[int, ...]) -> FloatArray | None:
    if table is None:
        return None
    if table.shape != shape:
        raise InputError(f"the network's {name} have the shape {tuple(table.shape)}, but must have {shape}.")
    array = table.detach().to("cpu", torch.float64).numpy()
    if not np.isfinite(array).all():
        raise FloatingPointError(f"the network's {name} are not finite. Lower the learning rate, or look for a 0 / 0.")
    return array
