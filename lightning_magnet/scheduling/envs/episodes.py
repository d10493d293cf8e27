"""What the environments' kernels read and write: a problem's rules, and the episodes of a batch."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.core.jit.helpers import Records
from lightning_magnet.scheduling.data.partial_schedule import PartialSchedule
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.envs.observation import Array, State
from lightning_magnet.scheduling.solvers.charging import APPROACH, Margins

MOST_SKILLS = 64  # of one task, as the bits of a number


class MoveRules(NamedTuple):
    """One problem. Times and costs are in ticks."""

    data: ProblemData
    latest_finish: FloatArray  # (tasks, robots) by the deadline and the shift; minus infinity where the robot cannot
    required: BoolArray  # (tasks,)
    drop_cost: FloatArray  # (tasks,)
    failure_cost: float  # of a required task that is left out, or of a robot that is home too late
    span: float
    usual_cost: float
    usual_load: float
    margins: Margins
    equipped: bool  # whether there are loads or batteries
    no_short_cuts: bool  # whether no way through other places is shorter than the direct one
    limited: bool  # whether a move can come too late
    local: bool  # whether a move changes what is offered only for its own task, and for those that wait for it


class Tally(NamedTuple):
    """What an episode keeps beside its partial schedule, a row each."""

    problem: IntArray  # (rows,) its number in the batch
    team: IntArray  # (rows, robots) the members so far
    members: IntArray  # (rows,) how many those are
    way_home: FloatArray  # (rows, robots) from the last task
    paid: FloatArray  # (rows,) the costs of the tasks and the routes
    required_left: IntArray  # (rows,)
    cost: FloatArray  # (rows,) in the objective's own unit, if the robots went home now
    reward: FloatArray  # (rows,) likewise, of the last step
    dropped_value: FloatArray  # (rows,) of the optional tasks, once it is done
    failed: BoolArray  # (rows,) whether it ended with no plan
    illegal: BoolArray  # (rows,) whether an illegal action ended it
    scratch: IntArray  # (rows, 3, robots or skills)
    first_load: IntArray  # (rows, robots) the drop-off of one shipment that it has on board
    next_load: IntArray  # (rows, tasks) that of the next on the same robot
    approaches: Records  # (rows, robots, chargers)

    @classmethod
    def blank(cls, problem: IntArray, tasks: int, robots: int, chargers: int) -> "Tally":
        rows = len(problem)
        return cls(
            problem=problem,
            team=np.zeros((rows, robots), np.int64),
            members=np.zeros(rows, np.int64),
            way_home=np.zeros((rows, robots)),
            paid=np.zeros(rows),
            required_left=np.zeros(rows, np.int64),
            cost=np.zeros(rows),
            reward=np.zeros(rows),
            dropped_value=np.zeros(rows),
            failed=np.zeros(rows, bool),
            illegal=np.zeros(rows, bool),
            scratch=np.zeros((rows, 3, max(robots, MOST_SKILLS)), np.int64),
            first_load=np.zeros((rows, robots), np.int64),
            next_load=np.zeros((rows, tasks), np.int64),
            approaches=np.zeros((rows, robots, chargers), APPROACH),
        )


class EpisodeRows(NamedTuple):
    """The episodes of a batch, padded to the widest."""

    partial: PartialSchedule
    tally: Tally
    state: State[Array]
