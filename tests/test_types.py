"""What mypy makes of the public interface. Each line that ends in `# wrong` must be rejected, and no other."""

import re

from mypy import api

from tests.support import ROOT

PROGRAM = """
import dataclasses
import lightning_magnet as lm
from lightning_magnet.assignment.plan import check as check_assignment
from lightning_magnet.scheduling.plan import Schedule

assignment = lm.AssignmentProblem([1], [1])
scheduling = lm.SchedulingProblem([[1]])
result = lm.solve(assignment, "greedy", time_limit=1.0, progress=lambda progress: progress.seconds > 1)
total: float = result.problem.capacity.sum()
print(lm.solve_many([scheduling])[0].problem.duration, lm.replan(scheduling, result.rows, 3).problem.robots)
print(lm.check(assignment, result).feasible)
lm.save(result, "plan.csv")
print(dataclasses.replace(assignment, capacity=assignment.capacity * 2).reward)
module = lm.PlannerModule("magnet", family=lm.ASSIGNMENT, hidden_size=8)
lm.solve(lm.read("a.csv"), "learned", model=module)
lm.solve(assignment, "learned", model=lm.train("a.yaml", "seed=1", output="runs/a"))
outcome = lm.ASSIGNMENT.solvers()["greedy"].solve(assignment, lm.Options())
assert outcome.plan is not None
lm.ASSIGNMENT.rules.check(assignment, outcome.plan)
decoder: lm.Decoder[lm.SchedulingProblem, Schedule] = lm.SCHEDULING.learning().losses["policy-gradient"].decoder
print(dataclasses.replace(lm.ASSIGNMENT.learning(), shipped_model=None), result.family.formats.plan_key)
lm.solve(assignment, "learned", model=module.model)

lm.ASSIGNMENT.rules.check(scheduling, outcome.plan)  # wrong
lm.SCHEDULING.rules.check(scheduling, outcome.plan)  # wrong
check_assignment(scheduling, outcome.plan)  # wrong
lm.SCHEDULING.solvers()["edf"].solve(assignment, lm.Options())  # wrong
lm.solve(scheduling).problem.capacity  # wrong
lm.solve("mission.csv")  # wrong
lm.solve(assignment, time_limit="1 s")  # wrong
lm.solve(assignment, "learned", model=3)  # wrong
lm.replan(scheduling, result, 3, timelimit=1)  # wrong
result.objective + 1  # wrong
result.status = lm.Status.OPTIMAL  # wrong
lm.PlannerModule("magnet", seed="one")  # wrong
decoder = lm.ASSIGNMENT.learning().losses["imitation"].decoder  # wrong
lm.PlanerModule  # wrong
"""


def test_wrong_uses_are_rejected_and_right_ones_accepted(tmp_path, monkeypatch):
    (tmp_path / "program.py").write_text(PROGRAM)
    monkeypatch.chdir(ROOT)
    report = api.run([str(tmp_path / "program.py"), "--follow-imports=silent"])[0]
    rejected = {int(line) for line in re.findall(r"program\.py:(\d+): error", report)}
    assert rejected == {at for at, line in enumerate(PROGRAM.splitlines(), 1) if line.endswith("# wrong")}, report
