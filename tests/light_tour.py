"""All that the light install promises, run in the current folder. It fails where the whole install is present."""

import contextlib
import importlib.util
import io
import json
import sys
from pathlib import Path

import lightning_magnet as lm
from lightning_magnet.cli import main


def magnet(line, status=0):
    """Run a command in this process. Returns its stdout and stderr."""
    sys.argv = ["magnet", *line.split()]
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            main()
        except SystemExit as stop:
            assert stop.code == status, (line, stop.code, err.getvalue())
    return out.getvalue(), err.getvalue()


for library in ("torch", "pytorch_lightning", "wandb", "mosek"):
    assert importlib.util.find_spec(library) is None, f"{library} is installed"

magnet("init")
for family in ("scheduling", "assignment"):
    problem = f"examples/{family}.xlsx"
    magnet(f"read {problem} --output {family}.xlsx")
    magnet(f"solve {problem} --time-limit 0.2 --output {family}-plan.xlsx --plot {family}.html")
    assert magnet(f"check {problem} {family}-plan.xlsx")[0].startswith("feasible")
    assert "About this plan" in Path(f"{family}.html").read_text(encoding="utf-8")
magnet("replan examples/scheduling.xlsx scheduling-plan.xlsx --now 08:30 --output again.json --plot again.png")
assert Path("again.png").read_bytes().startswith(b"\x89PNG")
assert json.loads(magnet("solve examples/assignment.xlsx --method exact --json")[0])["status"] == "optimal"
assert lm.solve(lm.SchedulingProblem([[3, 3], [2, 2], [2, 2]]), "exact").objective == 4

day = json.loads(magnet("simulate --generate arrivals:20x2 --json")[0])
assert day["solver"] == "hedged" and day["figures"]["tasks_done"] > 0
fleet = lm.Fleet([lm.Robot("Rover", speed=1, home=(0, 0))])
fleet.add_task(lm.Task("valve", 5, location=(3, 4)), now=2)
assert [move.task for move in fleet.decide(now=2).moves] == ["valve"]
fleet.save("fleet.json")
assert lm.Fleet.load("fleet.json").under_way == fleet.under_way

for line, advice in {
    "solve examples/assignment.xlsx --method learned": "pip install .",
    "solve examples/assignment.xlsx --method mosek": "Install the package 'mosek'",
    "simulate --generate arrivals:20x2 --method learned": "pip install .",
    "demo": "pip install .",
    "label experiments/magnet-gcn.yaml": "pip install .",
    "train experiments/magnet-gcn.yaml": "pip install .",
    "evaluate auto": "pip install .",
    "sweep sweeps/magnet.yaml": "pip install .",
}.items():
    (message,) = magnet(line, status=2)[1].splitlines()
    assert advice in message, message
for name in lm.__all__:
    try:
        getattr(lm, name)
    except lm.InputError as error:
        assert str(error).startswith(f"lm.{name} needs "), error
print("The light install works.")
