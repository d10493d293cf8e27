"""A scheduling problem from its tables: of tasks, and perhaps of robots, precedence, places and distances."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lightning_magnet.core import limits
from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.errors import InputError
from lightning_magnet.files.cells.values import as_text, as_truth
from lightning_magnet.files.tables.amounts import Amounts
from lightning_magnet.files.tables.collecting import TableFormat, refuse_sheet
from lightning_magnet.files.tables.feature_columns import features_from
from lightning_magnet.files.tables.layout import Layout
from lightning_magnet.files.tables.table import Table
from lightning_magnet.files.tables.totals import doubt_unnamed_totals, without_totals
from lightning_magnet.scheduling.arguments import ANY_TEAM, Weights
from lightning_magnet.scheduling.clock import SECONDS
from lightning_magnet.scheduling.fields import FIELD_NAMED, FIELDS, DetailField, arguments_of
from lightning_magnet.scheduling.formats import layouts
from lightning_magnet.scheduling.formats.facts import Fact, Facts, doubt_marks
from lightning_magnet.scheduling.formats.places.distances import holds_distances
from lightning_magnet.scheduling.formats.places.site import read_site
from lightning_magnet.scheduling.formats.tables import durations, operations, transport, waits
from lightning_magnet.scheduling.formats.tables.batteries import read_batteries
from lightning_magnet.scheduling.formats.tables.loads import read_loads
from lightning_magnet.scheduling.formats.tables.robot_rows import doubt_figures, doubt_strays
from lightning_magnet.scheduling.formats.tables.settings import read_settings
from lightning_magnet.scheduling.formats.tables.skills import read_skills
from lightning_magnet.scheduling.formats.times.time_entries import KINDS, WINDOWS
from lightning_magnet.scheduling.formats.times.time_unit import TimeUnit, as_times, unit_in_remarks
from lightning_magnet.scheduling.formats.times.timeline import read_timeline
from lightning_magnet.scheduling.problem import SchedulingProblem

_BINDING_SHEET = re.compile(r"((task|robot)s?\W*)?(assign|allow|eligib|capab|fix|pin)[a-z]*(\W*robots)?")


def from_tables(tables: Sequence[Table]) -> SchedulingProblem:
    hints = tables[0].hints
    tables = [durations.as_task_table(table) for table in tables]
    distances = [table for table in tables if holds_distances(table)]

    def of(layout: Layout) -> list[Table]:
        return [table for table in tables if table.layout is layout and table not in distances and len(table)]

    settings = read_settings(of(layouts.SETTINGS))
    for table in tables:
        doubt_marks(table)
    fleet = _listed(of(layouts.ROBOTS), "robot")
    if fleet is not None:
        doubt_strays(fleet.tables[0][0], of(layouts.TASKS))
    tasks, columns = _read_tasks(of(layouts.TASKS), fleet, any(table.layout is layouts.TASKS for table in tables))
    main = tasks.tables[0][0]
    robots = durations.robots_of(main, columns, fleet)
    limits.require_at_most(len(robots), limits.SCHEDULING_ROBOTS, "robots")
    for fact in tasks.among("job", *(["robot"] if fleet is None else [])):
        fact.doubt_look_alikes()
    unit = _time_unit(tasks, robots, durations.duration_amounts(main, columns), settings)
    duration, team_size = durations.read_durations(tasks, robots, columns, unit)
    skills, needs = read_skills(tasks, robots)
    ends = transport.Ends(tasks)
    duration = ends.durations(duration, unit)
    timeline = read_timeline(ends.tasks, robots, unit, hints.shift_start or _text(settings, "start"), duration)
    plain = _plain_columns(ends.tasks, robots, {**timeline.times, "value": ends.values(_values(tasks))})
    links = ends.waits(waits.WaitReader(tasks, unit).read(of(layouts.PRECEDENCE)))
    places, chargers = _listed(of(layouts.PLACES), "place"), _listed(of(layouts.CHARGERS), "charger")
    site = read_site(ends.tasks, robots, places, chargers, distances, settings, unit)
    batteries = read_batteries(robots, unit, site["length_unit"], can_charge=chargers is not None)
    if batteries and places is not None:
        _doubt_chargers_among(places)
    fields: dict[str, Any] = {
        **plain,
        "waits": links,
        "skills": skills,
        "needs": needs and [needs[task] for task in ends.source],
        "team_size": _team_sizes(team_size[ends.source]),
        "return_home": _returns_home(robots, settings),
        "objective": _weights(settings, bool(plain["soft_deadlines"])),
        "time_unit": unit.symbol if unit.symbol in SECONDS else None,
        "time_origin": timeline.clock and timeline.clock.origin,
        "batteries": batteries,
        "share_locations": _shares_locations(settings, bool(ends.has_to.any()) and not np.any(site["safety_radius"])),
        **read_loads(tasks, ends, robots, of(layouts.SHIPMENTS)),
        **site,
    }
    fields |= _features(tables, tasks, robots, ends.source)
    stated: dict[str, Any] = {key: value for key, value in fields.items() if isinstance(value, np.ndarray) or value}
    return SchedulingProblem(np.nan_to_num(duration, nan=np.inf), tasks=ends.tasks.names, robots=robots.names, **stated)


def _features(tables: Sequence[Table], tasks: Facts, robots: Facts, source: IntArray) -> dict[str, Any]:
    """Both ends of a transport job have those of its row."""
    read = {table.origin for facts in (tasks, robots) for table, _ in facts.tables}
    for table in tables:
        for column in table.features if table.origin not in read and len(table) else ():
            table.origin.refuse(f"the feature {column.heading.text!r} must stand in a table of tasks or of robots.")
    found: dict[str, Any] = {}
    for what, facts in (("task", tasks), ("robot", robots)):
        own = [(table, owners) for table, owners in facts.tables if table.key == what]
        columns = [(table, column, owners) for table, owners in own for column in table.features]
        found |= features_from(columns, what, len(facts))
    if "task_features" in found:
        found["task_features"] = found["task_features"][source]
    return found


def _time_unit(tasks: Facts, robots: Facts, amounts: Sequence[Amounts], settings: Mapping[str, Fact]) -> TimeUnit:
    hints = amounts[0].table.hints
    lengths = [*amounts, *(as_times(fact.amounts) for fact in tasks.among(*transport.HANDLING))]
    times = [
        fact.column
        for facts in (tasks, robots)
        for fact in facts.among(*KINDS, *WINDOWS, *transport.END_WINDOWS, "delay")
    ]
    given = hints.time_unit or _text(settings, "time_unit") or unit_in_remarks(hints.remarks, lengths, times)
    only_travel = tasks.among(*transport.TO) and not any(each.units for each in lengths)
    if given is None and only_travel and any(any(fact.amounts.units) for fact in robots.among("speed")):
        return TimeUnit("min", None, amounts)  # any would do, since every time must then state its own
    return replace(TimeUnit.of(lengths, given), durations=amounts)


def _doubt_chargers_among(places: Facts) -> None:
    for table, _ in places.tables:
        if any(name in table.origin.name.lower() for name in layouts.CHARGERS.sheet_names):
            table.doubt_sheet("may list chargers, whose names go under the heading 'Charger'", "it lists only places")


def _shares_locations(settings: Mapping[str, Fact], default: bool) -> bool:
    answer = settings["share_locations"].read(as_truth)[0] if "share_locations" in settings else None
    return default if answer is None else answer


def _listed(tables: Sequence[Table], key: str) -> Facts | None:
    """The robots, places or chargers, from the fullest of their tables and any others about the same ones."""
    if not tables:
        return None
    first, *others = sorted(tables, key=lambda table: (not _is_named_so(table), -len(table.columns), -len(table)))
    if not first.columns.keys() - {key} and first[key].heading.key in ("name", "id") and not _is_named_so(first):
        first.doubt_sheet("is not understood", f"it lists the {key}s")
    first.refuse_columns(first.others)
    figures = [column for name, column in first.columns.items() if name not in first.layout.text]
    facts = Facts.listed_in(without_totals(first, key, figures, key) if key != "place" else first, key)
    for table in others:
        _join(facts, table)
    return facts


def _is_named_so(table: Table) -> bool:
    return any(name in table.origin.name.lower() for name in table.layout.sheet_names)


def _join(facts: Facts, table: Table) -> None:
    if all(facts.find(name) is None for name in table[facts.what].texts()):
        refuse_sheet(table.origin, f"names none of the {facts.what}s of the {facts.tables[0][0].origin}")
    if table.others:
        refuse_sheet(table.origin, f"has the column {table.others[0].heading.text!r}, which is not understood")
    if len(table.columns) == 1 and len(table) < len(facts):
        refuse_sheet(table.origin, f"lists some {facts.what}s, and does not say what for")
    facts.add(table, facts.what, repeatable=waits.COLUMNS)


def _read_tasks(
    tables: Sequence[Table], fleet: Facts | None, headed: bool
) -> tuple[Facts, list[durations.DurationColumn]]:
    """The tasks, in the order of the table that has their durations, and that table's column for each robot."""
    if not tables:
        raise InputError("there are no rows under the header." if headed else "no table has the column 'task'.")
    named = [*tables[0].hints.robots]
    tables = [durations.with_named_robots(table, named) for table in tables]
    main, *others = sorted(
        tables, key=lambda table: (-durations.evidence_of_durations(table, fleet), not transport.has_ends(table))
    )
    for table in others:
        if "duration" in table or durations.evidence_of_durations(table, fleet):
            refuse_sheet(table.origin, f"gives durations, as the {main.origin} does, but all tasks go in one table")
    columns = durations.robot_columns(main, fleet)
    if transport.has_ends(main):
        main = transport.with_durations(main, has_robots=bool(columns))
        columns = durations.robot_columns(main, fleet)
    if not columns and "duration" not in main:
        main.origin.refuse("there is no duration column. Add one called 'duration', or one per robot.")
    figures = [main[name] for name in ("load", *transport.HANDLING) if name in main]
    kept = without_totals(
        main, "task", [*([main["duration"]] if "duration" in main else main.others), *figures], "task"
    )
    if "duration" not in kept:
        doubt_figures(kept)
    if durations.is_row_per_robot(kept):
        kept = operations.with_jobs_in_names(operations.with_steps(kept))
        operations.doubt_repeats(kept)
    elif "job" in kept and "step" in kept:
        kept = operations.with_jobs_in_names(kept)
    placeless = kept.select(~transport.states_an_end(kept))  # a total goes from nowhere to nowhere
    if len(placeless):
        summed = [placeless["duration"]] if "duration" in placeless else placeless.others
        doubt_unnamed_totals(placeless, "task", summed, "task")
    tasks = Facts.listed_in(kept, "task", may_repeat=durations.is_row_per_robot(kept))
    limits.require_at_most(len(tasks), limits.SCHEDULING_TASKS, "tasks")
    for table in others:
        _doubt_old_plan(table)
        _join(tasks, table)
    return tasks, columns if kept is main else durations.robot_columns(kept, fleet)


