"""A fleet behind lines of JSON: its journal, its restarts and its schema."""

import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
from filelock import FileLock

import lightning_magnet as lm
from lightning_magnet.scheduling.online.serving.session import checkpoint_of

ROOT = Path(__file__).parents[3]
CREATE = {"event": "create_fleet", "robots": [{"name": "r", "speed": 1, "home": [0, 0]}]}
ADD = {"event": "add_task", "task": {"name": "a", "duration": 2, "location": [3, 4]}, "now": 1}
FINISH = {"event": "finish_task", "name": "a", "now": 8}


@pytest.fixture
def journal(tmp_path):
    return tmp_path / "fleet.jsonl"


def served(journal, *lines, **settings):
    text = b"".join((line if isinstance(line, bytes) else json.dumps(line).encode()) + b"\n" for line in lines)
    sink = io.BytesIO()
    lm.serve(journal, io.BytesIO(text), sink, **settings)
    return list(map(json.loads, sink.getvalue().splitlines()))


def test_each_line_gets_one_answer_and_a_restart_goes_on(journal):
    _, waiting, sent = served(journal, CREATE, b" ", ADD | {"decide": False}, {"event": "decide", "now": 1, "id": "x"})
    assert waiting == {"ok": True, "now": 1} and sent["id"] == "x"
    assert [(move["robot"], move["task"], move["finish"]) for move in sent["moves"]] == [("r", "a", 8)]
    again, status, why = served(journal, CREATE, {"event": "status"}, {"event": "why", "name": "a"})
    assert again["repeat"] and status["under_way"] == sent["moves"]
    assert why["why"] == "task 'a' has been sent to robot 'r'"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b"{", "the JSON ends too soon"),
        (b"[1]", "must be one object|object"),
        (b"\xff", "not UTF-8"),
        (b'{"event": "cancel_task", "name": "\\ud800", "now": 2}', "not UTF-8"),
        (b'{"event": "decide", "now": NaN}', "now is nan"),
        (b'{"event": "decide", "now": 2, "now": 3}', "now"),
        ({}, "'event' is missing"),
        ({"event": ["decide"]}, "unknown event"),
        ({"event": "finish", "name": "a", "now": 2}, "Did you mean 'finish_task'"),
        ({"event": "save", "path": "x"}, "unknown event"),
        ({"event": "decide"}, "'now' is missing"),
        (FINISH | {"by_hands": True}, "Did you mean 'by_hand'"),
        (FINISH | {"name": ["a"]}, "unknown task"),
        (FINISH | {"id": 1}, "the id 1 was that of another event"),
        (FINISH | {"id": 1.5}, "id must be"),
        (FINISH | {"decide": 0}, "must be true or false"),
        (ADD | {"task": {"name": "b", "duration": 1, "dedline": 9}}, "task: unknown key 'dedline'"),
        (ADD | {"task": "b"}, "task: this must be an object"),
        (CREATE | {"robots": []}, "has another fleet already"),
    ],
)
def test_a_bad_line_gets_an_error_and_changes_nothing(journal, line, message):
    served(journal, CREATE, ADD | {"id": 1})
    before = journal.read_bytes()
    status, answer, after = served(journal, {"event": "status"}, line, {"event": "status"})
    assert not answer["ok"] and any(part in answer["error"] for part in message.split("|"))
    assert status == after and journal.read_bytes() == before


@pytest.mark.parametrize("named", [{}, {"id": 7}])
def test_an_answer_that_a_kill_may_have_lost_is_given_again_but_only_once(journal, named):
    _, first, twice = served(journal, CREATE, ADD | named, ADD | named)
    after_a_restart, once_more = served(journal, ADD | named, ADD | named)
    assert after_a_restart == first | {"repeat": True} and first["moves"]
    assert twice == once_more == first | {"moves": [], "repeat": True}


