"""Small jobs that between them call every kernel of the environments, so that it can be compiled ahead."""

from lightning_magnet.scheduling.envs.batch import ScheduleBatch
from lightning_magnet.scheduling.envs.prepared import PreparedProblem
from lightning_magnet.scheduling.exercises import drawn


def _step() -> None:
    ScheduleBatch([PreparedProblem(drawn("skilled-teams")[0])]).step([0])


EXERCISES = [_step]
