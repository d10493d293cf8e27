"""A live fleet as a JSON file. The fields here, and those of the records that they hold, are a stored format."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Self, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from lightning_magnet.core.errors import InputError, require_keys
from lightning_magnet.files.replacing import replacing
from lightning_magnet.files.text import as_object, parse_json, read_text, require_version
from lightning_magnet.scheduling.lanes import Lanes
from lightning_magnet.scheduling.online.deciding import DecisionMaker
from lightning_magnet.scheduling.online.ledger import Course
from lightning_magnet.scheduling.online.policies.methods import PolicyChoice
from lightning_magnet.scheduling.online.state.jobs import OpenTask, Whereabouts
from lightning_magnet.scheduling.online.state.noise import Timings

VERSION = 1
StoredT = TypeVar("StoredT", bound="StoredFile")

# These are the same in the file as in the fleet's state.
_AS_THEY_ARE = (
    *("no_shows", "in_use", "paused", "is_paused", "paused_by_name"),
    *("heard", "site_heard", "leg_timings", "work_timings"),
)


class StoredFile(BaseModel):
    model_config = ConfigDict(extra="forbid", ser_json_inf_nan="strings")

    version: int = VERSION


class StoredFleet(StoredFile):
    format: Literal["lightning-magnet fleet"]
    choice: PolicyChoice
    settings: dict[str, Any]  # arguments of `Fleet`
    closed: tuple[tuple[str, str], ...]
    closed_docks: tuple[str, ...]
    robots: list[Whereabouts]
    jobs: list[OpenTask]
    under_way: list[str]
    no_shows: list[frozenset[str]]
    in_use: set[str]
    paused: dict[str, float]
    is_paused: bool
    paused_by_name: set[str]
    heard: dict[str, dict[str, float]]
    site_heard: dict[str, float]
    leg_timings: Timings
    work_timings: Timings
    course: Course

    @classmethod
    def of(cls, decider: DecisionMaker, choice: PolicyChoice) -> Self:
        state, budget = decider.state, decider.budget
        settings = {"seed": budget.seed, "samples": budget.samples, "time_limit": budget.time_limit}
        return cls.model_construct(
            format="lightning-magnet fleet",
            choice=choice,
            settings=state.site.as_arguments() | settings | {"remember": decider.remember},
            closed=state.site.closed,
            closed_docks=state.site.closed_docks,
            robots=list(state.positions.values()),
            jobs=list(state.jobs.values()),
            under_way=list(state.under_way),
            course=decider.course,
            **{name: getattr(state, name) for name in _AS_THEY_ARE},
        )

    def arguments(self) -> dict[str, Any]:
        """Those of a `Fleet`, but for its robots and its policy."""
        known = {"objective", "distance", "lanes", "nodes", "chargers", "return_home", "share_locations", "time_unit"}
        known |= {"time_origin", "seed", "samples", "time_limit", "remember"}
        require_keys(self.settings, known)
        settings = dict(self.settings)
        nodes = settings.pop("nodes")
        return settings | {"lanes": settings["lanes"] and Lanes(settings["lanes"], nodes)}

    def restore(self, decider: DecisionMaker) -> None:
        """Into a new fleet that was made with the `arguments`."""
        self._require_whole()
        state = decider.state
        state.site = replace(state.site, closed=self.closed, closed_docks=self.closed_docks)
        for position in self.robots:
            state.place(position)
        for job in self.jobs:
            state.add(job)
        state.under_way = {name: state.jobs[name] for name in self.under_way}
        for name in _AS_THEY_ARE:
            setattr(state, name, getattr(self, name))
        decider.course = self.course

    def _require_whole(self) -> None:
        robots, jobs = {at.robot.name for at in self.robots}, {job.task.name: job for job in self.jobs}
        named_robots = {robot for job in self.jobs for robot in (*job.team, job.carrier)}.union(self.paused)
        named_jobs = {name for job in self.jobs for name in (*job.predecessors, job.partner)}
        missing = (named_robots - robots) | (robots - self.heard.keys()) | (named_jobs - jobs.keys())
        missing |= {name for name, job in jobs.items() if job.team}.symmetric_difference(self.under_way)
        for name in sorted(missing - {None}, key=str):
            raise InputError(f"the file is damaged: it names {name!r}, but does not hold all of it.")


def write(path: Path, stored: StoredFile) -> None:
    """It is on the disk when this returns."""
    with replacing(path) as partial, partial.open("wb") as file:
        file.write(stored.model_dump_json().encode())
        file.flush()
        os.fsync(file.fileno())


def read(path: Path, kind: type[StoredT]) -> StoredT:
    fields = as_object(parse_json(read_text(path)))
    expected = get_args(kind.model_fields["format"].annotation)[0]
    if fields.get("format") != expected:
        raise InputError(f"this is not a {expected}.")
    require_version(fields.get("version"), VERSION)
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"the file is damaged at {'.'.join(map(str, first['loc']))}: {first['msg']}.") from None
