"""What several test files share."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil

from lightning_magnet.assignment import generators as assignment_generators
from lightning_magnet.scheduling import generators as scheduling_generators
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.training.config import load_config

ROOT = Path(__file__).parents[1]
MAGNET = str(Path(sys.executable).with_name("magnet"))
TINY = [
    "data.size=25",
    "data.problems=['continuous:3-5x3-6']",
    "data.solver=search",
    "data.time_limit=null",
    "data.batch_size=4",
]
TINY_SCHEDULING = [
    "data.size=15",
    "data.problems=['standard:5-8x2-3']",
    "data.split=[0.6,0.2,0.2]",
    "data.batch_size=3",
    "data.solver=exact",
]


def assignment(kind="continuous", shape=(6, 7), seed=0):
    return assignment_generators.generate(kind, shape, np.random.default_rng(seed))


def scheduling(shape=(17, 5), seed=0):
    return scheduling_generators.standard(shape, np.random.default_rng(seed))


def busy_day(seed, tasks=50, robots=6):
    """The usual day of arriving tasks, for a short while."""
    day = scheduling_generators.arrivals((216, robots), np.random.default_rng([41, seed])).to_dict()
    first = ("duration", "location", "releases", "deadlines", "values", "needs")
    return SchedulingProblem(**{key: day[key][:tasks] if key in first else day[key] for key in day if key != "version"})


def experiment(name):
    return ROOT / "experiments" / f"{name}.yaml"


def tiny_config(name, output, *overrides):
    data = TINY_SCHEDULING if name.startswith(("schedulenet", "attention")) else [*TINY, "data.split=[0.6,0.2,0.2]"]
    if name.startswith(("dispatcher", "pricer")):
        data = [*TINY_SCHEDULING, "data.problems=['arrivals:12x2']", "data.solver=dispatch", "data.time_limit=null"]
    return load_config(
        experiment(name), [*data, f"output={output}", "trainer.max_epochs=2", "wandb.mode=disabled", *overrides]
    )


def start(*words, **options):
    # A shell that runs the tests in the background makes them, and so their children, ignore Ctrl-C.
    options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    return subprocess.Popen(
        [MAGNET, *map(str, words)], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    )


def finish(process):
    out, err = process.communicate(timeout=400)
    assert process.returncode == 0, err
    return out, err


def wait_until(condition, process=None, seconds=300):
    end = time.monotonic() + seconds
    while not condition():
        assert process is None or process.poll() is None, process.communicate()
        assert time.monotonic() < end, "it never happened"
        time.sleep(0.02)


def interrupt(process, signal_number):
    """Signal one process, and wait until all that it started are gone too."""
    family = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(signal_number)

    def alive(member):
        try:
            return member.is_running() and member.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    wait_until(lambda: not any(map(alive, family)), seconds=60)
    process.communicate()
    return family


def wandb_run(folder):
    """What a run's latest offline W&B record holds, read back by W&B's own tool."""
    path = max(Path(folder).glob("wandb/offline-run-*"))
    command = [str(Path(sys.executable).with_name("wandb")), "leet", "summary", str(path)]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout) | {"path": path}


def train(config):
    from lightning_magnet.training.run import Training

    return Training(config).run()
