"""Which kinds of constraint a problem uses."""

import numpy as np

from lightning_magnet.scheduling.arguments import MAKESPAN_ALONE
from lightning_magnet.scheduling.fields import FIELDS, Feature
from lightning_magnet.scheduling.problem import SchedulingProblem

# Without these, every task goes to one robot that is there at once, and the last finish is all that counts.
BASIC = frozenset(
    {
        Feature.DEADLINES,
        Feature.RELEASES,
        Feature.WAITS,
        Feature.AVAILABILITY,
        Feature.SAFETY_RADIUS,
        Feature.NAMED_PLACES,
        Feature.NO_SPEEDS,
        Feature.SKILLS,
        Feature.NO_LATENESS_WEIGHT,
    }
)


def features(problem: SchedulingProblem) -> list[Feature]:
    """Those of the fields that it states, and those that follow from several."""
    has_map = problem.distance is not None or not np.isnan(problem.points[:, 0]).all()
    follows = {
        Feature.WAITS: bool(problem.waits),
        Feature.NO_SPEEDS: (has_map or problem.states("place")) and not problem.travels,
        Feature.TRAVEL: problem.travels,
        Feature.TEAMS: (problem.robots_needed > 1).any(),
        Feature.SOFT_DEADLINES: bool(problem.soft_deadlines and problem.objective.lateness),
        Feature.NO_LATENESS_WEIGHT: bool(problem.soft_deadlines and not problem.objective.lateness),
        Feature.WEIGHTED_OBJECTIVE: problem.objective != MAKESPAN_ALONE,
    }
    stated = {field.feature for field in FIELDS if field.feature and problem.states(field.name)}
    return [feature for feature in Feature if feature in stated or follows.get(feature)]
