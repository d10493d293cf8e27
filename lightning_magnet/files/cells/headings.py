"""What a heading says: a name and a unit, and whether it names a remark or a robot. See docs/reference/cells.md."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from lightning_magnet.files.cells import units
from lightning_magnet.files.text import fold


def _words(words: str) -> tuple[str, ...]:
    return tuple(words.split())


REMARKS = _words("note comment remark description details")
IDENTIFIERS = _words(
    "id task_id task_no task_number robot_id ref reference no nr # task_# index row unnamed_0"
)  # likeliest first
COVER_SHEETS = _words("cover title readme about info information instructions help howto legend contents changelog")
ROBOT_KINDS = _words(
    "agv amr arm auv boat bot cobot crane crawler drohne drone forklift gantry humanoid lathe lifter mower "
    "quadcopter quadruped rov rover scout scrubber shuttle tractor truck tugger uav ugv usv welder"
)
# These name a robot only with a tag or an adjective: "Machine 2" is one, but "Machine" may say which one to use.
GENERAL_KINDS = _words("robot machine vehicle agent cart cnc crew mill operator picker quad spot technician worker")
ADJECTIVES = _words(
    "left right front rear big small heavy light fast slow old new red blue green aerial ground mobile thermal "
    "camera survey inspection delivery cleaning welding"
)
# What a numbered series of columns counts, when it is not robots.
COUNTED = _words(
    "step stage phase part pass round cycle leg op operation process task job order batch run trial test attempt "
    "option scenario estimate time duration cost shift week month q year zone area site level floor"
)
_TAG = re.compile(r"[a-w]|[a-z]{0,2}\d+[a-z]?|left|right")
_WIDE_BRACKETS = str.maketrans("\uff08\uff09", "()")


def words_of(text: str) -> list[str]:
    """The words in lower case, however they are joined: "safetyRadius", "Safety radius" and "SAFETY_RADIUS"."""
    return re.findall(r"[^\W_]+|[#%°+&/]", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", text).lower())


@dataclass(frozen=True)
class Heading:
    """A heading as it was typed, and in its parts."""

    text: str
    name: str  # the text less its unit
    unit: str  # the usual symbol, or else whatever stands in brackets

    @cached_property
    def key(self) -> str:
        return "_".join(words_of(self.name))

    def is_called(self, name: str) -> bool:
        return fold(name) in (fold(self.text), fold(self.name))


@lru_cache(maxsize=4096)
def parse_heading(text: str) -> Heading:
    """Split off a unit, in any of the forms "Speed (m/s)", "Speed [m/s]", "Speed in m/s" and "duration_min"."""
    text = " ".join(text.split()) if "\n" in text else text
    bare = text.rstrip(":*? ").translate(_WIDE_BRACKETS)
    if match := re.fullmatch(r"([^(\[]*[^(\[\s])\s*[(\[]([^(\[]*)[)\]]", bare):
        if match[2].lower() == "soft":
            return Heading(text, f"soft {match[1]}", "")
        return Heading(text, match[1], units.symbol(match[2]) or match[2].strip())
    match = re.fullmatch(r"(.+?)(?:[ _]in[ _]|[ _,]+| / )([^\s_,]+)", bare) if len(bare) < 80 else None
    # A last letter or "in" is more often a tag or a word: "Drone D", "Check in".
    if match and (unit := units.symbol(match[2])) and match[2] not in ("d", "D", "H", "M", "S", "in", "In"):
        return Heading(text, match[1], unit)
    return Heading(text, bare, "")


def _ends_in_remark(name: str) -> bool:
    words = [word for word in words_of(name) if not word.isdecimal()]
    return bool(words) and (words[-1] in REMARKS or words[-1].removesuffix("s") in REMARKS)


def is_remark(heading: Heading) -> bool:
    """Whether a column is there for people alone, such as "Notes", "Job description" or "ID"."""
    return heading.key in IDENTIFIERS or _ends_in_remark(heading.name)


def is_remark_line(text: str) -> bool:
    """Whether a line of text says that it is a remark, as "# checked" and "Note: see the permit" do."""
    label, colon, _ = text.partition(":")
    return text.startswith(("# ", "//")) or (bool(colon) and _ends_in_remark(label))


def is_cover_name(sheet: str) -> bool:
    return "".join(words_of(sheet)).removesuffix("sheet").removesuffix("page") in COVER_SHEETS or _ends_in_remark(sheet)


def untagged(name: str) -> list[str]:
    """A name's words, less the number or letter that tells one of a series from the others."""
    words = [word for word in words_of(re.sub(r"^([A-Za-z]{3,})(\d)", r"\1 \2", name)) if word not in ("#", "no")]
    return words[:-1] if len(words) > 1 and _TAG.fullmatch(words[-1]) else words


def names_a_robot(name: str) -> bool:
    """Whether this is plainly one robot's name, as "Drone", "AMR 2", "Left arm" and "M3" are."""
    if re.fullmatch(r"[MR][-_ ]?\d+|0\d+", name):
        return True
    *before, kind = untagged(name) or [""]
    is_kind = kind in ROBOT_KINDS or (kind in GENERAL_KINDS and words_of(name) != [kind])
    return is_kind and all(word in ADJECTIVES + ROBOT_KINDS + GENERAL_KINDS for word in before)


def robots_among(names: Sequence[str]) -> set[str]:
    """The names that are plainly robots', each by itself or as one of a series."""
    robots = {name for name in names if names_a_robot(name)}
    series: defaultdict[str, list[str]] = defaultdict(list)
    for name in names:
        if match := re.fullmatch(r"(.*?)[-_ #]*(\d+|(?<![^-_ ])[A-Za-z])", name):
            series[match[1].casefold()].append(name)
    letters = sorted((name for name in series[""] if name.isalpha()), key=str.lower)
    run = [name for name, letter in zip(letters, "abcdefghijklmnopqrstuvw") if name.lower() == letter]
    if len(run) > 1 or len(run) == len(names):
        robots.update(run)
    # Beside other columns, "Sensor 1" and "Sensor 2" could be anything. Alone, they are all that can do the work.
    for stem, members in series.items():
        counts_other_things = any(word in COUNTED for word in words_of(stem))
        is_period = len(stem) > 2 and units.symbol(stem) in units.TIME
        if len(members) == len(names) > 1 and (stem or not letters) and not counts_other_things and not is_period:
            robots.update(members)
    return robots
