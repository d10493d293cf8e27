"""Tiny problems with loads, batteries and teams of any size, and their optimum by enumeration."""

import math
import random

from tests.scheduling.oracle import FURTHER_TERMS, leg_time, mixed_fields, with_term

FLEET_PARTS = ("loads", "batteries", "any teams")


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


def _add_loads(fields, rng):
    tasks, robots = len(fields["duration"]), len(fields["duration"][0])
    unit = rng.choice([1, 1, 0.1, math.e])
    ends = rng.sample(range(tasks), 2 * rng.randint(0, tasks // 2) or 2 * (tasks > 1 and rng.random() < 0.5))
    pairs = [sorted(pair, reverse=rng.random() < 0.2) for pair in zip(ends[::2], ends[1::2])]
    fields["shipments"] = [{"pickup": a, "dropoff": b, "load": unit * rng.randint(0, 3)} for a, b in pairs]
    delivered = [task for task in range(tasks) if rng.random() < (0.15 if task in ends else 0.7)]
    fields["deliveries"] = [{"task": task, "load": unit * rng.randint(1, 2)} for task in delivered]
    if rng.random() < 0.9:
        fields["payload"] = [None if rng.random() < 0.1 else unit * rng.randint(1, 4) for _ in range(robots)]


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
