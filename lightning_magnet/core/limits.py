"""The stated limits on input. Anything past them is refused before work starts."""

from lightning_magnet.core.errors import InputError

FILE_BYTES = 512 * 2**20
WRITTEN_CELLS = 3_000_000  # of a problem that is written back as a workbook
MAGNITUDE = 1e15

ASSIGNMENT_AGENTS = 1_000_000
ASSIGNMENT_TASKS = 1_000_000
ASSIGNMENT_PAIRS = 25_000_000
ATTEMPTS_PER_AGENT = 1_000_000
ATTEMPTS = 50_000_000
EXPANDED_PAIRS = 4_000_000

SCHEDULING_TASKS = 5_000
SCHEDULING_ROBOTS = 500
SCHEDULING_CHARGERS = 200
SCHEDULING_WAITS = 1_000_000
SCHEDULENET_TASKS = 500

GRID_POINTS = 100_000


def require_at_most(count: float, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"{count:,.0f} {what} are past the limit of {limit:,}.")
