"""Who the robots are, and how long each takes for each task: from a column per robot, or from one for all."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lightning_magnet.core.arrays import BoolArray, FloatArray
from lightning_magnet.core.errors import InputError
from lightning_magnet.files.cells import units
from lightning_magnet.files.cells.headings import robots_among
from lightning_magnet.files.cells.values import DASHES, NO, NOTHING, YES, Cell, as_text, is_number
from lightning_magnet.files.tables.amounts import Amounts
from lightning_magnet.files.tables.columns import Column
from lightning_magnet.files.tables.hints import listed, option, suggestion
from lightning_magnet.files.tables.table import Table
from lightning_magnet.files.text import fold
from lightning_magnet.scheduling.arguments import ANY_TEAM
from lightning_magnet.scheduling.formats import layouts
from lightning_magnet.scheduling.formats.facts import Fact, Facts
from lightning_magnet.scheduling.formats.times.time_unit import TimeUnit, as_times, is_time_heading

_BOTH = r"\s*[+&]\s*|\s+and\s+"
_EITHER = r"\s*[/|]\s*|\s+or\s+"
_ANY = (*DASHES, "any", "either", "n/a")


@dataclass(frozen=True)
class DurationColumn:
    """A column of durations for one robot, or for several that work together."""

    column: Column
    robots: tuple[str, ...]


def is_row_per_robot(table: Table) -> bool:
    """Whether a task may have several rows, each with a robot and its duration."""
    return "robot" in table and "duration" in table


def with_named_robots(table: Table, names: Sequence[str]) -> Table:
    """The table, in which a heading that is known as a robot's name is a robot's, even if it is "X" or "Value"."""
    if "duration" in table:
        return table
    claimed = [
        key for key, column in table.columns.items() if key != "task" and any(map(column.heading.is_called, names))
    ]
    columns = {key: column for key, column in table.columns.items() if key not in claimed}
    return replace(table, columns=columns, others=[*table.others, *(table[key] for key in claimed)])


def _evident_columns(table: Table, fleet: Facts | None) -> dict[Column, tuple[str, ...]]:
    """The other columns that are robots' on the evidence of their headings, with the robots of each."""
    given = [*(fleet.names if fleet is not None else ()), *table.hints.robots]
    names = {column: _name(column, given) for column in (*table.others, *table.empty)}
    evident = set(given)
    if fleet is None:
        evident |= robots_among([names[column] for column in table.others]) | robots_among(list(names.values()))
    alone = evident.intersection(names.values())
    found = {}
    for column, name in names.items():
        members = (name,) if name in alone else tuple(re.split(_BOTH, name))
        if alone.issuperset(members) and (name in given or is_time_heading(column.heading.unit)):
            found[column] = members
    return found


def as_task_table(table: Table) -> Table:
    """A matrix on a sheet called "Durations" has a row per task, whatever its corner says."""
    if table.layout is not layouts.DISTANCES or "duration" not in table.origin.name.lower():
        return table
    return replace(table, layout=layouts.TASKS, columns={"task": table[table.key]})


def evidence_of_durations(table: Table, fleet: Facts | None) -> int:
    return ("duration" in table) + sum(column in table.others for column in _evident_columns(table, fleet))


def robot_columns(table: Table, fleet: Facts | None) -> list[DurationColumn]:
    """The table's other columns, each of which must be a robot's."""
    for column in table.others:
        heading = column.heading
        if heading.text == heading.name and not is_time_heading(heading.unit):  # the unit stands above or below it
            table.origin.refuse(
                f"the column {heading.text!r} is in {heading.unit}, so it holds no durations. "
                f"Give durations there, or add {option('--ignore', [heading.text])}."
            )
    found = _evident_columns(table, fleet)
    strangers = [column for column in table.others if column not in found]
    table.refuse_columns(strangers, _advice(strangers, table, fleet))
    for column in table.empty:
        if column in found:  # it says that its robot can do no task
            table.hints.take_back(table.origin.place(f"column {column.heading.text!r} (empty)"))
    return [DurationColumn(_without_foreign_unit(column), robots) for column, robots in found.items()]


