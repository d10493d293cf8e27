"""schedulenet-plus: its network, its episodes and what it observes."""

import importlib


def __getattr__(name: str) -> object:
    """Stored models and users' own scorers name these by this path. The kernels here must load without torch."""
    if name in ("FrontierGraph", "ScheduleNetPlus"):
        return getattr(importlib.import_module(f"{__name__}.network"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
