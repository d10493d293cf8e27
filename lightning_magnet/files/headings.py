"""What a heading says: a name and a unit, and whether it plainly names a remark or a robot."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from lightning_magnet.files import units
from lightning_magnet.files.hints import fold


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_REMARKS = _set(
    "note notes comment comments remark remarks description descriptions desc details memo "
    "bemerkung bemerkungen kommentar beschreibung notiz notizen"
)
_REMARK_OWNERS = _set("task robot agent job operator general additional other short long internal")
IDENTIFIERS = _set("id # no nr index row ref reference task_id task_no task_number task_# unnamed_0")
_COVER_SHEETS = _set(
    "cover cover_sheet cover_page title readme read_me about info information instructions help how_to legend "
    "contents changelog revisions"
)
_DOCUMENT_LABELS = _set("version revision rev date week year page created updated exported generated printed report")

# What a robot is called. A heading must end in one of these, or in one of these and a tag.
_ROBOT_KINDS = _set(
    "agv aircraft amr arm asv auv blimp boat bot climber cobot copter crane crawler dog drohne drone excavator "
    "forklift gantry helicopter hexacopter hexapod humanoid lifter manipulator mower multirotor octocopter quad "
    "quadcopter quadrotor quadruped rov rover scara scout scrubber shuttle stacker submarine tractor truck tugger "
    "turtlebot uas uav ugv usv uuv vtol walker welder lathe"
)
# These name a robot only with a tag or a qualifier: "Machine 2" is one, but "Machine" may say which one to use.
_GENERAL_KINDS = _set(
    "robot roboter machine maschine vehicle agent cart carrier cnc crew hauler loader mill operator picker press "
    "printer spot technician tug worker"
)
_QUALIFIERS = _set(
    "left right front rear upper lower north south east west big small large mini heavy light fast slow old new main "
    "spare backup first second third red blue green yellow black white orange aerial ground underwater surface "
    "indoor outdoor mobile wheeled tracked legged magnetic thermal camera lidar gas survey inspection search rescue "
    "cargo delivery cleaning welding painting drilling milling cutting picking packing assembly pipe wall robotic"
)
_TAG = re.compile(r"[a-w]|[a-z]{0,2}\d+[a-z]?|alpha|beta|gamma|bravo|charlie|one|two|three|left|right|i{1,3}|iv")

# A row whose name is made of these words alone, with one of the first kind, is about the robots and is no task.
_TOTALS = _set("total totals subtotal subtotals sum summe gesamt overall average avg mean median minimum maximum count")
_PROPERTIES = _set(
    "available availability unavailable speed velocity battery capacity payload range endurance autonomy shift cost "
    "rate utilisation utilization efficiency skills deadline makespan workload units radius quantity qty"
)
_FILLERS = _set(
    "grand sub max min top of per at from until to by in the all each robot robots tasks time times duration work "
    "hour hours hourly minute minutes start starts end ends length level life limit left remaining travel cruise "
    "safety flight run operating free ready charge earliest latest for"
)
# In a longer name, as "North total", only these speak of a total: "Cycle count" is a task.
_SUMS = _set("total totals subtotal subtotals sum summe zwischensumme gesamt average avg")
_SUM_MENTIONED = re.compile(rf"(?<![^\W_])(?:{'|'.join(sorted(_SUMS))})(?![^\W_])")
# What a numbered series of columns counts, when it is not robots.
_COUNTED = _set(
    "step stage phase part pass round cycle lap leg op operation process task job order batch lot run trial try test "
    "attempt sample option case scenario variant estimate week wk kw cw month quarter q year period slot zone area "
    "site level floor schritt tag woche"
)
_PHRASE_ENDS = _set("at from until time left remaining limit")
_FIGURE_WORDS = _TOTALS | _PROPERTIES | _FILLERS
_WIDE_BRACKETS = str.maketrans("\uff08\uff09", "()")
_PLAIN_UNITS = _set("s min h m km ft % kg Wh kWh Ah mAh")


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


def is_remark(heading: Heading) -> bool:
    """Whether a column is there for people alone, such as "Notes" or "ID"."""
    words = [word for word in words_of(heading.name) if word not in ("/", "&", "and") and not word.isdecimal()]
    while len(words) > 1 and words[0] in _REMARK_OWNERS:
        del words[0]
    return heading.key in IDENTIFIERS or (bool(words) and _REMARKS.issuperset(words))


def is_remark_line(text: str) -> bool:
    """Whether a line of text says that it is a remark, as "# checked" and "Note: see the permit" do."""
    label, colon, _ = text.partition(":")
    return text.startswith(("# ", "//")) or (bool(colon) and parse_heading(label).key in _REMARKS)


def is_cover_name(sheet: str) -> bool:
    return parse_heading(sheet).key in _COVER_SHEETS | _REMARKS


def is_about_the_document(label: str) -> bool:
    return not _DOCUMENT_LABELS.isdisjoint(words_of(label))


def may_be_a_figure(label: str) -> bool:
    """A quick test that nearly all names fail, before `is_total` and `is_property`."""
    return label.endswith((")", "]")) or re.split(r"[\W_]", label.lower(), maxsplit=1)[0] in _FIGURE_WORDS


def mentioning_totals(labels: Sequence[str]) -> list[str]:
    """Those with a word such as "total" anywhere in them."""
    everything = "\n".join(labels).lower()
    if not any(word in everything for word in _SUMS):
        return []
    return [label for label in labels if _SUM_MENTIONED.search(label.lower())]


def is_total(label: str) -> bool:
    """Whether a name plainly heads a total, as "Total time", "North total" and "Subtotal aisle A" do."""
    words = words_of(parse_heading(label).name)
    if words and (words[-1] in _SUMS or words[0] in ("subtotal", "zwischensumme") or words[:2] == ["sub", "total"]):
        return True
    return not _TOTALS.isdisjoint(words) and (_TOTALS | _FILLERS).issuperset(words)


def is_property(label: str) -> bool:
    """Whether a row's name reads as a figure about the robots, such as "Ready at", "Max speed" or "Lift (kg)"."""
    heading = parse_heading(label)
    if heading.text.endswith((")", "]")) and (
        heading.unit in _PLAIN_UNITS or re.fullmatch(r"\D+/(s|h|min)", heading.unit)
    ):
        return True
    words = words_of(heading.name)
    is_phrase = len(words) > 1 and words[-1] in _PHRASE_ENDS
    if len(words) > 1 and words[0] in _TOTALS and words[1] in ("for", "of", "per"):
        return True
    return (is_phrase or not _PROPERTIES.isdisjoint(words)) and _FIGURE_WORDS.issuperset(words)