def _without_foreign_unit(column: Column) -> Column:
    """What the name of a robot has in brackets, as "Drone (spare)" does, is no unit."""
    heading = column.heading
    return column if is_time_heading(heading.unit) else replace(column, heading=replace(heading, unit=""))


def _name(column: Column, given: Sequence[str] = ()) -> str:
    """The robot that a heading would name: all of it, less a unit of time."""
    heading = column.heading
    own = heading.name if is_time_heading(heading.unit) else heading.text
    spellings = (fold(own), fold(heading.text))
    return own if own in given else next((name for name in given if fold(name) in spellings), own)


def _advice(strangers: Sequence[Column], table: Table, fleet: Facts | None) -> str:
    def holds_times(column: Column) -> bool:
        cells = [cell for cell in column.values[1:] if as_text(cell).lower() not in ("", *NOTHING)]
        return any(is_number(cell) or as_text(cell)[0].isdigit() for cell in cells)

    names = [_name(column) for column in strangers if holds_times(column) and not _has_other_unit(column)]
    if any(column.heading.key.endswith(("start", "finish", "end")) for column in strangers):
        return "A task's times go under 'Duration', 'Earliest start' and 'Deadline', which is its latest finish."
    if not names or "duration" in table:
        return ""
    timed = [column.heading.text for column in strangers if column.heading.unit in units.TIME]
    which = repr(timed[0]) if len(timed) == 1 else "it" if len(strangers) == 1 else "one"
    rename = "" if len(strangers) < len(table.others) else f"If {which} is the tasks' duration, head it 'Duration'. "
    if "robot" in table:
        return rename.strip()
    if fleet is not None:
        return f"{rename}A robot needs its row in the {fleet.tables[0][0].origin}."
    which = "If it is a robot" if len(strangers) == 1 else "For any that are robots"
    return f"{rename}{which}, add {option('--robots', names)} instead."


def _has_other_unit(column: Column) -> bool:
    return not is_time_heading(column.heading.unit) and units.symbol(column.heading.unit) is not None


def robots_of(table: Table, columns: Sequence[DurationColumn], fleet: Facts | None) -> Facts:
    """The robots: those of their own table, or with a column, or named by `--robots`, or in the rows."""
    hinted = list(table.hints.robots)
    if fleet is not None:
        robots = fleet
    elif columns:
        names = [each.robots[0] for each in columns if len(each.robots) == 1]
        for name in {name for name in names if names.count(name) > 1}:
            table.origin.refuse(f"there are two columns for the robot {name!r}. Keep one.")
        robots = Facts("robot", names)
    elif hinted:
        robots = Facts("robot", hinted)
    elif "robot" in table and table["robot"].filled.all():
        names = [name for text in table["robot"].texts() for name in re.split(f"{_BOTH}|{_EITHER}|\\s*[;,]\\s*", text)]
        spellings = {fold(name): name for name in sorted(set(names), reverse=True)}
        names = [spellings[fold(name)] for name in names if name.lower() not in ("", *_ANY)]
        robots = Facts("robot", list(dict.fromkeys(names)))
    else:
        robots = Facts("robot")
    if not robots.names:
        table.origin.refuse(
            f"{table['duration'].heading.text!r} gives one duration per task, but no robot is named. "
            "Name them, as in --robots Drone,Rover, or list them in a table under the heading 'Robot'."
        )
    for name in hinted:
        if robots.find(name) is None:
            raise InputError(
                f"--robots names {name!r}, which matches no robot's column.{suggestion(name, robots.names)}"
            )
    return robots


def duration_amounts(table: Table, columns: Sequence[DurationColumn]) -> list[Amounts]:
    if "duration" in table:
        return [as_times(Amounts.of(table, table["duration"], "duration"))]
    return [
        as_times(Amounts.of(table, each.column, f"the duration on {' + '.join(each.robots)!r}")) for each in columns
    ]


