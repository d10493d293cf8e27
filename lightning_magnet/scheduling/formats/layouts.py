"""The kinds of table that a scheduling problem may be spread over."""

from lightning_magnet.core import limits
from lightning_magnet.files.tables.layout import LABEL, Layout
from lightning_magnet.scheduling.arguments import Weights
from lightning_magnet.scheduling.fields import Owner, fields_of


def _plain(owner: Owner) -> dict[str, str]:
    """The columns that hold just a moment or a number, with their other headings."""
    return {field.name: field.aliases for field in fields_of(owner) if field.unit}


def _position(*prefixes: str) -> dict[str, str]:
    """The headings of coordinates, alone and after each prefix."""
    forms = dict.fromkeys("xyz", ("{}", "{}_pos", "pos_{}", "{}_position", "position_{}", "{}_coord", "{}_coordinate"))
    names = {axis: [form.format(axis) for form in forms[axis]] for axis in "xyz"}
    names["x"].append("easting")
    names["y"].append("northing")
    names["z"] += ["height", "altitude", "elevation"]
    names |= {"latitude": ["latitude", "lat"], "longitude": ["longitude", "lon", "long", "lng"]}
    return {
        column: " ".join(
            [*spellings, *(f"{prefix}_{name} {name}_{prefix}" for prefix in prefixes for name in spellings)]
        )
        for column, spellings in names.items()
    }


def _end_position(end: str, *prefixes: str) -> dict[str, str]:
    """The headings of the coordinates of one end of a transport job."""
    axes = {"x": "x", "y": "y", "z": "z", "latitude": "latitude lat", "longitude": "longitude lon long lng"}
    return {
        f"{end}_{axis}": " ".join(f"{prefix}_{name}" for prefix in (end, *prefixes) for name in names.split())
        for axis, names in axes.items()
    }


END = "end"  # the column that holds From or To, once each end of a transport job has a row of its own
COORDINATES = ("x", "y", "z", "latitude", "longitude")
_DELAY = "wait_delay lag min_delay minimum_delay min_gap minimum_gap wait_time"
_RADIUS = "radius safety_distance safe_distance exclusion_radius min_separation minimum_separation"
_RETURN = "returns_home return_to_home return_to_base return_to_dock return_to_depot return_to_start"
_START = "shift_start start_time day_start start_of_shift start_of_day"
_ENDS = _end_position("from", "pickup", "origin") | _end_position("to", "dropoff", "destination")
NOT_IN_TABLES = ("pair_costs", "leg_costs")  # keys of a problem, and terms of its objective
_LOAD = "demand load_weight load_size"

