"""Serving a live fleet over two streams. It opens no port."""

import json
import logging
import math
import sys
from collections.abc import Iterator
from contextlib import ExitStack, redirect_stdout
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO
from uuid import uuid4

from filelock import FileLock, Timeout

from lightning_magnet.core import clock
from lightning_magnet.core.arrays import as_count
from lightning_magnet.core.errors import InputError, Outage
from lightning_magnet.core.plugins import is_import_path
from lightning_magnet.files.text import as_object, parse_json
from lightning_magnet.scheduling.online.policies.methods import policy_named
from lightning_magnet.scheduling.online.serving import journal as journals
from lightning_magnet.scheduling.online.serving import messages
from lightning_magnet.scheduling.online.serving.journal import JournalEntry, JournalHeading, JournalWriter
from lightning_magnet.scheduling.online.serving.messages import CREATE, STATUS, WHY, Message
from lightning_magnet.scheduling.online.serving.session import Session

if TYPE_CHECKING:
    from lightning_magnet.planning.networks import ModelSource

_LOG = logging.getLogger("lightning_magnet.serve")
_LONGEST_LINE = 256 * 2**20  # a matrix over 3,000 nodes fits
_LONGEST_ID = 200
# A checkpoint is written once the events since the last have taken this long, and this many times as long as it did.
_WORK_TO_REDO, _WORK_PER_CHECKPOINT = 0.25, 20.0


def serve(
    journal: str | PathLike[str],
    source: BinaryIO | None = None,
    sink: BinaryIO | None = None,
    *,
    method: str | None = None,
    seed: int | None = None,
    model: "ModelSource | None" = None,
    device: str | None = None,
) -> None:
    """Answer each line of JSON from `source` with one on `sink`, until the source ends. This is `magnet serve`.

    Args:
        journal: The file that has each event before it is answered. If it exists, the fleet goes on from its end.
        source: By default standard input.
        sink: By default standard output. Anything else that would be printed there goes to standard error.
        method: As for `Fleet`, like `seed`, `model` and `device`. By default it is the journal's, or "auto".

    Raises:
        InputError: If the journal is damaged, is in use, or was made with other settings.
    """
    path = Path(journal)
    source, sink = source or sys.stdin.buffer, sink or sys.stdout.buffer
    with ExitStack() as stack:
        stack.enter_context(redirect_stdout(sys.stderr))
        try:
            stack.enter_context(FileLock(path.with_name(f"{path.name}.lock"), timeout=0))
        except Timeout:
            raise InputError(f"{path} is being served already. Stop that process, or give another journal.") from None
        heading = heading_for(path, method, seed, model)
        policy_named(heading.method, model, device)
        if not _has_begun(path):
            JournalWriter.begin(path, heading)
        server = Server(path, Session(heading, model, device))
        stack.callback(server.writer.close)
        for line in _lines(source):
            sink.write(json.dumps(server.answer(line)).encode() + b"\n")
            sink.flush()
            server.checkpoint_if_due()
        server.checkpoint()


