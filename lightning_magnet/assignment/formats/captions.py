"""What a matrix holds, as its corner, its sheet's name and its titles tell."""

import re

from lightning_magnet.assignment.formats import layouts
from lightning_magnet.files.cells import units
from lightning_magnet.files.cells.headings import parse_heading, words_of
from lightning_magnet.files.tables.hints import option
from lightning_magnet.files.tables.table import Table

_SUCCESS = {"success", "detection", "detect", "pod", "finding", "hit"}
_PROBABILITY = {"probability", "probabilities", "prob", "probs", "chance", "chances", "likelihood", "p", *_SUCCESS}
_COST = {"cost", "costs"}
_OPPOSITE = re.compile(r"fail\w*|miss(es|ed)?|errors?|risks?|loss|false|non")
# Words that say only that this is a table, or what its rows and columns are.
_NEUTRAL = {
    *words_of("sheet tabelle feuil hoja table matrix grid data input pair assignment name of by per vs x and / % &"),
    *words_of("agent task attempt one single team crew unit resource unnamed index label"),
    *words_of(f"{layouts.MATRIX.aliases['agent']} {layouts.MATRIX.aliases['task']}"),
}


def kind_of(table: Table) -> str | None:
    """Either "probability" or "cost", or None if nothing is said. A matrix of anything else is refused."""
    for caption in table.captions:
        words = set(words_of(caption))
        if words & _COST and not words & (_PROBABILITY - {"p"}):
            return "cost"
        if words & _SUCCESS and not words & _COST and not _says_otherwise(caption):
            return "probability"
        if words & _PROBABILITY and not _has_other_words(caption):
            break
    # A matrix that is the whole problem is named for the mission. Beside other sheets, it is named for what it holds.
    telling = table.captions[: 1 if len(table.columns) > 1 else 2]
    says_probability = [caption for caption in table.captions if (_PROBABILITY - {"p"}) & set(words_of(caption))]
    is_plain = any(not _has_other_words(caption) for caption in says_probability)
    for caption in table.captions:
        if _says_otherwise(caption) or (caption in telling and not is_plain and _has_other_words(caption)):
            table.origin.refuse(
                f"a matrix of {caption!r} may be neither chances of success nor costs. If it is one of those, make "
                "its first heading 'Success probability' or 'Cost'. "
                f"Otherwise add {option('--ignore', [caption if caption in table.titles else table.origin.name])}."
            )
    return "probability" if says_probability else None


def _has_other_words(caption: str) -> bool:
    words = [word.rstrip("0123456789") for word in words_of(caption)]
    return any(word and _NEUTRAL.isdisjoint([word, word[:-1]]) and word not in _PROBABILITY for word in words)


def _says_otherwise(caption: str) -> bool:
    """Whether a caption speaks of failing, or of a unit that no probability has."""
    caption = re.sub(r"\d\s*[^\W\d]+", "", caption)  # "the next 2 hours" is no unit
    words = words_of(caption)
    if not {"no", "not"}.isdisjoint(words) and not _SUCCESS.isdisjoint(words):
        return True
    stated = [parse_heading(caption).unit, *(word for word in words if word in ("hours", "minutes", "seconds", "km"))]
    return any(map(_OPPOSITE.fullmatch, words)) or any(units.symbol(unit) not in (None, "%", "d") for unit in stated)