def _doubt_old_plan(table: Table) -> None:
    """A further sheet of tasks and robots may record who did them, as well as say who must."""
    if "robot" not in table or operations.is_assigned(table):
        return
    if not _BINDING_SHEET.fullmatch(table.origin.title.lower()):
        reason = "pairs tasks with robots under a heading other than 'Assigned robot', and may be an earlier plan"
        table.doubt_sheet(reason, "it binds this one")


def _text(settings: Mapping[str, Fact], name: str) -> str | None:
    return as_text(settings[name].column[0]) if name in settings else None


def _plain_columns(tasks: Facts, robots: Facts, read: Mapping[str, FloatArray]) -> dict[str, Any]:
    """The arguments that come from the columns of moments and of numbers. An empty cell is the field's default."""
    numbers = dict(read)
    for field in FIELDS:
        facts = tasks if field.owner == "task" else robots
        if field.unit == "number" and field.name not in numbers and field.name in facts:
            numbers[field.name] = facts[field.name].numbers(facts[field.name].amounts.plain())
    columns = {
        name: [FIELD_NAMED[name].default if np.isnan(cell) else cell for cell in cells.tolist()]
        for name, cells in numbers.items()
    }
    found = arguments_of(columns)
    for field in FIELDS:
        if isinstance(field, DetailField) and field.name in columns and not found[field.key]:
            facts = tasks if field.owner == "task" else robots
            facts[field.name].refuse(f"is about {field.key.replace('_', ' ')}, but there are none. Add them.")
    return found


