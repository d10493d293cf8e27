"""`python -m lightning_magnet.tuning.workers SOCKET`, by which the runner starts a worker."""

import os
import sys
from multiprocessing.connection import Connection

from lightning_magnet.core.processes import follow_parent, importing

follow_parent(os.getppid())
with importing():
    from lightning_magnet.tuning.workers.worker import serve

serve(Connection(int(sys.argv[1])))
