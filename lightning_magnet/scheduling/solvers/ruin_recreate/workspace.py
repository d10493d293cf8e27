"""All that one search changes as it goes."""

from typing import NamedTuple

from lightning_magnet.core.arrays import IntArray
from lightning_magnet.scheduling.solvers.ruin_recreate.candidates import CandidatePositions
from lightning_magnet.scheduling.solvers.ruin_recreate.labelling import Labelling
from lightning_magnet.scheduling.solvers.ruin_recreate.positions import Scratch
from lightning_magnet.scheduling.solvers.ruin_recreate.routes import Routes
from lightning_magnet.scheduling.solvers.ruin_recreate.ruin import Ruin
from lightning_magnet.scheduling.solvers.ruin_recreate.score import Evaluations


class Workspace(NamedTuple):
    routes: Routes
    evaluations: Evaluations
    ruin: Ruin
    candidates: CandidatePositions
    scratch: Scratch
    labelling: Labelling
    kinds: IntArray  # (robots,)
    stack: IntArray  # (tasks,)
    mean_team: float
    finish_rate: float  # what a usual task costs per unit of time, once it costs anything
    follows_routes: bool  # whether insertions work out what they cost the tasks after them, and do not just estimate it
