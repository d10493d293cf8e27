"""Plays a day through a server that is killed again and again, and prints what was answered, as JSON.

Each server is a fork of this process, so that a restart does not wait for the libraries to load.
"""

import json
import os
import random
import signal
import sys
import time

import lightning_magnet as lm
from tests.scheduling.online.random_events import Client


class Served:
    def __init__(self, journal):
        (source, to_server), (from_server, sink) = os.pipe(), os.pipe()
        self.process = os.fork()
        if not self.process:
            os.close(to_server)
            lm.serve(journal, os.fdopen(source, "rb"), os.fdopen(sink, "wb"))
            os._exit(0)
        os.close(source)
        os.close(sink)
        self.lines, self.answers = os.fdopen(to_server, "w", buffering=1), os.fdopen(from_server)

    def send(self, message):
        print(json.dumps(message), file=self.lines)

    def kill(self):
        """Returns any whole answer that it had written."""
        os.kill(self.process, signal.SIGKILL)
        os.waitpid(self.process, 0)
        with self.lines, self.answers:
            last = self.answers.readline()
        return last if last.endswith("\n") else None


def play(journal, kills, events):
    rng, client, server = random.Random(0), Client(1), Served(journal)
    doomed = [rng.randrange(events) for _ in range(kills)]
    heard = []
    for number, message in enumerate(client.messages(events)):
        message["id"], line = number, None
        for _ in range(doomed.count(number)):
            if line is None:
                server.send(message)
            time.sleep(10 ** rng.uniform(-4, -1.7))
            line = server.kill() or line
            server = Served(journal)
        if line is None:
            server.send(message)
            line = server.answers.readline()
        server.send({"event": "status"})
        client.hear(message, json.loads(line), json.loads(server.answers.readline())["under_way"])
        heard.append(json.loads(line))
    server.kill()
    return heard


if __name__ == "__main__":
    lm.simulate("hospital:6x2", noise=0.1), lm.serve, lm.Lanes([("a", "b", 1)]).regions
    folder, kills, events = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    print(json.dumps([play(f"{folder}/{count}.jsonl", count, events) for count in (0, kills)]))
