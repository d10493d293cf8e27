"""What schedulenet-plus sees at each step: a small typed graph of the decisions that matter now.

Its nodes are a shortlist of moves, each a task and a team; the busiest cliques; the robots that are free soonest; and
the state as a whole. So the network's cost per step does not grow with the problem.
"""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.core.jit.helpers import Features
from lightning_magnet.scheduling.learning.plus.columns import (
    CliqueColumn,
    ForecastColumn,
    MoveColumn,
    ProgressColumn,
    RobotColumn,
    Whole,
)

CLIQUES, ROBOTS = 5, 4
OTHERS = CLIQUES + ROBOTS + 1
MOVE_FEATURES = len(MoveColumn)
NODE_FEATURES = max(len(CliqueColumn), len(RobotColumn), len(Whole))


class ArraySlot(NamedTuple):
    """Where one array of an observation lies in its buffer."""

    name: str
    place: slice  # in bytes
    dtype: np.dtype
    shape: tuple[int, ...]


@functools.lru_cache(maxsize=1024)
def layout(rows: int, moves: int) -> list[ArraySlot]:
    nodes = moves + OTHERS
    fields, begin = [], 0
    for name, kind, shape in (  # the widest items first, so that each array is aligned
        ("progress", np.float64, (rows, len(ProgressColumn))),
        ("moves", np.float32, (rows, moves, MOVE_FEATURES)),
        ("prospects", np.float32, (rows, moves, len(ForecastColumn))),
        ("others", np.float32, (rows, OTHERS, NODE_FEATURES)),
        ("prior", np.float32, (rows, moves)),
        ("relation", np.uint8, (rows, nodes, nodes)),
        ("present", np.bool_, (rows, moves)),
        ("allowed", np.bool_, (rows, moves)),
    ):
        dtype = np.dtype(kind)
        end = begin + dtype.itemsize * math.prod(shape)
        fields.append(ArraySlot(name, slice(begin, end), dtype, shape))
        begin = end
    return fields


class Observation(NamedTuple):
    """A row per schedule being built. All arrays are views of `buffer`, which goes to a device in one copy."""

    buffer: NDArray[np.uint8]
    progress: FloatArray  # (rows, ProgressColumn) for training's critic
    moves: Features  # (rows, moves, MoveColumn)
    prospects: Features  # (rows, moves, ForecastColumn)
    others: Features  # (rows, OTHERS, NODE_FEATURES)
    prior: Features  # (rows, moves) the logits that the network corrects
    relation: NDArray[np.uint8]  # (rows, nodes, nodes)
    present: BoolArray  # (rows, moves) false where the shortlist is shorter
    allowed: BoolArray  # (rows, moves) none is, once the schedule is finished

    @classmethod
    def blank(cls, rows: int, moves: int) -> "Observation":
        fields = layout(rows, moves)
        buffer = np.zeros(fields[-1].place.stop, np.uint8)
        return cls(buffer, **{each.name: buffer[each.place].view(each.dtype).reshape(each.shape) for each in fields})

    @classmethod
    def gathered(cls, observations: Sequence["Observation"], rows: IntArray) -> "Observation":
        """These rows, in rising order, of the observations laid end to end."""
        whole = cls.blank(len(rows), observations[0].prior.shape[1])
        first = np.cumsum([0] + [len(observation.prior) for observation in observations])
        cuts = np.searchsorted(rows, first)
        for at in np.flatnonzero(np.diff(cuts)).tolist():
            part = slice(cuts[at], cuts[at + 1])
            own = rows[part] - first[at]
            for name in cls._fields[1:]:
                getattr(whole, name)[part] = getattr(observations[at], name)[own]
        return whole
