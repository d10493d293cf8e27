"""The observations as torch tensors. A state's tensors have two leading axes: the problems, and the states of each."""

from typing import NamedTuple

import torch
from torch import Tensor

from lightning_magnet.scheduling.envs.batch import ScheduleBatch
from lightning_magnet.scheduling.envs.observation import Problems, State


def problems_on(batch: ScheduleBatch, device: torch.device) -> Problems[Tensor]:
    return Problems(*(torch.tensor(field, device=device) for field in batch.problems))


def state_on(batch: ScheduleBatch, device: torch.device) -> State[Tensor]:
    """All of its fields are views of one copy."""
    buffer = torch.tensor(batch.buffer, device=device)
    shape = len(batch.prepared), batch.samples, -1
    return State(
        *(buffer[slot.begin : slot.end].view(_TORCH_TYPES[slot.dtype.kind]).view(shape) for slot in batch.slots)
    )


_TORCH_TYPES = {"b": torch.bool, "i": torch.int64, "f": torch.float32}


class MoveTimes(NamedTuple):
    """What each move would lead to. Every field is (problems, states, robots, tasks), and times are in spans.

    Attributes:
        legal: The state's mask, without the action that stops.
        travel: The time of the robot's leg to the task.
        start: When the task would start. Later members of its team, and stops at chargers, may put that off.
        finish: Likewise.
    """

    legal: Tensor
    travel: Tensor
    start: Tensor
    finish: Tensor


def move_times(problems: Problems[Tensor], state: State[Tensor]) -> MoveTimes:
    """Work out every move's times on the tensors' device, which spares each step the copying of them."""
    tasks = state.left.shape[2]
    travel = rows_at(problems.distance, state.place)[..., :tasks] * problems.pace[:, None, :, None]
    start = torch.maximum(state.free[..., None] + travel, state.ready[:, :, None])
    return MoveTimes(state.mask[..., :-1].unflatten(2, (-1, tasks)), travel, start, start + problems.duration[:, None])


def rows_at(table: Tensor, index: Tensor) -> Tensor:
    """Each problem's own rows of a (problems, rows, width) table, for an index of any shape with the problems first."""
    first = table.shape[1] * torch.arange(len(table), device=index.device)
    flat = (index.flatten(1) + first[:, None]).flatten()
    return table.flatten(0, 1).index_select(0, flat).view(*index.shape, -1)
