"""ScheduleNet as published: its network and its rollout."""

from lightning_magnet.scheduling.learning.schedulenet.network import ScheduleNet

# Stored models and users' own scorers name these by this path.
__all__ = ["ScheduleNet"]
