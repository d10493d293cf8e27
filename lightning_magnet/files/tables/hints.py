"""What a user says about a table that the table leaves in doubt."""

import difflib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from lightning_magnet.core.errors import InputError
from lightning_magnet.files.text import fold

FEATURE_PREFIX = "Feature:"


@dataclass
class Hints:
    """The options of one reading, and a record of what it passed over.

    Attributes:
        robots: Headings that are robots' names, or the robots themselves where there is one duration column.
        ignore: Columns, rows and sheets to pass over.
        time_unit: The unit of times that state none.
        shift_start: The clock time at which work can begin.
        as_written: Columns, rows and sheets that are what they seem, though they could be something else.
        features: Columns that are features of the tasks, robots or agents, beside any headed like "Feature: Weight".
    """

    robots: Collection[str] = ()
    ignore: Collection[str] = ()
    time_unit: str | None = None
    shift_start: str | None = None
    as_written: Collection[str] = ()
    features: Collection[str] = ()
    passed_over: list[str] = field(default_factory=list, init=False)
    remarks: list[str] = field(default_factory=list, init=False)  # the titles and lines of text among those
    _matched: set[str] = field(default_factory=set, init=False)
    _offered: set[str] = field(default_factory=set, init=False)

    def __post_init__(self) -> None:
        self.robots = _as_names("robots", self.robots)
        self.ignore = _as_names("ignore", self.ignore)
        self.as_written = _as_names("as_written", self.as_written)
        self.features = _as_names("features", self.features)
        self._featured = set(map(fold, self.features))
        self._found_features: set[str] = set()
        self._ignored = set(map(fold, self.ignore))
        self._vouched = set(map(fold, self.as_written))

    def ignores(self, *names: str) -> bool:
        """Whether `ignore` has one of the names that a column, row or sheet goes by."""
        return self._has(self._ignored, names)

    def takes_as_written(self, *names: str) -> bool:
        """Likewise for `as_written`."""
        return self._has(self._vouched, names)

    def feature_name(self, text: str, name: str) -> str | None:
        """What the feature under a heading is called, if it is one. `name` is the heading less its unit."""
        if text.casefold().startswith(FEATURE_PREFIX.casefold()):
            text = name = text.partition(":")[2].strip()
        elif self._featured.isdisjoint([fold(text), fold(name)]):
            self._offered.update([text] if self._featured else [])
            return None
        self._found_features.update([fold(text), fold(name)])
        return next((each for each in self.features if fold(each) in (fold(text), fold(name))), text)

    def require_features_found(self) -> None:
        for name in self.features:
            if fold(name) not in self._found_features:
                raise InputError(f"the feature {name!r} matches no column.{suggestion(name, self._offered)}")

    def _has(self, given: set[str], names: Sequence[str]) -> bool:
        if not given:
            return False
        self._offered.update(names)
        found = given.intersection(map(fold, names))
        self._matched |= found
        return bool(found)

    def vouch_for(self, names: Iterable[str]) -> None:
        """Add to `as_written`, as a file's own settings may."""
        self._vouched.update(map(fold, names))

    def doubt(self, names: Sequence[str], message: str, seems: str) -> None:
        """Refuse on suspicion, unless `as_written` has all the `names`. `seems` completes the sentence "If ..."."""
        if doubted := [name for name in dict.fromkeys(names) if not self.takes_as_written(name)]:
            raise InputError(f"{message} If {seems}, add {option('--as-written', doubted)}.")

    def pass_over(self, what: str) -> None:
        if what not in self.passed_over[-100:]:
            self.passed_over.append(what)

    def take_back(self, what: str) -> None:
        self.passed_over = [each for each in self.passed_over if each != what]

    def note(self, remarks: Iterable[str]) -> None:
        """Keep titles and lines of text, which may state units, unless the user says that they are just text."""
        self.remarks += [remark for remark in remarks if not self.takes_as_written(remark)]

    def require_all_matched(self) -> None:
        for flag, names in (("--ignore", self.ignore), ("--as-written", self.as_written)):
            for name in names:
                if fold(name) not in self._matched:
                    raise InputError(
                        f"{flag} {name!r} matches no column, row or sheet.{suggestion(name, self._offered)}"
                    )


def _as_names(what: str, given: Collection[str]) -> tuple[str, ...]:
    names = (given,) if isinstance(given, str) else tuple(given or ())
    if not all(isinstance(name, str) and name.strip() for name in names):
        raise InputError(f"{what} must be a list of names, none of them empty.")
    return tuple(dict.fromkeys(name.strip() for name in names))


def nearest(name: str, known: Iterable[str], alike: float = 0.6) -> str | None:
    spellings = {each.casefold(): each for each in known}
    found = difflib.get_close_matches(name.casefold(), spellings, n=1, cutoff=alike)
    return spellings[found[0]] if found else None


def suggestion(name: str, known: Iterable[str], alike: float = 0.6) -> str:
    """A sentence that offers the nearest known name, with a space before it, or nothing."""
    found = nearest(name, known, alike)
    return "" if found is None else f" Did you mean {found!r}?"


def option(flag: str, names: Sequence[str]) -> str:
    """The option that lists these names, as it would be typed into a shell."""
    items = ['"' + name.replace('"', '""') + '"' if "," in name or '"' in name else name for name in names]
    value = ",".join(items)
    if value.replace(",", "").replace("_", "").isalnum():
        return f"{flag} {value}"
    if set(value).isdisjoint('"$`\\!'):
        return f'{flag} "{value}"'
    return flag + " '" + value.replace("'", "'\\''") + "'"


def listed(names: Sequence[str], most: int = 8) -> str:
    """Names in quotes, as a sentence lists them."""
    shown = [repr(name) for name in names[:most]]
    if len(names) > most:
        shown.append(f"{len(names) - most:,} more")
    return shown[0] if len(shown) == 1 else f"{', '.join(shown[:-1])} and {shown[-1]}"