def test_a_line_that_a_kill_cut_short_and_a_checkpoint_of_another_journal_are_passed_over(journal, tmp_path):
    served(tmp_path / "other.jsonl", CREATE)
    served(journal, CREATE, ADD)
    shutil.copy(checkpoint_of(tmp_path / "other.jsonl"), checkpoint_of(journal))
    with journal.open("ab") as file:
        file.write(b'{"event":{"event":"cancel_ta')
    assert served(journal, FINISH)[0]["ok"] and lm.replay(journal).day.tasks_done == 1


def test_what_was_answered_holds_even_if_this_release_would_decide_otherwise(journal, caplog):
    served(journal, CREATE | {"robots": [*CREATE["robots"], {"name": "s", "speed": 1, "home": [9, 9]}]}, ADD)
    journal.write_text(journal.read_text().replace('"robot":"r"', '"robot":"s"'))
    checkpoint_of(journal).unlink()
    assert [move["robot"] for move in served(journal, {"event": "status"})[0]["under_way"]] == ["s"]
    assert "kept as they were" in caplog.text and lm.replay(journal).first_difference == 2


def chatty_and_failing(situation):
    print("thinking")
    return 1 / 0


FAILING = lm.Policy(chatty_and_failing)


def test_an_event_is_undone_if_your_own_policy_fails_and_the_journal_never_runs_that_unasked(journal, capsys):
    method = f"{__name__}:FAILING"
    _, failed, status = served(journal, CREATE, ADD, {"event": "status"}, method=method)
    assert "ZeroDivisionError" in failed["error"] and status["pending"] == [] and not capsys.readouterr().out
    for read in (served, lm.replay):
        with pytest.raises(lm.InputError, match="a method of your own"):
            read(journal)


def test_a_journal_is_refused_while_in_use_or_with_other_settings_and_another_file_is_left_alone(journal, tmp_path):
    served(journal, CREATE)
    with FileLock(f"{journal}.lock"), pytest.raises(lm.InputError, match="being served already"):
        served(journal)
    with pytest.raises(lm.InputError, match="made with the method 'auto', not 'rule'"):
        served(journal, method="rule")
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(lm.InputError, match="not a lightning-magnet journal"):
        served(tmp_path / "notes.txt", CREATE)
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="each server is a fork")
def test_two_hundred_kills_lose_no_answered_event_and_send_no_job_twice(tmp_path):
    """The client asserts that no move is new twice, and that the fleet holds just the orders that it has heard."""
    command = [sys.executable, "-m", "tests.scheduling.online.killing", str(tmp_path), "200", "120"]
    calm, killed = json.loads(subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout)
    assert [answer | {"repeat": None} for answer in killed] == [answer | {"repeat": None} for answer in calm]
    calm, killed = ((tmp_path / f"{kills}.jsonl").read_text().splitlines()[1:] for kills in (0, 200))
    assert calm == killed


@pytest.mark.skipif(not shutil.which("node"), reason="the client is in JavaScript")
def test_a_client_in_another_language_drives_a_day_whose_lines_fit_the_schema_and_which_draws(journal, magnet):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    command = ["node", ROOT / "examples" / "serve" / "client.mjs", journal]
    ran = subprocess.run(command, env=os.environ | {"PATH": path}, check=True, stdout=subprocess.PIPE, text=True)
    assert ran.stdout.startswith("40 loads delivered")

    schema = json.loads(magnet("serve", "--schema")[1])
    published = ROOT / "docs" / "reference" / "serve.schema.json"
    assert schema == json.loads(published.read_text()), f"run magnet serve --schema > {published}"
    lines = jsonschema.Draft202012Validator(schema)
    answers = jsonschema.Draft202012Validator({"$defs": schema["$defs"], "$ref": "#/$defs/AnswerLine"})
    for entry in map(json.loads, journal.read_text().splitlines()[1:60]):
        lines.validate(entry["event"])
        answers.validate(entry["answer"])
    assert not lines.is_valid(ADD | {"task": {"name": "b", "duration": 1, "dedline": 9}})

    status, _, said = magnet("replay", journal, "--plot", journal.with_suffix(".html"))
    assert status == 0 and "answered as before" in said and "Bring linen 40" in journal.with_suffix(".html").read_text()