def _team_sizes(stated: FloatArray) -> list[int | str | None] | None:
    if np.isnan(stated).all():
        return None
    return [None if np.isnan(size) else ANY_TEAM if size == np.inf else int(size) for size in stated]


def _values(tasks: Facts) -> FloatArray:
    """What each task that may be dropped is worth. One that is marked optional and has no value is worth 1."""
    values = np.full(len(tasks), np.nan)
    for fact in tasks.among("value"):
        values = fact.numbers(fact.amounts.plain())
    if any("optional" in table for table, _ in tasks.tables):
        answers = tasks["optional"].read(as_truth) if "optional" in tasks else [None] * len(tasks)
        values = np.where(list(map(bool, answers)), np.nan_to_num(values, nan=1), np.nan)
    return values


def _returns_home(robots: Facts, settings: Mapping[str, Fact]) -> bool:
    facts = [*robots.among("return_home"), *([settings["return_home"]] if "return_home" in settings else [])]
    answers = {answer for fact in facts for answer in fact.read(as_truth)} - {None}
    if len(answers) > 1:
        facts[0].refuse("is yes for some and no for others, but either all robots return or none need to.")
    return True in answers


def _weights(settings: Mapping[str, Fact], has_soft_deadlines: bool) -> dict[str, float] | None:
    """A weight that is not set is 1 for the makespan, and for lateness if a soft deadline would otherwise be idle."""
    weights = {"makespan": 1.0} | ({"lateness": 1.0} if has_soft_deadlines else {})
    for term in Weights._fields:
        if f"{term}_weight" in settings:
            weights[term] = float(np.nan_to_num(settings[f"{term}_weight"].amounts.plain()[0]))
    for term in layouts.NOT_IN_TABLES:
        if weights.get(term):
            raise InputError(f"the settings give {term} a weight, but a table cannot hold them. Use JSON or Python.")
    return None if weights == {"makespan": 1.0} else weights


FORMAT = TableFormat(layouts.LAYOUTS, from_tables, marks=layouts.MARKS, fallback=True)
