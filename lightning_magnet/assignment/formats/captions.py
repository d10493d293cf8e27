"""What a matrix holds, as its corner, its sheet's name and its titles tell. Their words are those of the headings."""

import re

from lightning_magnet.assignment.formats.layouts import MATRIX
from lightning_magnet.files.cells import units
from lightning_magnet.files.cells.headings import parse_heading, words_of
from lightning_magnet.files.tables.hints import option
from lightning_magnet.files.tables.table import Table

_CHANCE = {"probability", "prob", "chance"}
_SUCCESS = set(words_of(MATRIX.aliases["probability"])) - {*_CHANCE, "of", "p", "rate"}
_OPPOSITE = re.compile(r"fail\w*|miss(ed)?|error|risk|loss|false|non")
# Words that say only that this is a table, or what its rows and columns are.
_NEUTRAL = {
    *words_of("sheet tabelle feuil hoja table matrix grid data input pair assignment resource unit index unnamed"),
    *words_of("by per v x and attempt / % &"),
    *words_of(" ".join(MATRIX.aliases[column] for column in ("agent", "task", "probability"))),
} - {"rate"}


def kind_of(table: Table) -> str | None:
    """Either "probability" or "cost", or None if nothing is said. A matrix of anything else is asked about."""
    chances = [caption for caption in table.captions if {*_CHANCE, *_SUCCESS}.intersection(_words(caption))]
    for caption in table.captions:
        words = _words(caption)
        if "cost" in words and caption not in chances:
            return "cost"
        if _SUCCESS.intersection(words) and "cost" not in words and not _says_otherwise(caption):
            return "probability"
        if caption in chances and _is_plain(words):
            break
    # A matrix that is the whole problem is named for the mission. Beside other sheets, it is named for what it holds.
    naming = [] if any(map(_is_plain, map(_words, chances))) else table.captions[: 1 if len(table.columns) > 1 else 2]
    for caption in table.captions:
        is_other = caption in naming and not _is_plain(_words(caption))
        if is_other or _says_otherwise(caption) or not _is_plain(_event(caption)):
            ignore = option("--ignore", [caption if caption in table.titles else table.origin.name])
            message = (
                f"a matrix of {caption!r} may be neither chances of success nor costs. If it is one of those, make "
                f"its first heading 'Success probability' or 'Cost'. Otherwise add {ignore}."
            )
            table.doubt([table.origin.name], message, "it holds chances of success as it is")
    return "probability" if chances or table.takes_as_written() else None


def doubt_pairs(table: Table) -> None:
    """A column "Probability" does not say of what, but a title or the sheet's name may."""
    if "probability" in table and _SUCCESS.isdisjoint(_words(table["probability"].heading.name)):
        for caption in (caption for caption in table.captions if not _is_plain(_event(caption))):
            message = f"by {caption!r}, these may be no chances of success. Give those, under 'Success probability'."
            table.doubt([table["probability"].heading.text], message, "they are")


def _words(caption: str) -> list[str]:
    """In the singular, and less any numbers."""
    words = (re.sub(r"(?<=ss)es$|(?<!s)s$|\d+$", "", re.sub("ies$", "y", word)) for word in words_of(caption))
    return [word for word in words if word]


def _is_plain(words: list[str]) -> bool:
    return _NEUTRAL.issuperset(words)


def _event(caption: str) -> list[str]:
    """The word that says what a chance is of, as in "Crash probability" and "Chance of missing it"."""
    words = ["", *_words(caption), ""]
    events = []
    for at in (at for at, word in enumerate(words) if word in (*_CHANCE, "rate")):
        events += [words[at + 2] if words[at + 1] in ("of", "that", "to") else words[at - 1]]
    return [word for word in events if word]


def _says_otherwise(caption: str) -> bool:
    """Whether a caption speaks of failing, or of a unit that no probability has."""
    caption = re.sub(r"\d\s*[^\W\d]+", "", caption)  # "the next 2 hours" is no unit
    words = _words(caption)
    if not {"no", "not"}.isdisjoint(words) and not _SUCCESS.isdisjoint(words):
        return True
    stated = [parse_heading(caption).unit, *{"hours", "minutes", "seconds", "km"}.intersection(words_of(caption))]
    return any(map(_OPPOSITE.fullmatch, words)) or any(units.symbol(unit) not in (None, "%", "d") for unit in stated)
