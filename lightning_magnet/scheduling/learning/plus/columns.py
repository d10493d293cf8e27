"""The features and relations of schedulenet-plus's graph, by name. Trained weights depend on these numbers.

Times are in the problem's units, and squashed. "Now" is the earliest start on the shortlist, and "the bound" is the
largest lower bound on the makespan.
"""

from enum import IntEnum, auto


class MoveColumn(IntEnum):
    START = 0  # from now
    SLOWNESS = 1  # over the task's shortest duration
    ROBOT_IDLE = 2
    TASK_KEPT_WAITING = 3
    ROBOT_FREE = 4  # from now
    CLIQUE_SLACK = 5  # of the task's busiest clique, under the bound
    CLIQUE_BOUND_RISE = 6
    SMOOTH_CLIQUE_BOUND_RISE = 7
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
    CLIQUES = 20
    STARTS_NOW = 21
    RULE_COST = 22  # over that of the rule's choice
    EXTRA_OVERDUE = 23  # over the least on the shortlist


class ForecastColumn(IntEnum):
    """A move against the forecast of the work that is left. "The end" is when that forecast has all work done.

    A move's robot is the last of its team to arrive. Its rivals are the tasks that could use that robot before
    it finishes. A task's congested tail adds to its tail the waiting that is likely at busy robots.
    """

    # The robot's load
    ROBOT_SLACK = 0  # before the end
    ROBOT_BUSY = auto()  # its share of the time to the end
    ROBOT_PRICE = auto()  # how far the forecast steers work away from it
    SHARE = auto()  # of this task, that the forecast gave it
    EXTRA_LOAD = auto()  # the duration, over the forecast one
    ROBOT_OVERRUN = auto()  # of the end, after this move
    OTHER_ROBOT = auto()  # how much later the best robot outside the team would finish
    CHOICES = auto()  # robots that can do the task

    # The chain of waits
    CHAIN_SHARE = auto()  # of the time to the end
    CHAIN_SLACK = auto()
    CONGESTED_SLACK = auto()
    CONGESTED_LEAD = auto()  # over the mean of the open tasks
    FOLLOWERS = auto()
    NEXT_WAIT = auto()  # of the next task of the chain, for its robots
    NEXT_BACKLOG = auto()  # of those robots
    NEXT_BUSY = auto()
    NEXT_LENGTH = auto()
    SECOND_BACKLOG = auto()  # the same, a task further on
    FEEDS = auto()  # how soon the chain reaches a busy robot that is running out of work

    # Rivals
    RIVALS = auto()
    RIVALS_DELAY = auto()
    RIVALS_SLACK = auto()  # the least that is left to one
    RIVALS_TAIL = auto()  # the longest congested tail, over its own
    RIVALS_LENGTH = auto()  # the shortest, over its own
    RIVALS_FEED = auto()  # the most, over its own
    COMING_TAIL = auto()  # the longest congested tail among those that are not open yet, over its own
    NEXT_ARRIVAL = auto()  # of a task that is not open yet, from its start
    LONGER_TAILED_WORK = auto()  # on the robot
    BACKLOG = auto()

    # The team and its way
    LEG = auto()
    TEAM_WAIT = auto()
    TEAM_SIZE = auto()
    TEAM_OVER_USUAL = auto()  # among the tasks that are left
    FLEET_TIME_LOST = auto()
    ORIGINS = auto()  # places that the team comes from
    LEFT_BEHIND = auto()  # robots at those places that are not in it
    FRESH = auto()  # the share of it that has not left home
    PACE = auto()
    OTHER_LEG = auto()  # the shortest of a robot outside the team, over the team's
    COMPANY = auto()  # how near in time and place another robot comes free as it finishes
    DETOUR = auto()
    HOME_LEG = auto()
    HOME_SLACK = auto()
    REMOTENESS = auto()  # the way home, over the mean of the tasks that are left

    # The tasks around
    NEAREST = auto()
    SECOND_NEAREST = auto()
    OUTWARD = auto()  # how much further it takes the robot from the tasks that are left
    STRANDED = auto()  # how much nearer another task is to where the robot stands
    FOLLOW_UP_GAP = auto()  # the least time from its finish to the start of another task
    FOLLOW_UP_LEG = auto()  # the way to that one
    LIKE_FOLLOW_UP = auto()  # the way to the nearest task for much the same team

    # Limits and values
    SLACK = auto()
    SHIFT_SLACK = auto()
    SOFT_URGENCY = auto()
    LATENESS = auto()
    OTHERS_SOFT_URGENCY = auto()
    OPTIONAL = auto()
    VALUE = auto()
    VALUE_RATE = auto()
    TAKERS = auto()  # robots that could still do it in time
    FORGONE = auto()  # value that the robot could reach now, and not afterwards
    FOLLOW_UP_VALUE = auto()  # the best rate of value afterwards

    # Where tasks keep arriving
    WAITS = auto()  # this is no move, but the choice to make none until the next event
    DEMAND_THERE = auto()  # how close the task is to recent ones that the robot could do
    DEMAND_GAIN = auto()  # over where the robot stands
    ROBOT_WANTED = auto()

    # The whole state. These come last.
    MOVING = auto()
    TRAVEL_SHARE = auto()
    FLEXIBILITY = auto()
    MEAN_BUSY = auto()
    CHAINS_OVER_ROBOTS = auto()
    OPEN_TASKS = auto()  # per robot
    TASKS_LEFT = auto()  # per robot
    SPARE_SHIFT = auto()  # per robot
    SPARE_FOR_OPTIONAL = auto()  # per robot, if only the required tasks were done
    OPTIONAL_SHARE = auto()
    LOAD = auto()  # where tasks keep arriving, as are the next two
    IDLE_ROBOTS = auto()
    NEXT_FREE = auto()


class ProgressColumn(IntEnum):
    """How a schedule stands, for the critic. Only their differences between samples of one problem are used."""

    ESTIMATE = 0  # of the final cost
    BOUND = auto()  # the smooth maximum of the lower bounds
    CLIQUES = auto()
    NOW = auto()
    MAKESPAN = auto()
    LAST_ROBOT = auto()
    LATE_ROBOTS = auto()  # a softer maximum
    MEAN_ROBOT = auto()
    LAST_CHAIN = auto()
    LATE_CHAINS = auto()
    MEAN_CHAIN = auto()
    BACKLOG = auto()
    TRAVEL = auto()
    WAY_HOME = auto()
    FAR_TASKS = auto()
    SCATTER = auto()  # the ways between the tasks that are left
    LATENESS = auto()  # so far, and what is already certain
    OVERDUE = auto()
    DROPPED = auto()
    URGENCY = auto()
    SHIFT_RISK = auto()
    OPTIONAL_LEFT = auto()
    SOFT_URGENCY = auto()
    ARRIVED = auto()  # tasks, where they keep arriving


class CliqueColumn(IntEnum):
    PRESENT = 0
    SLACK = 1  # under the bound
    WORK = 2
    FREE = 3  # from now
    NEXT_START = 4  # from now


class RobotColumn(IntEnum):
    PRESENT = 0
    FREE = 1  # from now


class Whole(IntEnum):
    PRESENT = 0
    TIME_LEFT = 1
    CHAIN_SLACK = 2
    CLIQUES_OVER_ROBOTS = 3  # the difference of their bounds
    ROBOTS = 4


class Relation(IntEnum):
    NONE = 0
    SELF = 1
    SAME_TASK = 2
    SAME_ROBOT = 3
    NEAR = 4
    NEAR_ON_THE_SAME_ROBOT = 5
    IN_CLIQUE = 6
    ON_ROBOT = 7
