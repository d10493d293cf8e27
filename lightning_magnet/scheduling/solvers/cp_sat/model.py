"""The CP-SAT model: every kind of constraint on the variables, and the way between those and a solution."""

import numpy as np
from ortools.sat.python.cp_model import CpSolver

from lightning_magnet.core.arrays import IntArray
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.jit.helpers import Records
from lightning_magnet.scheduling.constraints import objective
from lightning_magnet.scheduling.constraints.grid import Grid
from lightning_magnet.scheduling.constraints.kinds import CONSTRAINTS
from lightning_magnet.scheduling.constraints.variables import Variables
from lightning_magnet.scheduling.constraints.ways import Slots
from lightning_magnet.scheduling.data.batteries import NO_STOPS
from lightning_magnet.scheduling.data.partial_schedule import NOBODY, Solution
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.solvers.cp_sat.amounts import timed_stops
from lightning_magnet.scheduling.solvers.cp_sat.steps import read_steps
from lightning_magnet.scheduling.solvers.cp_sat.symmetry import order_alike_robots


class CpSatModel(Variables):
    def __init__(self, data: ProblemData, tasks: IntArray, grid: Grid, deadline: Deadline, slots: Slots) -> None:
        super().__init__(data, tasks, grid, deadline, slots)
        for constraint in CONSTRAINTS:
            constraint.constrain(self)
        order_alike_robots(self)

    bound_the_makespan = objective.bound_the_makespan
    dropped_value = objective.dropped_value
    objective = objective.objective

    def hint(self, solution: Solution) -> None:
        visits = self.data.teams.first_visit
        for task, variables in self.tasks.items():
            team = solution.robot[visits[task] : visits[task + 1]].tolist()
            if team[0] != NOBODY:
                self.model.add_hint(variables.start, self.grid.earliest(solution.start[task]))
            for robot, chosen in variables.robots.items():
                self.model.add_hint(chosen, robot in team)

    def read(self, solver: CpSolver) -> tuple[IntArray, IntArray, Records] | None:
        """The order of the tasks that are done, the robot in each visit, and the stops.

        None if the solution is no schedule, because the model is more lenient than the problem.
        """
        steps = read_steps(self, solver)
        tasks = [step for step in steps if step.station is None]
        stops = NO_STOPS if len(tasks) == len(steps) else timed_stops(self.data, steps, self.grid.origin)
        visits = self.data.teams.first_visit
        robot = np.full(visits[-1], NOBODY)
        for step in tasks:
            robot[visits[step.place] :][: len(step.team)] = step.team
        return None if stops is None else (np.array([step.place for step in tasks], np.int64), robot, stops)
