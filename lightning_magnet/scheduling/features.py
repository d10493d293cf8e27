"""The kinds of constraint that a problem may use, in the words that users see."""

from enum import StrEnum

import numpy as np

from lightning_magnet.scheduling.arguments import MAKESPAN_ALONE
from lightning_magnet.scheduling.problem import SchedulingProblem


class Feature(StrEnum):
    DEADLINES = "deadlines"
    RELEASES = "releases"
    WAITS = "waits"
    AVAILABILITY = "availability"
    SAFETY_RADIUS = "a safety radius"
    NAMED_PLACES = "named places"
    NO_SPEEDS = "places but no speeds (travel takes no time)"
    TRAVEL = "travel"
    SKILLS = "skills"
    TEAMS = "teams"
    SHIFT_ENDS = "shift ends"
    SOFT_DEADLINES = "soft deadlines"
    NO_LATENESS_WEIGHT = "soft deadlines that cost nothing (the objective gives lateness no weight)"
    OPTIONAL_TASKS = "optional tasks"
    WEIGHTED_OBJECTIVE = "a weighted objective"


# Without these, every task goes to one robot that is there at once, and the last finish is all that counts.
BASIC = frozenset(Feature) - {
    Feature.TRAVEL,
    Feature.TEAMS,
    Feature.SHIFT_ENDS,
    Feature.SOFT_DEADLINES,
    Feature.OPTIONAL_TASKS,
    Feature.WEIGHTED_OBJECTIVE,
}


def features(problem: SchedulingProblem) -> list[Feature]:
    has_map = problem.distance is not None or not np.isnan(problem.points[:, 0]).all()
    has_places = (problem.place >= 0).any()
    used = {
        Feature.DEADLINES: bool(problem.deadlines),
        Feature.RELEASES: problem.release.any(),
        Feature.WAITS: bool(problem.waits),
        Feature.AVAILABILITY: problem.available.any(),
        Feature.SAFETY_RADIUS: problem.radius.any(),
        Feature.NAMED_PLACES: has_places,
        Feature.NO_SPEEDS: (has_map or has_places) and not problem.travels,
        Feature.TRAVEL: problem.travels,
        Feature.SKILLS: any(problem.needs or ()),
        Feature.TEAMS: (problem.robots_needed > 1).any(),
        Feature.SHIFT_ENDS: bool(problem.shift_ends),
        Feature.SOFT_DEADLINES: bool(problem.soft_deadlines and problem.objective.lateness),
        Feature.NO_LATENESS_WEIGHT: bool(problem.soft_deadlines and not problem.objective.lateness),
        Feature.OPTIONAL_TASKS: bool(problem.values),
        Feature.WEIGHTED_OBJECTIVE: problem.objective != MAKESPAN_ALONE,
    }
    return [feature for feature, present in used.items() if present]
