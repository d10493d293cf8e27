import json
import os
import shutil
import signal
import subprocess
import sys

import psutil
import pytest

import lightning_magnet as lm
from tests.support import ROOT, TINY, assignment, experiment, scheduling, start, wait_until

MISSION = '{"capacity": [2, 1], "reward": [5, 3, 8], "probability": [[0.6, 0.2, 0.5], [0.1, 0.9, 0.4]]}'


@pytest.fixture
def mission(tmp_path):
    (tmp_path / "mission.json").write_text(MISSION)
    return tmp_path / "mission.json"


def test_json_output_has_the_documented_keys_and_checks_out(magnet, mission, tmp_path):
    status, out, _ = magnet("solve", mission, "--json", "--output", tmp_path / "plan.json")
    result = json.loads(out)
    assert status == 0 and result["objective"] == pytest.approx(3 + 2.7 + 4)
    assert {"status", "bound", "gap", "method", "seconds", "assignment"} <= result.keys()
    assert magnet("check", mission, tmp_path / "plan.json")[:2] == (0, "feasible: expected reward 9.7\n")


def test_no_feasible_plan_is_status_1(magnet, mission, tmp_path):
    (tmp_path / "late.json").write_text('{"duration": [[5]], "deadlines": [{"task": 0, "time": 4}]}')
    (tmp_path / "plan.csv").write_text("agent,task,attempts\n1,0,2\n")
    assert magnet("solve", tmp_path / "late.json")[:2] == (
        1,
        "infeasible: these cannot all hold\n  - task 0 must finish by 4\n",
    )
    assert json.loads(magnet("solve", tmp_path / "late.json", "--method", "edf", "--json")[1])["status"] == "unknown"
    status, out, _ = magnet("check", mission, tmp_path / "plan.csv")
    assert status == 1 and "agent 1 spends 2, but its capacity is 1" in out


def test_check_drops_tasks_only_where_a_family_can(magnet, mission, tmp_path):
    (tmp_path / "empty.json").write_text("[]")
    (tmp_path / "shift.json").write_text('{"duration": [[5]]}')
    assert lm.check(lm.read(tmp_path / "shift.json"), [], do_what_fits=True).dropped == (0,)
    status, _, err = magnet("check", tmp_path / "shift.json", tmp_path / "empty.json")
    assert status == 1 and "--do-what-fits" in err
    assert magnet("check", tmp_path / "shift.json", tmp_path / "empty.json", "--do-what-fits")[0] == 0
    status, _, err = magnet("check", mission, tmp_path / "empty.json", "--do-what-fits")
    assert status == 2 and "no tasks that could be dropped" in err


def test_check_shows_the_checkers_notes(magnet, tmp_path):
    files = tmp_path / "late.json", tmp_path / "plan.csv"
    files[0].write_text('{"duration": [[5]], "soft_deadlines": [{"task": 0, "time": 4}]}')
    files[1].write_text("task,robot,start\n0,0,0\n")
    (note,) = lm.check(lm.read(files[0]), files[1]).notes
    assert note in magnet("check", *files)[1]
    assert json.loads(magnet("check", *files, "--json")[1])["notes"] == [note]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (MISSION[:50], [], "cut off"),
        (MISSION.replace("0.6", "NaN"), [], "probability of agent 0 and task 0 is nan"),
        (MISSION.replace("reward", "rewrd"), [], "Did you mean 'reward'"),
        ("[1, 2]", [], "expected a JSON object"),
        ("", [], "line 1"),
        (MISSION, ["--method", "gredy"], "Did you mean 'greedy'"),
        (MISSION, ["--time-limit", "-1"], "time_limit is -1"),
        (MISSION, ["--model", "nowhere"], "there is no model.json"),
        (MISSION, ["--output", "plan.doc"], "--output file ending"),
    ],
)
def test_bad_input_is_one_line_and_status_2(magnet, mission, text, options, message):
    mission.write_text(text)
    status, out, err = magnet("solve", mission, *options)
    assert (status, out, err.count("\n")) == (2, "", 1) and message in err