def _has_begun(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0


def heading_for(path: Path, method: str | None, seed: int | None, model: "ModelSource | None") -> JournalHeading:
    """A journal names no code to run, so a method or a model of the user's own must be given each time."""
    if not _has_begun(path):
        return JournalHeading(uuid4().hex, method or "auto", model is not None, as_count("seed", seed or 0))
    heading = journals.read_heading(path)
    if method is None and is_import_path(heading.method):
        raise InputError(f"{path} was made with a method of your own, {heading.method!r}. Give it again.")
    if heading.has_own_model != (model is not None):
        advice = "with a model of your own. Give it again" if model is None else "with no model. Give none"
        raise InputError(f"{path} was made {advice}.")
    for name, given, own in (("method", method, heading.method), ("seed", seed, heading.seed)):
        if given is not None and given != own:
            raise InputError(f"{path} was made with the {name} {own!r}, not {given!r}. Keep it, or begin a new one.")
    return heading


def _lines(source: BinaryIO) -> Iterator[bytes | None]:
    """None for one that is too long. Blank ones are passed over."""
    while line := source.readline(_LONGEST_LINE):
        if len(line) == _LONGEST_LINE and not line.endswith(b"\n"):
            while (rest := source.readline(2**20)) and not rest.endswith(b"\n"):
                continue
            yield None
        elif line.strip():
            yield line


class Server:
    def __init__(self, path: Path, session: Session) -> None:
        self._path, self._session = path, session
        session.recover(path)
        with path.open("rb") as file:
            self._began_at = len(file.readline()) if session.last is None else session.last.end
        self.writer = JournalWriter(path, self._began_at)
        self._given_again: set[int] = set()  # the offsets of earlier processes' answers
        self._work = math.inf if session.last else 0.0  # seconds since the last checkpoint
        self._checkpoint_seconds = 0.0

    def answer(self, line: bytes | None) -> Message:
        named: Message = {}
        try:
            message = _message(line)
            named = {} if message.get("id") is None else {"id": message["id"]}
            return named | self._answer(message)
        except InputError as error:
            return named | {"ok": False, "error": str(error)}

    def _answer(self, message: Message) -> Message:
        session = self._session
        if message.get("event") in (STATUS, WHY):
            arguments, fleet = messages.arguments_of(message), session.existing()
            return {"ok": True, **({WHY: fleet.why(**arguments)} if arguments else messages.status(fleet))}
        if (earlier := self._earlier(message)) is not None:
            return self._repeated(earlier)
        began, is_told = clock.wall(), False
        try:
            session.tell(message)
            is_told = True
            answer = session.answer(message)
        except Exception as error:
            if isinstance(error, Outage) or (isinstance(error, InputError) and not is_told):
                raise
            # The fleet may be half changed, as when a policy of the user's own fails.
            _LOG.exception("the event is undone, as it could not be answered")
            session.recover(self._path)
            raise InputError(f"the event is undone, as it could not be answered: {error!r}.") from None
        self._work += clock.wall() - began
        session.note(self.writer.append(message, answer))
        return answer

    def _earlier(self, message: Message) -> JournalEntry | None:
        """The entry of the same line: one with its id, the last one, or the one that created the fleet."""
        session = self._session
        if message.get("id") is not None and (offset := session.offsets.get(repr(message["id"]))) is not None:
            entry = next(journals.entries(self._path, offset))
            if entry.event != message:
                raise InputError(f"the id {message['id']!r} was that of another event. Give each its own.")
            return entry
        if session.last is not None and message.get("event") == CREATE:
            first = next(journals.entries(self._path))
            return first if first.event | {"id": None} == message | {"id": None} else None
        return session.last if session.last is not None and session.last.event == message else None

    def _repeated(self, entry: JournalEntry) -> Message:
        """A kill may have kept an earlier process's answer from its client. No process gives the same orders twice."""
        if entry.offset < self._began_at and entry.offset not in self._given_again:
            self._given_again.add(entry.offset)
            return entry.answer | {"repeat": True}
        nothing: Message = {key: [] for key, news in entry.answer.items() if isinstance(news, list)}
        latest = {"next_time": self._session.existing()._decider.next_time()} if nothing else {}
        return entry.answer | nothing | latest | {"now": self._session.existing().now, "repeat": True}

    def checkpoint_if_due(self) -> None:
        if self._work > max(_WORK_TO_REDO, _WORK_PER_CHECKPOINT * self._checkpoint_seconds):
            self.checkpoint()

    def checkpoint(self) -> None:
        if self._work and self._session.last is not None:
            began = clock.wall()
            self._session.save(self._path)
            self._work, self._checkpoint_seconds = 0.0, clock.wall() - began


def _message(line: bytes | None) -> Message:
    if line is None:
        raise InputError(f"the line is past the limit of {_LONGEST_LINE:,} bytes.")
    try:
        message = as_object(parse_json(line.decode("utf-8-sig")))
        json.dumps(message, ensure_ascii=False).encode()  # half of a surrogate pair is no text either
    except UnicodeError:
        raise InputError("the line is not UTF-8 text.") from None
    given = message.get("id")
    if given is not None and (type(given) not in (str, int) or len(str(given)) > _LONGEST_ID):
        raise InputError(f"id must be a whole number, or text of at most {_LONGEST_ID} characters.")
    return message
