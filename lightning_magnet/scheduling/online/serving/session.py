"""A fleet that answers messages, and that can be brought back from its journal."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from lightning_magnet.core.errors import InputError, located
from lightning_magnet.scheduling.online import storage
from lightning_magnet.scheduling.online.fleet import Fleet
from lightning_magnet.scheduling.online.progress import take_early_messages
from lightning_magnet.scheduling.online.records import Move
from lightning_magnet.scheduling.online.serving import journal, messages
from lightning_magnet.scheduling.online.serving.journal import JournalEntry, JournalHeading
from lightning_magnet.scheduling.online.serving.messages import CREATE, DECIDE, Message

if TYPE_CHECKING:
    from lightning_magnet.planning.networks import ModelSource

_LOG = logging.getLogger("lightning_magnet.serve")
_IDS_KEPT = 10_000


class FleetCheckpoint(storage.StoredFile):
    """The fleet as it was at some point of its journal, so that a restart need not go through all of that."""

    format: Literal["lightning-magnet checkpoint"]
    token: str
    last: int  # the offset of the last entry that it holds
    end: int
    offsets: dict[str, int]
    fleet: storage.StoredFleet


class Session:
    """It writes no journal.

    Attributes:
        last: The latest entry.
        offsets: Of the latest entries that have ids, by the `repr` of those.
    """

    def __init__(self, heading: JournalHeading, model: "ModelSource | None", device: str | None) -> None:
        self._heading, self._model, self._device = heading, model, device
        self.fleet: Fleet | None = None
        self.last: JournalEntry | None = None
        self.offsets: dict[str, int] = {}

    def tell(self, message: Message) -> None:
        """A message that is refused changes nothing."""
        arguments, event = messages.arguments_of(message), message["event"]
        if event == CREATE:
            if self.fleet is not None:
                raise InputError("the journal has another fleet already. Send events, or begin a new journal.")
            settings: Message = messages.create_fleet(**arguments) | {"model": self._model, "device": self._device}
            self.fleet = Fleet(method=self._heading.method, seed=self._heading.seed, **settings)
        elif event == DECIDE:
            self.existing()._checked(arguments["now"])
        else:
            getattr(self.existing(), event)(**arguments)

    def existing(self) -> Fleet:
        if self.fleet is None:
            raise InputError(f'there is no fleet yet. Begin with {{"event": "{CREATE}", "robots": [...]}}.')
        return self.fleet

    def answer(self, message: Message) -> Message:
        """To a message that has been told."""
        fleet = self.existing()
        if message["event"] == CREATE or not message.get(DECIDE, True):
            return {"ok": True, "now": fleet.now}
        decision = messages.as_message(fleet.decide(max(fleet.now, message["now"])))
        return {"ok": True, "now": fleet.now, **decision}

    def note(self, entry: JournalEntry) -> None:
        self.last = entry
        if entry.event.get("id") is not None:
            self.offsets[repr(entry.event["id"])] = entry.offset
            if len(self.offsets) > _IDS_KEPT:
                del self.offsets[next(iter(self.offsets))]

    def redo(self, entry: JournalEntry) -> bool:
        """Returns whether the answer is the same as it was."""
        self.tell(entry.event)
        is_same = self.answer(entry.event) == entry.answer
        self.note(entry)
        return is_same

    def impose(self, entry: JournalEntry) -> None:
        """Take the answer to an event that has been told as it was given, without deciding."""
        answer = entry.answer
        if "moves" in answer:
            moves = [Move(**move) for move in answer["moves"]]
            recalled = [move["task"] for move in answer["recalled"]]
            take_early_messages(self.existing()._decider)
            self.existing()._decider.impose(answer["now"], recalled, answer["dropped"], moves)
        self.note(entry)

    def save(self, path: Path) -> None:
        fleet, last = self.existing(), self.last
        assert last is not None
        checkpoint = FleetCheckpoint.model_construct(
            format="lightning-magnet checkpoint",
            token=self._heading.token,
            last=last.offset,
            end=last.end,
            offsets=self.offsets,
            fleet=storage.StoredFleet.of(fleet._decider, fleet._choice),
        )
        storage.write(checkpoint_of(path), checkpoint)

    def _load(self, path: Path) -> int:
        """From the journal's checkpoint, if it has one. Returns the offset from which to go on."""
        self.fleet, self.last, self.offsets = None, None, {}
        if not checkpoint_of(path).exists():
            return 0
        with located(f"{checkpoint_of(path)}, which may be deleted"):
            checkpoint = storage.read(checkpoint_of(path), FleetCheckpoint)
            if checkpoint.token != self._heading.token or checkpoint.end > path.stat().st_size:
                return 0
            arguments = checkpoint.fleet.arguments()
            self.fleet = Fleet((), self._heading.method, model=self._model, device=self._device, **arguments)
            checkpoint.fleet.restore(self.fleet._decider)
        self.last, self.offsets = next(journal.entries(path, checkpoint.last)), checkpoint.offsets
        return checkpoint.end

    def recover(self, path: Path) -> None:
        """Go on from where the journal ends. What was answered holds, even if this release would decide otherwise."""
        if all(map(self.redo, journal.entries(path, self._load(path)))):
            return
        _LOG.warning("%s: the last decisions came from another release or method. They are kept as they were.", path)
        for entry in journal.entries(path, self._load(path)):
            self.tell(entry.event)
            self.impose(entry)
        self.save(path)


def checkpoint_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.checkpoint")