def test_the_problem_file_is_never_overwritten(magnet, mission):
    assert magnet("solve", mission, "--output", mission)[0] == 2 and mission.read_text() == MISSION


def test_a_file_past_the_limit_is_refused_unread(magnet, mission):
    os.truncate(mission, 600 * 2**20)
    assert "past the limit" in magnet("solve", mission)[2]


def test_init_leaves_changed_files_alone(magnet, tmp_path):
    magnet("init", tmp_path)
    (tmp_path / "sweeps" / "magnet.yaml").write_text("mine")
    assert magnet("init", tmp_path)[0] == 0 and (tmp_path / "sweeps" / "magnet.yaml").read_text() == "mine"


def modules_loaded_by(*words):
    program = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import lightning_magnet.cli.__main__"
    done = subprocess.run([sys.executable, "-c", program, *map(str, words)], capture_output=True, text=True, check=True)
    return set(done.stdout.splitlines()[-1].split())


def test_heavy_libraries_load_only_where_they_are_needed(magnet, mission, tmp_path):
    assert not {"torch", "numba", "pandas"} & modules_loaded_by("--help")
    assert not {"torch", "cvxpy", "highspy"} & modules_loaded_by("solve", mission)
    settings = [
        experiment("magnet-gcn"),
        *TINY,
        "data.solver=exact",
        "trainer.max_epochs=1",
        f"output={tmp_path / 'run'}",
    ]
    assert magnet("label", *settings)[0] == 0
    assert not {"cvxpy", "mosek", "ortools"} & modules_loaded_by("train", *settings)
    assert "pytorch_lightning" not in modules_loaded_by("solve", mission, "--model", tmp_path / "run")


def test_a_read_only_install_from_a_wheel_solves_in_an_empty_folder(tmp_path):
    site, empty, pip = tmp_path / "site", tmp_path / "empty", [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--no-build-isolation", "--no-index", "-w", tmp_path, ROOT], check=True)
    subprocess.run(
        [*pip, "install", "--no-deps", "--no-index", "--no-compile", "--target", site, *tmp_path.glob("*.whl")],
        check=True,
    )
    # Permissions do not stop root, but a file in the cache folder's place stops anyone.
    for package in list(site.rglob("__init__.py")):
        shutil.rmtree(package.with_name("__pycache__"), ignore_errors=True)
        package.with_name("__pycache__").touch()
    empty.mkdir()

    def run(*words):
        environment = os.environ | {"PYTHONPATH": str(site), "XDG_CACHE_HOME": str(tmp_path / "cache")}
        return subprocess.run(
            [site / "bin" / "magnet", *words], cwd=empty, env=environment, capture_output=True, text=True, check=True
        )

    run("init")
    first, second = (
        run("solve", "examples/search-and-rescue.csv", "--method", method) for method in ("learned", "greedy")
    )
    assert "Compiling" in first.stderr and "Compiling" not in second.stderr and "Drone 1" in first.stdout
    assert (empty / "experiments" / "paper" / "table1.yaml").exists()
    assert [path.stat().st_size < 2_000_000 for path in site.rglob("*.safetensors")] == [True] * 4


@pytest.mark.parametrize(
    ("problem", "method"), [(assignment("correlated", (40, 40)), "highs-plain"), (scheduling((300, 10)), "cp-sat")]
)
def test_ctrl_c_ends_a_proof_and_keeps_its_best_plan(tmp_path, problem, method):
    assert lm.solve(problem, method, time_limit=0.2).status in ("feasible", "unknown")
    (tmp_path / "hard.json").write_text(json.dumps(problem.to_dict()))
    process = start("solve", tmp_path / "hard.json", "--method", method, "--output", tmp_path / "plan.csv")
    try:
        wait_until(lambda: psutil.Process(process.pid).cpu_times().user > 6, process)
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=120)
        assert process.returncode == 130 and "Stopped early" in err and "Ctrl-C stops" in err
        assert out.startswith(("feasible", "unknown") if method == "cp-sat" else "feasible")
        assert out.startswith("unknown") or lm.check(problem, tmp_path / "plan.csv").feasible
    finally:
        process.kill()
