"""Tiny problems with loads, batteries and teams of any size, and their optimum by enumeration.

The enumeration goes through orders, teams, carriers, the chargers on each leg, and the order in which robots come to
a charger and leave it. A linear program times each. It reads the JSON form, and shares no code with the package.
"""

import math
import random
from collections import Counter
from functools import partial
from itertools import combinations, pairwise, product

import numpy as np
from scipy.optimize import LinearConstraint, milp

from tests.scheduling.oracle import (
    FURTHER_TERMS,
    by_dropped_value,
    cost_of_choices,
    leg_cost,
    leg_time,
    mixed_fields,
    near,
    objective_of,
    stated_time,
    with_term,
)

FLEET_PARTS = ("loads", "batteries", "any teams")
_TIE = 1e-8


def fleet_fields(seed, parts=None, most_tasks=4):
    """The JSON form of a tiny problem that has these `FLEET_PARTS`, or some of them, and other features at random."""
    rng = random.Random(f"fleet {seed}")
    parts = parts or [part for part in FLEET_PARTS if rng.random() < 0.55] or [rng.choice(FLEET_PARTS)]
    most_tasks -= "batteries" in parts and rng.random() < 0.7
    fields = mixed_fields(rng.random(), most_tasks)
    while len(fields["duration"]) < min(2, most_tasks):
        fields = mixed_fields(rng.random(), most_tasks)
    if rng.random() < 0.4:
        fields = with_term(fields, seed, rng.choice(["lateness", *FURTHER_TERMS]))
    if "safety_radius" not in fields and rng.random() < 0.3:
        fields["share_locations"] = True
    for part, add in zip(FLEET_PARTS, (_add_loads, _add_batteries, _add_any_teams)):
        if part in parts:
            add(fields, rng)
    return fields


def queue_fields(seed):
    """Likewise, where robots that are nearly empty compete for the slots of one or two chargers."""
    rng = random.Random(f"queue {seed}")
    robots, chargers = rng.choice([(2, 1), (2, 1), (2, 1), (3, 1), (2, 2)])
    tasks = rng.randint(robots, 3) if chargers == 1 else 2
    moves = rng.random() < 0.7

    def points(count):
        return [[rng.randint(0, 2), rng.randint(0, 1)] for _ in range(count)]

    fields = {
        "duration": [
            [rng.randint(2, 6) if robot == task % robots or rng.random() < 0.2 else None for robot in range(robots)]
            for task in range(tasks)
        ],
        "location": points(tasks),
        "share_locations": True,
        "available": [{"robot": robot, "time": rng.randint(0, 3)} for robot in range(robots)],
        "deadlines": [{"task": task, "time": rng.randint(8, 20)} for task in range(tasks) if rng.random() < 0.3],
        "soft_deadlines": [
            {"task": task, "time": rng.randint(4, 12), "weight": rng.randint(1, 4)} for task in range(tasks)
        ],
        "objective": rng.choice([{"makespan": 1}, {"lateness": 1, "travel": 0.5}, {"response": 1}]),
        "chargers": [{"location": point, "slots": rng.randint(1, robots - 1)} for point in points(chargers)],
        "batteries": [
            {
                "robot": robot,
                "capacity": rng.randint(7, 9),
                "charge": rng.randint(2, 3),
                "reserve": 0,
                "per_distance": 0,
                "per_time": 1,
                "charge_rate": rng.choice([0.7, 1, 2]),
            }
            for robot in range(robots)
        ],
    }
    return fields | ({"speed": [rng.choice([1, 2]) for _ in range(robots)], "home": points(robots)} if moves else {})


