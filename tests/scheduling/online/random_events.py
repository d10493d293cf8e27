"""A client that tells a fleet of random events, sound and unsound, and keeps its own account of the orders."""

import random
from itertools import pairwise

NODES = [f"n{at}" for at in range(6)]
LANES = [*pairwise(NODES), ("n0", "n5"), ("n1", "n4")]
POINTS = [[10 * (at % 3), 10 * (at // 3)] for at in range(6)]


class Client:
    """`messages` yields lines for `magnet serve`, and each answer must be given to `hear` before the next."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.site = ["lines", "lanes", "matrix"][seed % 3]
        self.has_batteries = seed % 2
        self.now = 0.0
        self.next_time = None
        self.orders = {}  # by task, the moves that hold
        self.started = set()
        self.open = {}  # the tasks' records
        self.shipments = {}  # by either end, the pickup, the drop-off and the load
        self.on_board = {}  # by drop-off, the robot
        self.robots = set()
        self.paused = set()  # with None for the whole fleet
        self.closed = set()
        self.count = 0

    def spot(self, key):
        at = self.rng.randrange(6)
        return {"lines": {key: POINTS[at]}, "lanes": {"node": NODES[at]}, "matrix": {"node": at}}[self.site]

    def robot(self, name):
        battery = {"capacity": 100, "charge": self.rng.randint(30, 100), "reserve": 5, "per_time": 1, "charge_rate": 9}
        more = {"battery": battery} if self.has_batteries else {}
        more |= {"shift_end": self.now + 150} if self.rng.random() < 0.2 else {}
        return {"name": name, "speed": 2, "payload": 2, "skills": ["x"] * (name != "A"), **self.spot("home"), **more}

    def task(self, name=None, alone=False):
        rng = self.rng
        self.count += 1
        task = {"name": name or f"t{self.count}", "duration": rng.randint(1, 6), **self.spot("location")}
        for key, share, given in [
            ("deadline", 0.5, self.now + rng.randint(10, 80)),
            ("soft_deadline", 0.2, self.now + rng.randint(5, 30)),
            ("value", 0.5, rng.randint(1, 9)),
            ("release", 0.2, self.now + rng.randint(0, 20)),
            ("needs", 0.2, {"x": 1}),
            ("place", 0.1, "n2"),
            ("team_size", 0.15 * (not alone), 2),
            ("after", 0.15 * (not alone) * bool(self.open), {rng.choice([*self.open, ""]): 1}),
        ]:
            task |= {key: given} if rng.random() < share else {}
        return task

    def creation(self):
        apart = [[abs(a[0] - b[0]) + abs(a[1] - b[1]) for b in POINTS] for a in POINTS]
        lanes = [{"from": one, "to": other, "distance": 10} for one, other in LANES]
        site = {"lines": {}, "lanes": {"lanes": lanes}, "matrix": {"distance": apart}}[self.site]
        chargers = [{"name": "Dock", "slots": 1, **self.spot("location")}] * self.has_batteries
        robots = [self.robot(name) for name in "ABC"]
        self.robots = set("ABC")
        settings = {"chargers": chargers, "return_home": self.rng.random() < 0.3, **site}
        return {"event": "create_fleet", "robots": robots, **settings}

    def obedience(self):
        """What robots that follow their orders would tell next."""
        times = [] if self.next_time is None else [(self.next_time, {"event": "decide"})]
        for name, moves in self.orders.items():
            if self.paused.isdisjoint([None, *(move["robot"] for move in moves)]):
                if name in self.started:
                    times.append((moves[0]["finish"], {"event": "finish_task", "name": name}))
                elif not moves[0]["after"]:
                    times.append((moves[0]["start"], {"event": "start_task", "name": name}))
        time, message = min(times, key=lambda each: each[0], default=(None, None))
        return message and message | {"now": max(self.now, time)}

    def surprise(self):
        rng = self.rng
        name, robot, lane = rng.choice([*self.open, *self.orders, "none"]), rng.choice("ABCD"), rng.choice(LANES)
        report = rng.choice([self.spot("position"), {"charge": rng.randint(15, 100)}, {"finish": self.now + 9}])
        event, arguments = rng.choice(
            [
                *[("add_task", {"task": self.task()})] * 5,
                *[("add_shipment", {"pickup": self.task(alone=True), "dropoff": self.task(alone=True), "load": 1})] * 4,
                *[("update_robot", {"name": robot, **report})] * 5,
                ("change_task", {"task": self.task(name)}),
                ("pin_task", {"name": name, "robots": rng.choice([robot, robot, None])}),
                ("cancel_task", {"name": name}),
                ("fail_task", {"name": name}),
                ("finish_task", {"name": name, "by_hand": True}),
                ("add_robot", {"robot": self.robot(robot)}),
                (rng.choice(["lose_robot", "add_robot"]), {"name": robot}),
                (rng.choice(["pause", "resume", "resume"]), rng.choice([{}, {"robot": robot}, {"robot": robot}])),
                (rng.choice(["close_charger", "open_charger"]), {"name": "Dock"}),
                (rng.choice(["close_lane", "open_lane"]), {"origin": lane[0], "target": lane[1]}),
            ]
        )
        return {"event": event, **arguments, "now": self.now + rng.choice([0.25, 0.5, 2])}

    def messages(self, count):
        """Then everything is set going again, and the robots obey until the fleet has nothing more to say."""
        yield self.creation()
        for _ in range(count):
            obeying = self.obedience() if self.rng.random() < 0.55 else None
            yield obeying | {"now": obeying["now"] + self.rng.choice([0, 0, 0.3])} if obeying else self.surprise()
        for robot in sorted(self.paused, key=str):
            yield {"event": "resume", "now": self.now, "robot": robot}
        yield from [{"event": "open_charger", "name": "Dock", "now": self.now}] * self.has_batteries
        for lane in sorted(self.closed):
            yield {"event": "open_lane", "origin": lane[0], "target": lane[1], "now": self.now}
        for _ in range(600):
            if (message := self.obedience()) is None:
                return
            yield message
        raise AssertionError("the fleet wakes its client for ever")

    def hear(self, message, answer, under_way):
        """`under_way` is the fleet's own list, which must agree with the orders, and has the latest forecasts."""
        if not answer["ok"]:
            assert "undone" not in answer["error"] and message["event"] not in ("start_task", "decide"), answer
            return
        self.now, self.next_time = answer["now"], answer.get("next_time")
        assert self.next_time is None or self.next_time > self.now
        self._note(message)
        for move in answer.get("recalled", ()):
            self.orders.pop(move["task"], None)
            self.started.discard(move["task"])
        for name in answer.get("dropped", ()):
            assert any(reason["task"] == name and reason["kind"] == "drop" for reason in answer["reasons"])
            self._end(name)
        for move in answer.get("moves", ()):
            assert move["task"] not in self.orders and self.paused.isdisjoint([None, move["robot"]])
            assert self.closed.isdisjoint(tuple(sorted(lane)) for lane in pairwise(move["path"]))
            assert self.on_board.get(move["task"], move["robot"]) == move["robot"]
        new = {move["task"] for move in answer.get("moves", ())} - {None}
        assert {move["task"] for move in under_way} == {*self.orders, *new}
        self.orders = {}
        for move in under_way:
            self.orders.setdefault(move["task"], []).append(move)
        assert sum(self.orders[name][0]["charger"] is not None for name in self.started) <= 1

    def _note(self, message):
        event, name = message["event"], message.get("name")
        if event in ("add_task", "change_task") and (event == "add_task" or message["task"]["name"] in self.open):
            self.open[message["task"]["name"]] = message["task"]
        elif event == "add_shipment":
            ends = message["pickup"]["name"], message["dropoff"]["name"]
            self.open |= dict(zip(ends, (message["pickup"], message["dropoff"])))
            self.shipments |= dict.fromkeys(ends, ends)
        elif event == "start_task":
            self.started.add(name)
        elif event == "finish_task":
            pickup, dropoff = self.shipments.get(name, (None, None))
            if name == pickup:
                robot = self.on_board[dropoff] = self.orders[name][0]["robot"]
                assert list(self.on_board.values()).count(robot) <= 2
            if name == dropoff:
                self.open.pop(pickup, None)
            self._end(name)
        elif event == "cancel_task":
            self._end(name)
        elif event == "pause":
            self.paused |= {message.get("robot")} & {None, *self.robots}
        elif event == "resume":
            self.paused -= {message.get("robot")}
        elif event in ("add_robot", "lose_robot"):
            robot = name or message["robot"]["name"]
            self.paused.discard(robot)
            (self.robots.add if event == "add_robot" else self.robots.discard)(robot)
        elif event in ("close_lane", "open_lane"):
            (self.closed.add if event == "close_lane" else self.closed.discard)((message["origin"], message["target"]))

    def _end(self, name):
        self.open.pop(name, None)
        self.orders.pop(name, None)
        self.on_board.pop(name, None)
        self.started.discard(name)
