"""The CP-SAT model: every kind of constraint on the variables, and the way between those and a solution."""

import numpy as np
from ortools.sat.python.cp_model import CpSolver

from lightning_magnet.core.arrays import IntArray
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.scheduling.constraints import objective
from lightning_magnet.scheduling.constraints.grid import Grid
from lightning_magnet.scheduling.constraints.kinds import CONSTRAINTS
from lightning_magnet.scheduling.constraints.travel import HOME
from lightning_magnet.scheduling.constraints.variables import Variables
from lightning_magnet.scheduling.data.partial_schedule import NOBODY, Solution, respecting_waits
from lightning_magnet.scheduling.data.problem_data import ProblemData


class CpSatModel(Variables):
    def __init__(self, data: ProblemData, tasks: IntArray, grid: Grid, deadline: Deadline) -> None:
        super().__init__(data, tasks, grid, deadline)
        for constraint in CONSTRAINTS:
            constraint.constrain(self)

    bound_the_makespan = objective.bound_the_makespan
    dropped_value = objective.dropped_value
    objective = objective.objective

    def hint(self, solution: Solution) -> None:
        visits = self.data.teams.first_visit
        for task, variables in self.tasks.items():
            team = solution.robot[visits[task] : visits[task + 1]].tolist()
            if NOBODY not in team:
                self.model.add_hint(variables.start, self.grid.earliest(solution.start[task]))
            for robot, chosen in variables.robots.items():
                self.model.add_hint(chosen, robot in team)

    def read(self, solver: CpSolver) -> tuple[IntArray, IntArray]:
        """The order of the tasks that are done, and the robot in each visit."""
        visits = self.data.teams.first_visit
        robot = np.full(visits[-1], NOBODY)
        stop = dict.fromkeys(self.tasks, 0)
        for arcs in self.arcs:
            following = dict(ends for ends, taken in arcs.items() if solver.boolean_value(taken))
            task = following[HOME]
            for position in range(len(following) - 1):
                stop[task] = max(stop[task], position)
                task = following[task]
        times = {}
        for task, variables in self.tasks.items():
            if solver.boolean_value(variables.done):
                team = [member for member, chosen in variables.robots.items() if solver.boolean_value(chosen)]
                robot[visits[task] : visits[task + 1]] = team
                times[task] = solver.value(variables.start), solver.value(variables.end), stop[task]
        return respecting_waits(self.data, np.array(sorted(times, key=times.__getitem__), np.int64)), robot