def read_durations(
    tasks: Facts, robots: Facts, columns: Sequence[DurationColumn], unit: TimeUnit
) -> tuple[FloatArray, FloatArray]:
    """Tasks by robots, with NaN for "cannot", and each task's team size: NaN if unstated, infinite for "any"."""
    table, owners = tasks.tables[0]
    team_size = np.full(len(tasks), np.nan)
    for fact in tasks.among("team_size"):
        team_size = fact.numbers(_team_sizes(fact))
    times = [unit.column(amounts) for amounts in unit.durations]
    if "duration" in table:
        by_row = np.where(_marked(table, columns, robots), times[0][:, None], np.nan)
    else:
        by_row = _from_columns(table, columns, robots, times, team_size)
    for row in np.flatnonzero(np.isnan(by_row).all(axis=1))[:1].tolist():
        if not is_row_per_robot(table) or owners.count(owners[row]) == 1:
            raise InputError(
                f"{table.place(row)}: task {tasks.names[owners[row]]!r} has no duration on any robot. "
                f"Give it one, or add {table.to_ignore(row)}."
            )
    facts = tasks.among("robot", "allowed_robots")
    for fact in (fact for fact in facts if fact.table is table):
        by_row[~_named(fact, robots, team_size)] = np.nan
    duration = _by_task(table, by_row, owners, tasks, robots)
    _doubt_zeros(table, unit.durations, times, np.nansum(duration[owners], axis=1) > 0)
    for fact in (fact for fact in facts if fact.table is not table):
        allowed = np.ones(duration.shape, np.bool_)
        allowed[list(fact.owners)] = False
        np.logical_or.at(allowed, list(fact.owners), _named(fact, robots, team_size))
        duration[~allowed] = np.nan
    for task in np.flatnonzero(np.isnan(duration).all(axis=1))[:1].tolist():
        raise InputError(
            f"{tasks.place_of(task)}: the robot named for task {tasks.names[task]!r} has no duration for it."
        )
    return duration, team_size


def _team_sizes(fact: Fact) -> FloatArray:
    is_any = np.array([as_text(cell).lower() == ANY_TEAM for cell in fact.column.values])
    counted = replace(fact.column, values=["" if said else cell for said, cell in zip(is_any, fact.column.values)])
    return np.where(is_any[fact.column.codes], np.inf, Amounts.of(fact.table, counted, fact.name).counts())


def _doubt_zeros(table: Table, columns: Sequence[Amounts], times: Sequence[FloatArray], takes_time: BoolArray) -> None:
    """A 0 for a task that takes another robot some time may stand for "cannot". `takes_time` is per row."""
    zeros = {each.column.heading.text: (time == 0) & takes_time for each, time in zip(columns, times)}
    if headings := [heading for heading, rows in zeros.items() if rows.any()]:
        message = (
            f"the duration under {headings[0]!r} is 0, which could mean no time at all, or that the robot cannot do "
            "the task. For 'cannot', write '-' or leave the cell empty."
        )
        table.doubt(headings, message, "it takes no time", int(zeros[headings[0]].argmax()))


def _marked(table: Table, columns: Sequence[DurationColumn], robots: Facts) -> BoolArray:
    """Beside one duration column, a robot's own column marks the tasks that it can do."""
    able = np.ones((len(table), len(robots)), np.bool_)
    for each in columns:
        marks = [text.lower() for text in each.column.texts()]
        if len(each.robots) > 1 or not {"", *YES, *NO, *NOTHING}.issuperset(marks):
            names = [table["duration"].heading.text, each.column.heading.text]
            table.origin.refuse(
                f"{listed(names)} both give durations. Keep one, or add {option('--ignore', names[:1])}."
            )
        if "" in marks and not set(marks).isdisjoint(NO) and set(marks).isdisjoint(YES):
            table.doubt_column(
                each.column, "has only 'no' and empty cells. Mark with x what the robot can do.", "it can do nothing"
            )
        able[:, robots.index(each.robots[0])] = [mark in YES for mark in marks]
    return able


