"""Which kinds of constraint a problem uses."""

import numpy as np

from lightning_magnet.scheduling.arguments import MAKESPAN_ALONE
from lightning_magnet.scheduling.fields import FIELDS, Feature
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.terms import weighted_terms

# With only these, every task goes to one robot that is there at once, and the last finish is all that counts.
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
# More groups from which solvers make their lists. A new feature joins none, so that each solver has to claim it.
ROUTING = frozenset({Feature.TRAVEL, Feature.TEAMS, Feature.SHIFT_ENDS, Feature.OPTIONAL_TASKS})
FLEET = frozenset({Feature.ANY_TEAMS, Feature.SHIPMENTS, Feature.DELIVERIES, Feature.BATTERIES})
GIVEN_COSTS = frozenset({Feature.PAIR_COSTS, Feature.LEG_COSTS, Feature.PRIZES})
COSTS = frozenset({Feature.WEIGHTED_OBJECTIVE, Feature.SOFT_DEADLINES, Feature.TASK_COSTS, Feature.ROUTE_COSTS})


def features(problem: SchedulingProblem) -> list[Feature]:
    """Those of the fields that it states and of the terms that it weighs, and those that follow from several."""
    has_map = problem.distance is not None or not np.isnan(problem.points[:, 0]).all()
    follows = {
        Feature.WAITS: bool(problem.waits),
        Feature.NO_SPEEDS: (has_map or problem.states("place")) and not problem.travels,
        Feature.TRAVEL: problem.travels,
        Feature.TEAMS: (problem.most_robots > 1).any(),
        Feature.ANY_TEAMS: (problem.most_robots > problem.robots_needed).any(),
        Feature.SHIPMENTS: bool(problem.shipments),
        Feature.SOFT_DEADLINES: bool(problem.soft_deadlines and problem.objective.lateness),
        Feature.NO_LATENESS_WEIGHT: bool(problem.soft_deadlines and not problem.objective.lateness),
        Feature.WEIGHTED_OBJECTIVE: problem.objective != MAKESPAN_ALONE,
    }
    stated = {field.feature for field in FIELDS if field.feature and problem.states(field.name)}
    weighed = {term.feature for term in weighted_terms(problem).values()}
    return [feature for feature in Feature if feature in stated or feature in weighed or follows.get(feature)]
