import os
import socket
import subprocess
import tempfile
from pathlib import Path

import optuna
import psycopg
import pytest

from tests.support import ROOT, TINY, finish, start, wait_until

PASSWORD = "c0rrect-h0rse"


@pytest.fixture
def postgres():
    servers = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not servers:
        pytest.skip("Debian's PostgreSQL server is not installed")
    with tempfile.TemporaryDirectory() as home, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        Path(home).chmod(0o777)
        Path(home, "password").write_text(PASSWORD)
        owner = {"user": "postgres"} if os.geteuid() == 0 else {}  # the server refuses to run as root

        def run(program, *words):
            subprocess.run(
                [servers[-1].with_name(program), "-D", f"{home}/db", *words],
                check=True,
                cwd=home,
                stdout=subprocess.DEVNULL,
                **owner,
            )

        run("initdb", "-U", "magnet", "--auth=scram-sha-256", f"--pwfile={home}/password", "--no-sync")
        run("pg_ctl", "-w", "-l", f"{home}/log", "-o", f"-h 127.0.0.1 -p {port} -k {home}", "start")
        yield f"postgresql://magnet:{PASSWORD}@127.0.0.1:{port}/postgres"
        run("pg_ctl", "-m", "immediate", "stop")


def test_two_commands_share_one_study_and_the_password_goes_nowhere(tmp_path, postgres):
    words = [
        "sweep",
        ROOT / "sweeps" / "magnet.yaml",
        *TINY,
        f"output={tmp_path}",
        f"storage={postgres}",
        "trials=3",
        "trainer.max_epochs=1",
    ]
    outputs = [finish(process) for process in [start(*words), start(*words)]]
    study = optuna.load_study(study_name="magnet", storage=postgres.replace("postgresql", "postgresql+psycopg"))
    assert [trial.state.name for trial in study.trials] == ["COMPLETE"] * 3
    assert sum(err.count("validation gap") for _, err in outputs) == 3
    written = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(PASSWORD.encode() in content for content in [*written, str([outputs, study.user_attrs]).encode()])


def test_dropped_connections_lose_no_trial(tmp_path, postgres):
    words = ["sweep", ROOT / "sweeps" / "magnet.yaml", *TINY, f"output={tmp_path}", f"storage={postgres}", "trials=3"]
    process = start(*words, "workers=2", "trainer.max_epochs=40", "wandb.mode=disabled")
    others = (
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid <> pg_backend_pid() AND usename = 'magnet'"
    )
    for begun in ("000", "002"):
        wait_until((tmp_path / "trials" / begun / "checkpoints" / "last.ckpt").exists, process)
        with psycopg.connect(postgres, autocommit=True) as connection:
            assert connection.execute(others).fetchall()
    _, err = finish(process)
    study = optuna.load_study(study_name="magnet", storage=postgres.replace("postgresql", "postgresql+psycopg"))
    assert [(trial.state.name, trial.user_attrs["metrics"]["epochs"]) for trial in study.trials] == [
        ("COMPLETE", 40)
    ] * 3
    assert "connection to the database was lost" in err
