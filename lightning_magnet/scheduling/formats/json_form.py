"""A scheduling problem from its JSON fields."""

from dataclasses import fields as fields_of
from typing import Any

from lightning_magnet.core.errors import require_keys
from lightning_magnet.files.text import lower_keys
from lightning_magnet.scheduling.problem import SchedulingProblem

REQUIRED = ("duration",)
OPTIONAL = tuple(field.name for field in fields_of(SchedulingProblem) if field.init and field.name not in REQUIRED)


def from_dict(fields: dict[str, Any]) -> SchedulingProblem:
    require_keys(fields, REQUIRED, OPTIONAL)
    # The keys in `needs` are the names of skills.
    return SchedulingProblem(**{key: value if key == "needs" else lower_keys(value) for key, value in fields.items()})
