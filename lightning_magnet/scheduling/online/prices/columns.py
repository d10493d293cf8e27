"""What the price network sees and what it prices, by name. Trained weights depend on these numbers.

Times are in steps from now, and values in usual values. Features are scaled to lie mostly between -1 and 1.
"""

from enum import IntEnum, auto


class Pair(IntEnum):
    """The features of a robot and a task that it can reach in time."""

    # The whole fleet
    BIAS = 0
    LOAD = auto()
    QUIET = auto()  # how far the time since the last arrival says that no more will come
    SMALL_SAMPLE = auto()
    FLEET_SIZE = auto()
    PENDING = auto()  # tasks per robot
    IDLE_ROBOTS = auto()
    MEAN_FREE = auto()

    # The robot
    PACE = auto()
    VERSATILITY = auto()  # the share of recent tasks that it can do
    WANTED = auto()
    FREE = auto()
    CLOSENESS_HERE = auto()
    BACKLOG = auto()  # its share of the pending tasks
    COVER = auto()  # how soon other robots could serve its share of the demand

    # The task
    VALUE = auto()
    LOG_VALUE = auto()
    TAKERS = auto()  # robots that can reach it in time
    HOLDERS = auto()  # robots that have its skills
    SCARCITY = auto()  # how much those are wanted
    SOONEST = auto()  # start on any robot
    SECOND_SOONEST = auto()
    NEIGHBOURS = auto()  # pending tasks around it
    ROBOTS_AROUND = auto()

    # Both
    DURATION = auto()
    VALUE_RATE = auto()
    LAST_START = auto()
    SLACK = auto()
    TIGHTNESS = auto()
    LEG = auto()
    SHORT_LEG = auto()
    IS_SOONEST = auto()
    LEAD = auto()  # over the soonest other robot
    CLOSENESS = auto()
    SLOW_CLOSENESS = auto()
    REMOTENESS = auto()
    OUTWARD = auto()  # how much longer the way to the demand is from the task than from where the robot stands


class Usage(IntEnum):
    """What a stop on a route uses. Each has a price, which is positive where it earns."""

    DONE = 0
    LAG = auto()  # from when the task is ready to its start
    TRAVEL = auto()
    BUSY = auto()  # travel and work
    LATE_BUSY = auto()  # those two, times the lag
    AT_ONCE = auto()  # whether the robot sets out now
    TIGHTNESS = auto()  # 1 with no slack left, and less with more
    CLOSENESS_GAINED = auto()  # to the demand, which counts less the later the robot sets out


class CriticFeature(IntEnum):
    """How a day stands, for the critic. A robot is booked until the end of its planned route."""

    ESTIMATE = 0  # of the value that will have been dropped
    DROPPED = auto()  # or out of reach
    LEFT_OUT = auto()  # of the plan
    LEFT_OUT_SLACK = auto()
    PLANNED = auto()
    PLANNED_LAG = auto()
    PLANNED_TIGHTNESS = auto()
    TAKEN = auto()  # the robots' time that moves under way take
    TAKEN_BY_TIME_VALUE = auto()
    BOOKED = auto()
    BOOKED_BY_TIME_VALUE = auto()
    BOOKED_SQUARED = auto()
    BOOKED_SQUARED_BY_TIME_VALUE = auto()
    CLOSENESS = auto()  # of the robots to the demand