TASKS = Layout(
    required=("task",),
    optional=(
        *("duration", "robot", "allowed_robots", "skills", "team_size"),
        *(*_plain("task"), "window", "optional"),
        *("after", "wait", "delay", "before", "job", "step"),
        *("place", "zone", "node", "safety_radius", *COORDINATES),
        *("from", "to", "load", "loading_time", "unloading_time", "pickup_window", "dropoff_window", *_ENDS),
    ),
    text=(
        *("task", "robot", "allowed_robots", "skills", "optional"),
        *("after", "wait", "before", "job", "place", "zone", "node", "from", "to"),
    ),
    aliases={
        "task": "tasks task_name name activity operation job job_name work_order order shipment task_id job_id id",
        "duration": "task_duration processing_time service_time work_time estimated_duration time_needed time_required",
        "robot": "assigned_robot assigned_robots assigned_to assigned required_robot robot_name machine",
        "allowed_robots": "eligible_robots capable_robots possible_robots",
        "skills": "skill needs required_skill required_skills skill_needed skills_needed skills_required "
        "skill_required capability capabilities required_capability required_capabilities",
        "team_size": "robots_needed robots_required number_of_robots no_of_robots num_robots crew_size",
        **_plain("task"),
        "window": "time_window",
        "optional": "can_be_dropped may_be_dropped droppable",
        "after": "waits waits_for wait_for wait_after depends_on dependency dependencies predecessor predecessors "
        "prerequisite prerequisites preceded_by must_follow after_task",
        "delay": _DELAY,
        "before": "successor successors must_precede",
        "step": "sequence seq step_no op op_no operation_no operation_number",
        "place": "location station",
        "zone": "work_zone exclusion_zone safety_zone",
        "safety_radius": _RADIUS,
        **_position("location", "task"),
        "from": "origin pickup pickup_location pickup_place from_location",
        "to": "destination dropoff dropoff_location dropoff_place delivery_location to_location",
        "load": _LOAD,
        "loading_time": "loading load_time pickup_duration",
        "unloading_time": "unloading unload_time dropoff_duration",
        "dropoff_window": "delivery_window",
        **_ENDS,
    },
    advice={
        "weight mass gross_weight net_weight payload cargo quantity qty volume": "What is carried goes under 'Load'.",
        "pickup_time collection_time pickup_at pickup_by": "The time of a pickup goes under 'Pickup window', as "
        "08:00-08:15, and how long it takes under 'Loading time'.",
        "delivery_time dropoff_time deliver_at": "The time of a drop-off goes under 'Drop-off window' or 'Deadline', "
        "and how long it takes under 'Unloading time'.",
    },
    unused=("priority",),
    open_ended=True,
    most_rows=(limits.SCHEDULING_TASKS, "tasks"),
    most_robots=limits.SCHEDULING_ROBOTS,
    sheet_names=("tasks", "jobs", "orders"),
)
BATTERY = (
    *("battery", "run_time", "range", "charge", "reserve"),
    *("use_per_distance", "use_per_time", "charge_rate", "charge_time"),
)
ROBOTS = Layout(
    required=("robot",),
    optional=(
        *("speed", "skills", *_plain("robot"), "shift", "home", "return_home", *COORDINATES),
        *("payload", *BATTERY),
    ),
    text=("robot", "skills", "home", "return_home"),
    aliases={
        "robot": "robots robot_name machine vehicle agent amr agv forklift drone technician worker resource "
        "name robot_id id",
        "speed": "velocity travel_speed max_speed average_speed cruise_speed",
        "skills": "skill capability capabilities",
        **_plain("robot"),
        "shift": "shift_hours working_hours availability",
        "home": "base dock depot home_location start_location start_place location place",
        "return_home": _RETURN,
        **_position("start", "home", "base", "dock", "depot"),
        "payload": "max_payload max_load load_capacity payload_capacity capacity",
        "battery": "battery_capacity battery_size",
        "run_time": "flight_time max_flight_time endurance battery_life",
        "range": "max_range",
        "charge": "start_charge starting_charge initial_charge state_of_charge soc battery_level charge_level",
        "reserve": "battery_reserve min_charge minimum_charge",
        "use_per_distance": "energy_per_distance consumption",
        "use_per_time": "energy_per_time power power_draw",
        "charge_rate": "charging_rate charge_power charging_power",
        "charge_time": "charging_time recharge_time full_charge_time",
    },
    most_rows=(limits.SCHEDULING_ROBOTS, "robots"),
    sheet_names=("robots", "fleet", "machines", "vehicles"),
)
PRECEDENCE = Layout(
    required=("predecessor", "successor"),
    optional=("delay",),
    text=("predecessor", "successor"),
    aliases={"predecessor": "before first first_task", "successor": "after then second second_task", "delay": _DELAY},
    most_rows=(limits.SCHEDULING_WAITS, "waits"),
)
PLACES = Layout(
    required=("place",),
    optional=COORDINATES,
    text=("place",),
    aliases={"place": "location station place_name location_name name", **_position()},
    open_ended=True,
    sheet_names=("places", "locations", "stations"),
)
CHARGERS = Layout(
    required=("charger",),
    optional=("place", "slots", *COORDINATES),
    text=("charger", "place"),
    aliases={
        "charger": "chargers charger_name charging_station charging_point swap_station station name",
        "place": "location station node",
        "slots": "number_of_slots bays ports plugs",
        **_position("location", "charger"),
    },
    most_rows=(limits.SCHEDULING_CHARGERS, "chargers"),
    sheet_names=("chargers", "charging"),
)
SHIPMENTS = Layout(
    required=("pickup_task", "dropoff_task", "load"),
    text=("pickup_task", "dropoff_task"),
    aliases={"load": _LOAD},
    most_rows=(limits.SCHEDULING_TASKS, "shipments"),
)
LEGS = Layout(
    required=("from", "to"),
    optional=("distance", "travel_time", "one_way"),
    text=("from", "to", "one_way"),
    aliases={"from": "origin", "to": "destination", "distance": "length", "travel_time": "time"},
)
DISTANCES = Layout(required=(), text=(LABEL,), open_ended=True, grid=True)
SETTINGS = Layout(required=("setting", "value"), text=("setting",), aliases={"setting": "settings parameter option"})
# The rows of the settings table, which are matched as headings are.
SETTING_NAMES = Layout(
    required=(),
    optional=(
        "time_unit",
        "start",
        "safety_radius",
        "return_home",
        "share_locations",
        *(f"{term}_weight" for term in Weights._fields),
        "as_written",
    ),
    aliases={"start": _START, "safety_radius": _RADIUS, "return_home": _RETURN},
)

LAYOUTS = (TASKS, ROBOTS, PRECEDENCE, PLACES, CHARGERS, SHIPMENTS, LEGS, SETTINGS, DISTANCES)
MARKS = (
    *("duration", "deadline", "release", "window", "after", "wait", "speed", "available", "value", "setting"),
    *("load", "loading_time", "unloading_time"),
)
