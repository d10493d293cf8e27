"""The lines that `magnet serve` reads and writes. An event is a method of `Fleet`, and its keys are the arguments."""

import dataclasses
import inspect
import operator
from collections.abc import Callable, Mapping
from functools import cache, reduce
from typing import Any, Literal, get_type_hints

from pydantic import ConfigDict, TypeAdapter, create_model
from typing_extensions import TypedDict

from lightning_magnet.core.errors import InputError, located, require_keys, require_known
from lightning_magnet.scheduling.lanes import Lanes
from lightning_magnet.scheduling.online.fleet import Fleet
from lightning_magnet.scheduling.online.records import Decision, Move, Reason, Robot, Task

Message = dict[str, Any]

CREATE, DECIDE, STATUS, WHY = "create_fleet", "decide", "status", "why"
_OF_TASKS = "add_task add_shipment start_task finish_task fail_task change_task pin_task cancel_task"
_OF_ROBOTS = "add_robot update_robot lose_robot pause resume close_lane open_lane close_charger open_charger"
EVENTS = (*_OF_TASKS.split(), *_OF_ROBOTS.split())


class LaneEntry(TypedDict("LaneEnds", {"from": str, "to": str, "distance": float}), total=False):
    one_way: bool


class NodeEntry(TypedDict("NodeName", {"name": str}), total=False):
    location: list[float] | None


class ChargerEntry(TypedDict("ChargerName", {"name": str}), total=False):
    location: list[float] | None
    node: int | str | None
    slots: int | None


def create_fleet(
    robots: list[Robot] | None = None,
    objective: dict[str, float] | None = None,
    distance: list[list[float]] | None = None,
    lanes: list[LaneEntry] | None = None,
    nodes: list[NodeEntry] | None = None,
    chargers: list[ChargerEntry] | None = None,
    return_home: bool = False,
    share_locations: bool = False,
    time_unit: Literal["s", "min", "h", "d"] | None = None,
    time_origin: str | None = None,
    remember: int = 200,
) -> Message:
    """The first line: the robots that are there from the outset, and the site."""
    settings = dict(locals())
    if nodes is not None and lanes is None:
        raise InputError("nodes are given, but no lanes. Add lanes.")
    del settings["nodes"]
    return settings | {"robots": robots or (), "lanes": None if lanes is None else Lanes(lanes, nodes)}


def status(fleet: Fleet) -> Message:
    """How the fleet stands. It changes nothing."""
    return {
        "now": fleet.now,
        "robots": list(fleet.robots),
        "pending": list(fleet.pending),
        "under_way": list(map(_plain, fleet.under_way)),
        "stuck": list(fleet.stuck),
        "charges": fleet.charges,
    }


_FUNCTIONS: dict[str, Callable[..., object]] = {
    CREATE: create_fleet,
    **{name: getattr(Fleet, name) for name in (*EVENTS, DECIDE, WHY)},
    STATUS: status,
}


@cache
def _parameters(event: str) -> dict[str, tuple[Any, Any]]:
    """The type and the default of each."""
    function = _FUNCTIONS[event]
    types = get_type_hints(function)
    return {
        name: (types[name], ... if parameter.default is parameter.empty else parameter.default)
        for name, parameter in inspect.signature(function).parameters.items()
        if name not in ("self", "fleet")
    }


def arguments_of(message: Message) -> Message:
    """Those of the function that the message names. That function checks their values."""
    require_keys(message.keys() & {"event"}, ["event"])
    require_known("event", event := message["event"], _FUNCTIONS)
    parameters = _parameters(event)
    required = [name for name, (_, default) in parameters.items() if default is ...]
    require_keys(message, required, ["event", "id", *parameters, *[DECIDE] * (event in EVENTS)])
    if not isinstance(message.get(DECIDE, True), bool):
        raise InputError(f"decide is {message[DECIDE]!r}, but must be true or false.")
    found = {name: message[name] for name in parameters if name in message}
    for name, given in found.items():
        kind = parameters[name][0]
        if kind in (Task, Robot):
            found[name] = _record(kind, name, given)
        elif event == CREATE and name == "robots" and given is not None:
            if not isinstance(given, list):
                raise InputError("robots must be a list of objects, each in braces.")
            found[name] = [_record(Robot, f"robots[{at}]", each) for at, each in enumerate(given)]
    return found


def _record(kind: type[Task] | type[Robot], key: str, given: object) -> Task | Robot:
    fields = dataclasses.fields(kind)
    required = [each.name for each in fields if each.default is each.default_factory is dataclasses.MISSING]
    with located(key):
        if not isinstance(given, Mapping):
            raise InputError('this must be an object, such as {"name": ...}.')
        require_keys(given, required, [each.name for each in fields])
    return kind(**given)


def _plain(record: Move | Reason) -> Message:
    return {key: list(value) if isinstance(value, tuple) else value for key, value in vars(record).items()}


def as_message(decision: Decision) -> Message:
    return {
        "recalled": list(map(_plain, decision.recalled)),
        "moves": list(map(_plain, decision.moves)),
        "dropped": list(decision.dropped),
        "reasons": list(map(_plain, decision.reasons)),
        "next_time": decision.next_time,
    }


class AnswerLine(TypedDict("Verdict", {"ok": bool}), total=False):
    """Each line gets one. It has `error` if it is not `ok`, and a decision unless the line had `"decide": false`."""

    id: str | int
    error: str
    repeat: bool
    now: float
    recalled: list[Move]
    moves: list[Move]
    dropped: list[str]
    reasons: list[Reason]
    next_time: float | None
    why: str
    robots: list[str]
    pending: list[str]
    under_way: list[Move]
    stuck: list[str]
    charges: dict[str, float]


def message_schema() -> dict[str, Any]:
    """The JSON Schema of a line that `magnet serve` reads. Its `$defs` also have `AnswerLine`, for those it writes."""
    models: list[Any] = [AnswerLine]
    for event, function in _FUNCTIONS.items():
        keys: dict[str, Any] = {"event": (Literal[event], ...), "id": (str | int | None, None)}
        keys |= ({DECIDE: (bool, True)} if event in EVENTS else {}) | _parameters(event)
        summary = inspect.cleandoc(function.__doc__ or "").partition("\n")[0]
        models.append(create_model(event, __config__=ConfigDict(extra="forbid"), __doc__=summary, **keys))
    schema = TypeAdapter(reduce(operator.or_, models)).json_schema()
    for record in (Task, Robot):
        schema["$defs"][record.__name__]["additionalProperties"] = False
    lines = {"oneOf": schema["anyOf"][1:], "$defs": schema["$defs"]}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "A line for magnet serve", **lines}
