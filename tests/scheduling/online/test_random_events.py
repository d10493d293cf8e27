"""What must hold whatever a fleet is told."""

import json

import pytest

import lightning_magnet as lm
from lightning_magnet.scheduling.online.serving import messages
from lightning_magnet.scheduling.online.serving.journal import JournalHeading, JournalWriter
from lightning_magnet.scheduling.online.serving.server import Server
from lightning_magnet.scheduling.online.serving.session import Session
from lightning_magnet.scheduling.online.storage import StoredFleet
from tests.scheduling.online.random_events import Client

METHODS = ["auto", "nearest", "auto", "rule", "steady"]


def stored(fleet):
    return json.loads(StoredFleet.of(fleet._decider, fleet._choice).model_dump_json())


def played(seed, path, each_time=lambda session, message: None):
    heading = JournalHeading("token", METHODS[seed % len(METHODS)], False, seed)
    JournalWriter.begin(path, heading)
    session, client = Session(heading, None, None), Client(seed)
    server = Server(path, session)
    for number, message in enumerate(client.messages(70)):
        each_time(session, message)
        answer = server.answer(json.dumps(message | {"id": number}).encode())
        client.hear(message, answer, messages.status(session.fleet)["under_way"])
    server.writer.close()
    return client, session.fleet


@pytest.mark.parametrize("seed", range(12))
def test_orders_keep_every_rule_and_the_journal_replays_and_draws(seed, tmp_path):
    client, fleet = played(seed, tmp_path / "day.jsonl")
    assert set(client.open) == set(fleet.pending)
    for name in fleet.pending:  # only what no robot can do is left, and it says so
        assert ("not in the plan" in fleet.why(name) and "will be planned" not in fleet.why(name)) or not fleet.robots
    replayed = lm.replay(tmp_path / "day.jsonl")
    assert replayed.first_difference is None and replayed.day.plan is not None


@pytest.mark.parametrize("seed", range(12, 15))
def test_a_refusal_or_a_repeat_changes_nothing_and_a_loaded_fleet_decides_alike(seed, tmp_path):
    def try_on_copies(session, message):
        if session.fleet is None or message["event"] == "decide":
            return
        path = tmp_path / "fleet.json"
        session.fleet.save(path)
        copy = Session(None, None, None)
        copy.fleet = lm.Fleet.load(path)
        before = stored(copy.fleet)
        try:
            copy.tell(message)
        except lm.InputError:
            assert stored(copy.fleet) == before
            return
        expected.append(copy.answer(message))
        after = stored(copy.fleet)
        copy.tell(message)
        assert stored(copy.fleet) == after

    expected = []
    played(seed, tmp_path / "day.jsonl", try_on_copies)
    entries = map(json.loads, (tmp_path / "day.jsonl").read_text().splitlines()[2:])
    assert [entry["answer"] for entry in entries if entry["event"]["event"] != "decide"] == expected
