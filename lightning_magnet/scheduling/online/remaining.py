"""How a fleet stands at some time, and the problem that is left. Both `replan` and a live fleet plan that problem."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.scheduling.problem import Points, SchedulingProblem
from lightning_magnet.scheduling.subset import Parts, problem_of


class Snapshot(NamedTuple):
    now: float
    given: Parts  # the pending tasks, the robots and the settings. The rest is what the work so far has made of them
    earliest: Sequence[float] | FloatArray  # (tasks,) the start that its release and the begun tasks allow
    free: Sequence[float] | FloatArray  # (robots,) when it can next set out
    points: Points  # (robots,) from where
    in_use: Sequence[bool]  # (robots,) whether it has had a task
    straight: bool  # whether every leg to a task is a straight line between points
    distances: Callable[[], FloatArray]  # from the tasks and where the robots are, to the tasks and the true homes

    def remaining_problem(self) -> SchedulingProblem:
        """The problem in which nothing starts before now, and each robot's home is where it next sets out from."""
        travels = any(self.given["speed"])
        return_home = travels and self.given["return_home"]
        changes = {
            "release": np.maximum(self.earliest, self.now),
            "available": np.maximum(self.free, self.now),
            "home": self.points,
            "in_use": self.in_use,
            "return_home": return_home,
            # For thousands of tasks, a matrix takes longer to fill than they take to plan.
            "distance": self.distances() if return_home or (travels and not self.straight) else None,
        }
        return problem_of(self.given | changes)
