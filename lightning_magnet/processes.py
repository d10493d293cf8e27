"""How many processes and threads there is room for, and keeping them from outliving their parent."""

import os
import threading
import time
from collections.abc import Callable


def machine_cores() -> int:
    """The cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def available_cores() -> int:
    """Those cores, or this process's share of them where OMP_NUM_THREADS states one."""
    share = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(machine_cores(), int(share))) if share.isdecimal() else machine_cores()


def follow_parent(parent: int, end: Callable[[], object] = lambda: os._exit(1)) -> None:
    """Call `end` once the process `parent` is gone, even if it was killed with no chance to clean up."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        end()

    threading.Thread(target=watch, daemon=True).start()
