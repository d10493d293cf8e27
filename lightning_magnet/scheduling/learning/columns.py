"""The features and relations of schedulenet-plus's graph, by name. Trained weights depend on these numbers.

Times are in the shop's units, and squashed. "Now" is the earliest start on the shortlist, and "the bound" is the
largest lower bound on the makespan.
"""

from enum import IntEnum


class Move(IntEnum):
    START = 0  # from now
    SLOWNESS = 1  # over the task's shortest duration
    ROBOT_IDLE = 2
    TASK_KEPT_WAITING = 3
    ROBOT_FREE = 4  # from now
    ZONE_SLACK = 5  # of the task's busiest zone, under the bound
    ZONE_BOUND_RISE = 6
    SMOOTH_ZONE_BOUND_RISE = 7
    CHAIN_SLACK = 8  # of the task's chain of waits, under the bound
    TAIL = 9
    OVERDUE = 10  # of the urgent tasks, if they came next
    ROBOT_BOUND_SLACK = 11
    DURATION = 12
    TIME_LEFT = 13  # from now to the bound
    OWN_URGENCY = 14
    OTHERS_URGENCY = 15
    HAS_DEADLINE = 16
    LOAD = 17
    RIVALS = 18  # moves on the shortlist that it would hold up
    TASKS_AT_SITE = 19
    ZONES = 20
    STARTS_NOW = 21
    RULE_COST = 22  # over that of the rule's choice
    EXTRA_OVERDUE = 23  # over the least on the shortlist


class Zone(IntEnum):
    PRESENT = 0
    SLACK = 1  # under the bound
    WORK = 2
    FREE = 3  # from now
    NEXT_START = 4  # from now


class Robot(IntEnum):
    PRESENT = 0
    FREE = 1  # from now


class Whole(IntEnum):
    PRESENT = 0
    TIME_LEFT = 1
    CHAIN_SLACK = 2
    ZONES_OVER_ROBOTS = 3  # the difference of their bounds
    ROBOTS = 4


class Relation(IntEnum):
    NONE = 0
    SELF = 1
    SAME_TASK = 2
    SAME_ROBOT = 3
    NEAR = 4
    NEAR_ON_THE_SAME_ROBOT = 5
    IN_ZONE = 6
    ON_ROBOT = 7
