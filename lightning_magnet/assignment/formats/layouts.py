"""The kinds of table that an assignment problem may be spread over."""

from lightning_magnet.core import limits
from lightning_magnet.files.tables.layout import LABEL, Layout

_ALIASES = {
    "agent": "agents agent_name robot robots robot_name drone uav vehicle searcher agent_id robot_id drone_id "
    "team crew",
    "task": "tasks task_name cell target sector search_area search_cell area job task_id cell_id target_id",
    "probability": (
        "success_probability probability_of_success p_success prob detection_probability probability_of_detection "
        "p_detection p_detect pod success_rate success_chance chance_of_success"
    ),
    "cost": "costs cost_per_attempt attempt_cost",
    "capacity": "capacities budget",
    "reward": "rewards value",
    "presence": "presence_probability probability_of_presence probability_of_area poa poc prior",
}
_TEXT = ("agent", "task", LABEL)

PAIRS = Layout(
    required=("agent", "task"),
    optional=("probability", "cost", "capacity", "reward", "presence"),
    text=_TEXT,
    aliases=_ALIASES,
    most_rows=(limits.ASSIGNMENT_PAIRS, "pairs"),
)
# With further columns, each of the next three is a matrix as well.
AGENTS = Layout(
    required=("agent",),
    optional=("capacity", "cost"),
    text=_TEXT,
    aliases=_ALIASES,
    open_ended=True,
    most_rows=(limits.ASSIGNMENT_AGENTS, "agents"),
)
TASKS = Layout(
    required=("task",),
    optional=("reward", "presence", "cost"),
    text=_TEXT,
    aliases=_ALIASES,
    open_ended=True,
    most_rows=(limits.ASSIGNMENT_TASKS, "tasks"),
)
MATRIX = Layout(
    required=(),
    optional=("capacity", "reward", "presence"),
    text=_TEXT,
    aliases=_ALIASES,
    open_ended=True,
    grid=True,
    most_rows=(limits.ASSIGNMENT_TASKS, "rows"),
)
LAYOUTS = (PAIRS, AGENTS, TASKS, MATRIX)
MARKS = ("agent", "probability", "capacity", "reward", "presence")