def _add_loads(fields, rng):
    tasks, robots = len(fields["duration"]), len(fields["duration"][0])
    unit = rng.choice([1, 1, 0.1, math.e])
    ends = rng.sample(range(tasks), 2 * rng.randint(0, tasks // 2) or 2 * (tasks > 1 and rng.random() < 0.5))
    pairs = [sorted(pair, reverse=rng.random() < 0.2) for pair in zip(ends[::2], ends[1::2])]
    fields["shipments"] = [{"pickup": a, "dropoff": b, "load": unit * rng.randint(0, 3)} for a, b in pairs]
    delivered = [task for task in range(tasks) if rng.random() < (0.15 if task in ends else 0.7)]
    fields["deliveries"] = [{"task": task, "load": unit * rng.randint(1, 2)} for task in delivered]
    if rng.random() < 0.9:
        fields["payload"] = [None if rng.random() < 0.1 else unit * rng.randint(2, 4) for _ in range(robots)]


def _add_batteries(fields, rng):
    tasks, robots = len(fields["duration"]), len(fields["duration"][0])
    count = rng.choice([0, 1, 1, 1, 1, 2, 2])
    axes = len(fields["location"][0])
    fields["chargers"] = [
        {"location": [rng.randint(0, 3) for _ in range(axes)], "slots": rng.choice([None, 1, 1, 1, 2])}
        for _ in range(count)
    ]
    if "distance" in fields:
        size = tasks + robots + count
        old = fields["distance"]
        fields["distance"] = [
            [old[a][b] if max(a, b) < len(old) else rng.randint(1, 4) for b in range(size)] for a in range(size)
        ]
    fields["batteries"] = []
    for robot in [robot for robot in range(robots) if rng.random() < 0.9] or [0]:
        work = max((row[robot] or 0 for row in fields["duration"]), default=0) or 1
        per_time = rng.choice([0, 1, 1, 0.5, rng.random()]) if "speed" in fields else rng.choice([1, 0.5, rng.random()])
        per_distance = rng.choice([0, 1, 0.3] if per_time else [1, 0.3]) if "speed" in fields else 0
        leg = max(leg_time(fields, robot, a, b) for a in range(tasks + robots) for b in range(tasks))
        on_leg = leg * (per_time + per_distance * fields.get("speed", [0] * robots)[robot])
        usable = (per_time * work + on_leg or 1) * rng.choice([0.75, 1, 1, 1.25, 1.5, 2, 0.8 + rng.random()])
        usable *= 1.25 if count else 2
        reserve = rng.choice([0, 0, 1])
        fields["batteries"].append(
            {
                "robot": robot,
                "capacity": reserve + usable,
                "charge": reserve + usable * rng.choice([1, 1, 0.75, 0.5, 0.25]),
                "reserve": reserve,
                "per_distance": per_distance,
                "per_time": per_time,
                "charge_rate": usable / work * rng.choice([0, 0.25, 0.5, 0.5, 1, 1, 1, 2, 2, 3, 100]),
            }
        )


def _add_any_teams(fields, rng):
    tasks, robots = len(fields["duration"]), len(fields["duration"][0])
    sizes = fields.get("team_size", [None] * tasks)
    fields["team_size"] = ["any" if rng.random() < 0.75 else size for size in sizes]
    fields["skills"] = [[skill for skill in "abc" if rng.random() < 0.55] for _ in range(robots)]
    held = {skill: sum(skill in skills for skills in fields["skills"]) for skill in "abc"}
    fields["needs"] = [
        {
            skill: rng.choice([1, 1, min(count, 2 if size in ("any", None) else size)])
            for skill, count in held.items()
            if count and rng.random() < (0.7 if size == "any" else 0.2)
        }
        for size in fields["team_size"]
    ]
    if set(fields["team_size"]) == {"any"}:
        fields["team_size"] = "any"


def best_of_fleet(fields):
    """The least dropped value and then the least objective, or None."""
    for dropped, choices in by_dropped_value(fields):
        hopes = [
            (objective_of(fields, steps, _quickest_leg, _cheapest_leg), steps)
            for steps in choices
            if can_be_carried(fields, steps)
        ]
        best, tried = math.inf, set()
        for hope, steps in sorted(each for each in hopes if each[0] is not None):
            if hope >= best - _TIE:
                break
            if not fields.get("batteries"):
                best = hope
            elif (orders := _orders_that_matter(fields, steps)) not in tried:
                tried.add(orders)
                best = _best_ways(fields, steps, {}, best)
        if best < math.inf:
            return dropped, best
    return None


def _orders_that_matter(fields, steps):
    pairs = combinations(steps, 2)
    ordered = {(a, b) for (a, team), (b, others) in pairs if set(team) & set(others) or near(fields, a, b)}
    return frozenset(steps), frozenset(ordered)


def can_be_carried(fields, steps):
    """Whether some member of each team can carry its load. A task's delivery and shipment have one carrier."""
    turn = {task: at for at, (task, _) in enumerate(steps)}
    teams = dict(steps)
    spells = []  # the task that names the carrier, the first and the last leg with the load on board, and the load
    choices = {}
    named_by = {}
    for each in fields.get("shipments", []):
        pickup, dropoff = each["pickup"], each["dropoff"]
        if (pickup in turn) != (dropoff in turn) or turn.get(pickup, 0) > turn.get(dropoff, 0):
            return False
        if pickup in turn:
            named_by[dropoff] = pickup
            choices[pickup] = set(teams[pickup]) & set(teams[dropoff])
            spells.append((pickup, turn[pickup] + 1, turn[dropoff], each["load"]))
    for each in fields.get("deliveries", []):
        if each["task"] in turn:
            task = named_by.get(each["task"], each["task"])
            choices.setdefault(task, teams[task])
            spells.append((task, 0, turn[each["task"]], each["load"]))
    payload = fields.get("payload") or [None] * len(fields["duration"][0])
    for carriers in product(*choices.values()):
        carrier = dict(zip(choices, carriers))
        on_board = Counter()
        for task, first, last, load in spells:
            on_board.update({(carrier[task], leg): load for leg in range(first, last + 1)})
        if all(payload[robot] is None or load <= payload[robot] + 1e-11 for (robot, _), load in on_board.items()):
            return True
    return False


def _battery(fields, robot):
    return next((each for each in fields.get("batteries", []) if each["robot"] == robot), None)


def _first_charger(fields):
    return len(fields["duration"]) + len(fields["duration"][0])


def _ways(fields, robot):
    """The places of the chargers that a leg may pass. Only a wait for a slot gives a reason to come back to one."""
    chargers = fields["chargers"] if _battery(fields, robot) else []
    places = range(_first_charger(fields), _first_charger(fields) + len(chargers))
    most = len(chargers) + any(_is_contested(fields, place) for place in places)
    ways = (way for count in range(most + 1) for way in product(places, repeat=count))
    return [way for way in ways if all(a != b for a, b in pairwise(way))]


def _is_contested(fields, place):
    return (fields["chargers"][place - _first_charger(fields)].get("slots") or math.inf) < len(fields["batteries"])


def _quickest_leg(fields, robot, origin, target):
    ways = _ways(fields, robot) if "distance" in fields else [()]
    return min(sum(leg_time(fields, robot, *hop) for hop in pairwise([origin, *way, target])) for way in ways)


def _cheapest_leg(fields, robot, origin, target):
    ways = _ways(fields, robot) if "leg_costs" in fields else [()]
    return min(_cost_of_way(fields, robot, [origin, *way, target]) for way in ways)


def _cost_of_way(fields, robot, places):
    return sum(leg_cost(fields, robot, *hop) for hop in pairwise(places))


def _legs(fields, steps):
    """The robot, the origin and the target of each."""
    for robot in range(len(fields["duration"][0])):
        home = len(fields["duration"]) + robot
        route = [task for task, team in steps if robot in team]
        for origin, target in pairwise([home, *route, home] if route and fields.get("return_home") else [home, *route]):
            yield robot, origin, target


def _best_ways(fields, steps, ways, best):
    """The lesser of `best` and the least objective with these `ways`, which hold the chargers on some of the legs."""
    program = _Timing(fields, steps, ways)
    hope = program.solve()
    open_legs = [leg for leg in _legs(fields, steps) if leg not in ways]
    if not open_legs:
        return _best_turns(fields, steps, ways, [], best) if hope < best - _TIE else best
    for way in _ways(fields, open_legs[0][0]):
        if hope < best - _TIE:
            best = _best_ways(fields, steps, ways | {open_legs[0]: way}, best)
    return best


def _best_turns(fields, steps, ways, events, best):
    """Likewise, where the arrivals at contested chargers and the departures begin with these `events`."""
    program = _Timing(fields, steps, ways)
    waiting = program.share_slots(events)
    hope = program.solve()
    if hope < best - _TIE and not waiting:
        return hope
    for event in sorted(waiting, key=program.values.get) if hope < math.inf else ():
        if hope < best - _TIE:
            best = _best_turns(fields, steps, ways, [*events, event], best)
    return best


class _Timing:
    """A linear program for the times and the amounts of charge. Variables are any keys, and none is negative.

    A leg that has no way yet is as quick and as cheap as any, and the robot may charge anywhere on it.
    """

    def __init__(self, fields, steps, ways):
        self.fields = fields
        self.rows = []
        self.cost = Counter()
        self.stays = {}  # at each contested charger, of each robot
        self.values = {}
        self.weights = Counter(fields.get("objective", {"makespan": 1}))
        self.length = {task: max(fields["duration"][task][robot] for robot in team) for task, team in steps}
        self.cost["makespan"] = self.weights["makespan"]
        self.fixed = self.weights["robots"] * len({robot for _, team in steps for robot in team})
        self.fixed += cost_of_choices(fields, steps)
        self._add_tasks()
        for leg in _legs(fields, steps):
            self._add_leg(leg, ways.get(leg))

    def at_least(self, least, more=(), less=()):
        """The sum of `more` minus that of `less`. An entry is a variable, or a list of a factor and a variable."""
        row = Counter()
        for sign, entries in ((1, more), (-1, less)):
            for entry in entries:
                factor, name = entry if isinstance(entry, list) else (1, entry)
                row[name] += sign * factor
        self.rows.append((row, least))

    def _add_tasks(self):
        fields, time = self.fields, partial(stated_time, self.fields)
        for task, length in self.length.items():
            self.at_least(time("releases", task, 0), [("come", task)])
            self.at_least(length, [("go", task)], [("come", task)])
            self.at_least(-time("deadlines", task, math.inf), less=[("go", task)])
            self.at_least(0, ["makespan"], [("go", task)])
            self.cost["go", task] += self.weights["response"]
            self.fixed -= self.weights["response"] * time("releases", task, 0)
        for entry in fields.get("soft_deadlines", []):
            if entry["task"] in self.length:
                self.at_least(-entry["time"], [("late", entry["task"])], [("go", entry["task"])])
                self.cost["late", entry["task"]] = self.weights["lateness"] * entry.get("weight", 1)
        for wait in fields.get("waits", []):
            if wait["task"] in self.length:
                self.at_least(wait["delay"], [("come", wait["task"])], [("go", wait["after"])])
        for first, second in combinations(self.length, 2):
            if near(fields, first, second):
                self.at_least(0, [("come", second)], [("go", first)])

    def _add_leg(self, leg, way):
        fields = self.fields
        robot, origin, target = leg
        battery = _battery(fields, robot)
        if origin not in self.length:
            self.at_least(stated_time(fields, "available", robot, 0), [("go", origin)])
            if battery:
                self.at_least(-battery["charge"], less=[("charge", robot, origin)])
        cost = _cheapest_leg(fields, *leg) if way is None else _cost_of_way(fields, robot, [origin, *way, target])
        self.fixed += self.weights["leg_costs"] * cost
        if way is None:
            rate = battery["charge_rate"] if battery and fields["chargers"] else 0
            self._add_hop(robot, origin, target, _quickest_leg(fields, *leg), ("on the way", leg), rate)
        else:
            stays = [(leg, at) for at in range(len(way))]
            for ends, places in zip(pairwise([origin, *stays, target]), pairwise([origin, *way, target])):
                self._add_hop(robot, *ends, leg_time(fields, robot, *places), ("on the way", leg), 0)
            for stay, place in zip(stays, way):
                self.at_least(0, [("go", stay)], [("come", stay), ("plugged", stay)])
                gain = [battery["charge_rate"], ("plugged", stay)]
                self.at_least(0, [("arriving", robot, stay), gain], [("charge", robot, stay)])
                self.at_least(-battery["capacity"], less=[("charge", robot, stay)])
                if _is_contested(fields, place):
                    self.stays.setdefault(place, {}).setdefault(robot, []).append(stay)
        done = ("go" if target in self.length else "come", target)
        self.at_least(-stated_time(fields, "shift_ends", robot, math.inf), less=[done])
        self.at_least(0, ["makespan"], [done])
        if battery and target in self.length:
            work = battery["per_time"] * self.length[target]
            self.at_least(work, [("arriving", robot, target)], [("charge", robot, target)])
            self.at_least(battery["reserve"], [("charge", robot, target)])

    def _add_hop(self, robot, origin, target, time, pause, rate):
        self.fixed += self.weights["travel"] * time
        self.at_least(time, [("come", target)], [("go", origin), pause])
        if battery := _battery(self.fields, robot):
            length = time * self.fields["speed"][robot] if time else 0
            use = battery["per_time"] * time + battery["per_distance"] * length
            self.at_least(use, [("charge", robot, origin), [rate, pause]], [("arriving", robot, target)])
            self.at_least(battery["reserve"], [("arriving", robot, target)])
            self.at_least(-battery["capacity"], less=[("arriving", robot, target)])

    def share_slots(self, events):
        """Keep to the slots as far as these events go, and return those that could come next at some charger.

        Between two events, the robots that are there can share the slots in any amounts, by taking turns.
        """
        following = []
        for place, by_robot in self.stays.items():
            slots = self.fields["chargers"][place - _first_charger(self.fields)]["slots"]
            if len(by_robot) <= slots:
                continue
            queues = [[(end, stay) for stay in stays for end in ("come", "go")] for stays in by_robot.values()]
            past = [event for event in events if any(event in queue for queue in queues)]
            shares = {stay: [] for stays in by_robot.values() for stay in stays}
            there = set()
            for event, later in pairwise(past):
                there ^= {event[1]}
                self.at_least(0, [[slots, later]], [[slots, event], *(("share", stay, event) for stay in there)])
                for stay in there:
                    self.at_least(0, [later], [event, ("share", stay, event)])
                    shares[stay].append(("share", stay, event))
            heads = [rest[0] for queue in queues if (rest := [event for event in queue if event not in past])]
            for head in heads if past else ():
                self.at_least(0, [head], [past[-1]])
            for stay, amounts in shares.items():
                if ("go", stay) in past:
                    self.at_least(0, amounts, [("plugged", stay)])
                elif ("come", stay) in past:
                    self.at_least(0, [*amounts, ("go", stay)], [("plugged", stay), past[-1]])
            following = following or heads
        return following

    def solve(self):
        """The least objective, or infinity."""
        names = list(dict.fromkeys(["makespan", *(name for row, _ in self.rows for name in row)]))
        column = {name: at for at, name in enumerate(names)}
        matrix = np.zeros((len(self.rows) + 1, len(names)))
        for at, (row, _) in enumerate(self.rows):
            matrix[at, [column[name] for name in row]] = list(row.values())
        limits = LinearConstraint(matrix, [*(least for _, least in self.rows), 0])
        found = milp([self.cost[name] for name in names], constraints=limits)
        assert found.status in (0, 2), found.message
        if found.status:
            return math.inf
        self.values = dict(zip(names, found.x))
        return found.fun + self.fixed
