"""What a search that is stepped from Python asks of its next iterations, and what they write down for it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.jit.decorators import subroutine
from lightning_magnet.core.jit.helpers import Records
from lightning_magnet.core.jit.ragged_lists import RaggedList
from lightning_magnet.scheduling.data.batteries import STOP
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.solvers.ruin_recreate.routes import Routes
from lightning_magnet.scheduling.solvers.ruin_recreate.score import CURRENT, TRIAL, Evaluations, copy_schedule

NOT_REMOVED = -1
OWN_REMOVALS = RaggedList(np.zeros(1, np.int64), np.zeros(0, np.int64))

JUDGEMENT = np.dtype(
    [("missing", "i8"), ("dropped_value", "f8"), ("objective", "f8"), ("gain", "f8"), ("accepted", "?")]
)


class Transcript(NamedTuple):
    """A row for each iteration, or none at all."""

    judgements: Records  # (rows,)
    turn: NDArray[np.int32]  # (rows, tasks) in which the task went back
    start: FloatArray  # (rows, tasks)
    robot: IntArray  # (rows, visits)
    stops: Records  # (rows, stops)

    @classmethod
    def sized(cls, rows: int, tasks: int, visits: int, stops: int) -> "Transcript":
        judgements = np.zeros(rows, JUDGEMENT)
        judgements["dropped_value"] = judgements["objective"] = np.inf
        judgements["gain"] = -np.inf
        turn = np.full((rows, tasks), NOT_REMOVED, np.int32)
        return cls(
            judgements, turn, np.zeros((rows, tasks)), np.zeros((rows, visits), np.int64), np.zeros((rows, stops), STOP)
        )


class Script(NamedTuple):
    first: int  # the search's count of iterations at the first row
    end: int  # the count at which it stops
    removals: RaggedList  # for each row, the tasks to take out, in the order in which they go back
    keeps: bool  # whether the search goes on from a schedule that it accepts
    transcript: Transcript


UNSCRIPTED = Script(0, np.iinfo(np.int64).max, OWN_REMOVALS, True, Transcript.sized(0, 0, 0, 0))


@subroutine
def write_down(
    data: ProblemData,
    transcript: Transcript,
    row: int,
    routes: Routes,
    evaluations: Evaluations,
    tasks: IntArray,
    scored: bool,
) -> None:
    """The removal and, if it led to a schedule that breaks no limit, that schedule and its score."""
    for turn, task in enumerate(tasks):
        transcript.turn[row, task] = turn
    if scored:
        judgement = transcript.judgements[row]
        trial = evaluations.of[TRIAL]
        judgement.missing = trial.missing
        judgement.dropped_value = trial.dropped_value
        judgement.objective = trial.objective
        judgement.gain = evaluations.of[CURRENT].energy - trial.energy
        copy_schedule(data, routes, transcript.start[row], transcript.robot[row], transcript.stops[row])
