"""Keeping child processes from outliving their parent."""

import os
import threading
import time
from collections.abc import Callable


def follow_parent(parent: int, end: Callable[[], object] = lambda: os._exit(1)) -> None:
    """Call `end` once the process `parent` is gone, even if it was killed with no chance to clean up."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        end()

    threading.Thread(target=watch, daemon=True).start()