def names_a_figure(name: str) -> bool:
    """Whether a heading is made of words for times and amounts alone, as "Latest start" is and "Max" need not be."""
    words = words_of(name)
    return _FIGURE_WORDS.issuperset(words) and (len(words) > 1 or not _FILLERS.issuperset(words))


def names_a_robot(name: str) -> bool:
    """Whether this is plainly one robot's name, as "Drone", "AMR 2", "Left arm" and "M3" are."""
    if re.fullmatch(r"[MR][-_ ]?\d+|0\d+", name):
        return True
    words = [word for word in words_of(re.sub(r"^([A-Za-z]{3,})(\d)", r"\1 \2", name)) if word not in ("#", "no")]
    tagged = len(words) > 1 and bool(_TAG.fullmatch(words[-1]))
    if tagged:
        del words[-1]
    if not words or not (_QUALIFIERS | _ROBOT_KINDS | {"robot"}).issuperset(words[:-1]):
        return False
    return words[-1] in _ROBOT_KINDS or (words[-1] in _GENERAL_KINDS and (tagged or len(words) > 1))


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
        counts_other_things = not (_COUNTED | _PROPERTIES | {"time", "duration"}).isdisjoint(words_of(stem)[-1:])
        is_period = len(stem) > 2 and units.symbol(stem) in units.TIME
        if len(members) == len(names) > 1 and (stem or not letters) and not counts_other_things and not is_period:
            robots.update(members)
    return robots