def _from_columns(
    table: Table, columns: Sequence[DurationColumn], robots: Facts, times: Sequence[FloatArray], team_size: FloatArray
) -> FloatArray:
    duration = np.full((len(table), len(robots)), np.nan)
    headed = {robots.index(each.robots[0]) for each in columns if len(each.robots) == 1}
    for robot in set(range(len(robots))) - headed:
        name = robots.names[robot]
        raise InputError(
            f"{robots.place_of(robot)}: robot {name!r} has no column of durations. "
            f"Give it one, or add {option('--ignore', [name])}."
        )
    for each, time in sorted(zip(columns, times), key=lambda pair: len(pair[0].robots)):
        rows = np.flatnonzero(~np.isnan(time))
        if len(each.robots) > 1:
            for row in rows[~np.isnan(duration[rows]).all(axis=1)][:1].tolist():
                raise InputError(
                    f"{table.place(row)}: the task has a duration under {each.column.heading.text!r} and another "
                    "elsewhere, but a task has one size of team. Keep one."
                )
            team_size[rows] = len(each.robots)
        for name in each.robots:
            duration[rows, robots.index(name)] = time[rows]
    return duration


def _named(fact: Fact, robots: Facts, team_size: FloatArray) -> BoolArray:
    """Rows by robots: those that each row allows. A row that names a team, as "A + B", sets its task's size."""

    def members(cell: Cell) -> tuple[list[int], str]:
        text = as_text(cell)
        if robots.find(text) is not None:
            return [robots.index(text)], "either"
        names = re.split(f"{_BOTH}|{_EITHER}|\\s*[;,\n]\\s*", text)
        is_team, is_choice = bool(re.search(_BOTH, text)), bool(re.search(_EITHER, text))
        joined = "" if is_team == is_choice else "both" if is_team else "either"
        return [robots.index(name) for name in names if name], "either" if fact.name == "allowed_robots" else joined

    allowed = np.ones((len(fact.table), len(robots)), np.bool_)
    for row, named in enumerate(fact.table.read(fact.column, members, _ANY)):
        if named is None:
            continue
        indices, joined = named
        task = fact.owners[row]
        allowed[row] = np.isin(np.arange(len(robots)), indices)
        if joined == "both" and np.isnan(team_size[task]):
            team_size[task] = len(indices)
        elif joined == "both" and team_size[task] != len(indices):
            raise InputError(
                f"{fact.table.place(row)}: {as_text(fact.column[row])!r} is a team of {len(indices)}, but the task "
                f"needs {_size_in_words(team_size[task])}. Write 'A or B' for a choice of robots."
            )
        elif not joined and len(indices) > 1 and np.isnan(team_size[task]):
            raise InputError(
                f"{fact.table.place(row)}: {as_text(fact.column[row])!r} could be a team or a choice. "
                "Write 'A + B' for both robots, or 'A or B' for either."
            )
    return allowed


def _size_in_words(team_size: float) -> str:
    return "any team" if team_size == np.inf else f"{team_size:g}"


def _by_task(table: Table, by_row: FloatArray, owners: Sequence[int], tasks: Facts, robots: Facts) -> FloatArray:
    duration = np.full((len(tasks), len(robots)), np.nan)
    for row, task in enumerate(owners):
        given = ~np.isnan(by_row[row])
        if not np.isnan(duration[task, given]).all():
            raise InputError(
                f"{table.place(row)}: task {tasks.names[task]!r} is also in row "
                f"{table.row_numbers[owners.index(task)]}, on the same robot. "
                f"Give each task its own name, or add {table.to_ignore(row)}."
            )
        duration[task, given] = by_row[row, given]
    return duration
