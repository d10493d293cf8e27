"""schedulenet-plus: its network, what it observes, and its rollout."""

from lightning_magnet.scheduling.learning.plus.network import FrontierGraph, ScheduleNetPlus

# Stored models and users' own scorers name these by this path.
__all__ = ["FrontierGraph", "ScheduleNetPlus"]
