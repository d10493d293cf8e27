"""The journal of a served fleet: a heading, and then a line of JSON for each event with its answer."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lightning_magnet.core.errors import InputError, Outage, located, require_keys
from lightning_magnet.files.replacing import replacing
from lightning_magnet.files.text import as_object, parse_json, require_version
from lightning_magnet.scheduling.online.serving.messages import Message

VERSION = 1
_FORMAT = "lightning-magnet journal"


class JournalHeading(NamedTuple):
    token: str  # by which a checkpoint is known to be this journal's
    method: str
    has_own_model: bool
    seed: int


class JournalEntry(NamedTuple):
    offset: int  # of its line
    end: int
    event: Message
    answer: Message


def _object(line: bytes) -> Message:
    return as_object(parse_json(line.decode(errors="replace")))


def read_heading(path: Path) -> JournalHeading:
    with path.open("rb") as file, located(path):
        line = file.readline(10_000)
        if f'"{_FORMAT}"'.encode() not in line:
            raise InputError(f"this is not a {_FORMAT}.")
        fields = _object(line)
        require_version(fields.get("version"), VERSION)
        require_keys(fields, ["format", "version", *JournalHeading._fields])
        return JournalHeading(*(fields[key] for key in JournalHeading._fields))


def entries(path: Path, since: int = 0) -> Iterator[JournalEntry]:
    """From this offset on. A last line that has no end was never answered, and is passed over."""
    with path.open("rb") as file:
        offset = file.seek(max(since, len(file.readline())))
        for line in file:
            if not line.endswith(b"\n"):
                return
            with located(f"{path}, at byte {offset:,}"):
                fields = _object(line)
                require_keys(fields, ["event", "answer"])
                entry = JournalEntry(
                    offset, offset + len(line), as_object(fields["event"]), as_object(fields["answer"])
                )
            yield entry
            offset = entry.end


class JournalWriter:
    """What it appends is on the disk when it returns."""

    def __init__(self, path: Path, end: int) -> None:
        """Anything after `end` is the rest of a line that a kill cut short."""
        self._path = path
        self._file = path.open("r+b")
        self.end = self._file.seek(self._file.truncate(end))

    @staticmethod
    def begin(path: Path, heading: JournalHeading) -> None:
        with replacing(path) as partial, partial.open("wb") as file:
            file.write(_line({"format": _FORMAT, "version": VERSION, **heading._asdict()}))
            file.flush()
            os.fsync(file.fileno())

    def append(self, event: Message, answer: Message) -> JournalEntry:
        offset = self.end
        try:
            self.end += self._file.write(_line({"event": event, "answer": answer}))
            self._file.flush()
            os.fsync(self._file.fileno())
        except OSError as error:
            raise Outage(error.errno, f"cannot be written ({error.strerror})", str(self._path)) from None
        return JournalEntry(offset, self.end, event, answer)

    def close(self) -> None:
        self._file.close()


def _line(fields: Message) -> bytes:
    return json.dumps(fields, separators=(",", ":")).encode() + b"\n"
