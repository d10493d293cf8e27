"""A dataset on disk: a journal of labels while it is built, and one Parquet file once it is whole."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import pyarrow as pa
import pyarrow.parquet as pq

from lightning_magnet.core.errors import InputError, located
from lightning_magnet.core.problem import Problem, Verdict
from lightning_magnet.core.solver import Outcome
from lightning_magnet.datasets.example import GIVEN, Example
from lightning_magnet.files.replacing import replacing
from lightning_magnet.files.text import digest, require_version
from lightning_magnet.planning.family import Family
from lightning_magnet.planning.reading import problem_from_dict
from lightning_magnet.planning.result import Result, Status

VERSION = 1
FILE_NAME = "dataset.parquet"
HELD_OUT = "held_out"  # the key of the split, in a dataset whose training problems have no labels
IN_ORDER = "in_order"  # a key of such a dataset if its split was not at random
BREACHES = "allow_breaches"  # a key of one whose given plans may break rules
_JOURNAL = "labels.jsonl"
_ROWS_PER_GROUP = 512
_SCHEMA = pa.schema(
    {
        "index": pa.int64(),
        "kind": pa.string(),
        "problem": pa.large_string(),
        "plan": pa.large_string(),
        "solver": pa.string(),
        "status": pa.string(),
        "objective": pa.float64(),
        "bound": pa.float64(),
        "seconds": pa.float64(),
    }
)

Record = dict[str, Any]


def record_of(index: int, kind: str, result: Result) -> Record:
    return {
        "index": index,
        "kind": kind,
        "problem": json.dumps(result.problem.to_dict()),
        "plan": None if result.plan is None else json.dumps(result.all_rows()),
        "solver": result.solver,
        "status": result.status.value,
        "objective": result.objective,
        "bound": result.bound,
        "seconds": result.seconds,
    }


def given_record(index: int, family: Family, problem: Problem, plan: object, verdict: Verdict) -> Record:
    """Nothing proves a given plan optimal, whatever its file calls it. One that breaks rules is no result."""
    if verdict.feasible:
        return record_of(index, "own", Result.checked(family, problem, Outcome(plan), GIVEN))
    rows = family.formats.plan_to_rows(problem, plan)
    record = record_of(index, "own", Result.checked(family, problem, Outcome(), GIVEN))
    return record | {"plan": json.dumps(rows), "objective": float(verdict.objective)}


class Journal:
    """Finished labels, a line each. A kill can cut off only the line that was being written."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._offsets: dict[int, int] = {}
        file.seek(0)
        end = 0
        while (line := file.readline()).endswith("\n"):
            self._offsets[json.loads(line)["index"]], end = end, end + len(line)
        file.truncate(end)

    @classmethod
    @contextmanager
    def open(cls, folder: Path) -> Iterator["Journal"]:
        """The journal, which is deleted when the block ends without an error."""
        with (folder / _JOURNAL).open("a+", encoding="ascii", newline="\n") as file:
            yield cls(file)
        (folder / _JOURNAL).unlink()

    def __contains__(self, index: int) -> bool:
        return index in self._offsets

    def add(self, record: Record) -> None:
        self._offsets[record["index"]] = self._file.seek(0, 2)
        self._file.write(json.dumps(record) + "\n")
        self._file.flush()

    def records(self) -> Iterator[Record]:
        for _, offset in sorted(self._offsets.items()):
            self._file.seek(offset)
            yield json.loads(self._file.readline())


def write(path: Path, identity: dict[str, Any], records: Iterable[Record]) -> None:
    schema, records = _SCHEMA.with_metadata({"lightning_magnet": json.dumps(identity)}), iter(records)
    with replacing(path) as partial, pq.ParquetWriter(partial, schema, compression="zstd") as writer:
        while group := list(islice(records, _ROWS_PER_GROUP)):
            writer.write_table(pa.Table.from_pylist(group, schema))


def identity_in(path: Path) -> dict[str, Any]:
    """What a stored dataset says that it is."""
    with located(path):
        if not path.is_file():
            raise InputError("there is no such file.")
        try:
            identity = json.loads((pq.read_schema(path).metadata or {})[b"lightning_magnet"])
        except (OSError, pa.ArrowException, KeyError):
            raise InputError("this is not a whole dataset as `magnet label` writes them.") from None
        require_version(identity.get("version"), VERSION)
    return identity


def load(path: Path, family: Family) -> list[Example]:
    """Read a stored dataset, and check every plan in it again. The file never decides what code is run."""
    identity = identity_in(path)
    stored_family = identity.get("family")
    if stored_family != family.name:
        raise InputError(f"{path} holds {stored_family} problems, not {family.name} problems.")
    with located(path):
        batches = pq.ParquetFile(path).iter_batches(_ROWS_PER_GROUP)
        return [_example(family, record, BREACHES in identity) for batch in batches for record in batch.to_pylist()]


def _example(family: Family, record: Record, allows_breaches: bool) -> Example:
    plan = None
    breaches: tuple[str, ...] = ()
    with located(f"problem {record['index']}"):
        problem = problem_from_dict(json.loads(record["problem"]), family)
        if record["plan"] is not None:
            plan = family.formats.read_plan(problem, json.loads(record["plan"]))
            breaches = family.rules.check(problem, plan).violations
            if breaches and not (allows_breaches and record["solver"] == GIVEN):
                raise InputError(f"its plan is infeasible: {breaches[0]}.")
    parsed: Record = {"problem": problem, "plan": plan, "status": Status(record["status"])}
    return Example(**record | parsed, stored_digest=digest(record["problem"]), breaches=breaches)


def content_digest(examples: Iterable[Example]) -> str:
    """A digest of the problems and of what their labels are worth."""
    return digest([[example.digest, example.objective] for example in examples])
