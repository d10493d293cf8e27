"""What calamine does not tell of an xlsx sheet: number formats, formulas, and what is hidden or struck out.

The sheet's XML is searched, not parsed, since parsing it takes three times as long as all else that reading does.
"""

import io
import re
import zipfile
from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import count
from xml.etree import ElementTree

from lightning_magnet.core.errors import InputError
from lightning_magnet.files.cells import units
from lightning_magnet.files.sheets.sheet import column_index, column_letters

Position = tuple[int, int]  # row and column, from 0

_BUILT_IN_FORMATS = {
    **{"2": "0.00", "9": "0%", "10": "0.00%"},
    **{"18": "h:mm AM/PM", "19": "h:mm:ss AM/PM", "20": "h:mm", "21": "h:mm:ss", "22": "m/d/yy h:mm"},
    **{"45": "mm:ss", "46": "[h]:mm:ss", "47": "mm:ss.0"},
}
# The formats that change what a cell says: zeros in front or behind, percent, and times.
_TELLING = re.compile(r'00+|0+\.0+|[^"\\]*%.*|.*(h\]?\\?[:.]m|m\]?\\?:s).*', re.IGNORECASE)
_DENSE_UP_TO = 2_000_000  # cells from A1 to the last filled row and column, all of which calamine holds in memory
_MOST_GAPS = 50  # past that, the empty cells for each one that the file lists
_NUMBER_AND_TEXT = re.compile(r'[#0?,.]+((?: |"[^"]*"|\\.)+)(?:;.*)?')
_STRINGS = "xl/sharedStrings.xml"
_HIDDEN = rb' hidden="(?:1|true)"'
_CELL = rb'<c r="([A-Z]+)(\d+)"'


class Markup:
    def __init__(self, archive: zipfile.ZipFile, sheet: str) -> None:
        has_styles = "xl/styles.xml" in archive.namelist()
        styles = ElementTree.fromstring(archive.read("xl/styles.xml") if has_styles else "<styleSheet/>")
        self._formats = _telling_formats(styles)
        self._struck = _struck_styles(styles)
        self._part = _part_of(archive, sheet)
        self._xml = _in_the_usual_form(archive.read(self._part))

    def _cells(self, pattern: bytes) -> Iterator[tuple[Position, re.Match[bytes]]]:
        for match in re.finditer(_CELL + pattern, self._xml):
            yield (int(match[2]) - 1, column_index(match[1].decode())), match

    def formatted(self) -> Iterator[tuple[Position, str]]:
        """Each filled cell that has a telling number format, with that format."""
        return ((position, self._formats[style]) for position, style in self._styled(self._formats))

    def struck(self) -> set[Position]:
        return {position for position, _ in self._styled(self._struck)}

    def _styled(self, styles: Collection[str]) -> Iterator[tuple[Position, str]]:
        if styles:
            for position, match in self._cells(rb'[^>]*? s="(%s)"[^>/]*>(?!</c>)' % "|".join(styles).encode()):
                yield position, match[3].decode()

    def hidden(self) -> tuple[list[int], list[range]]:
        """The hidden rows, and the runs of hidden columns."""
        rows = []
        columns = []
        if not re.search(_HIDDEN, self._xml):
            return [], []
        for tag in re.finditer(rb"<(row|col)\b[^>]*%s[^>]*>" % _HIDDEN, self._xml):
            numbers = {name: int(value) for name, value in re.findall(rb' (r|min|max)="(\d{1,9})"', tag[0])}
            if b"r" in numbers:
                rows.append(numbers[b"r"] - 1)
            elif b"min" in numbers:
                columns.append(range(numbers[b"min"] - 1, numbers.get(b"max", numbers[b"min"])))
        return rows, columns

    def formulas(self) -> Iterator[Position]:
        """The cells with a formula whose result is not text."""
        if b"<f" in self._xml:
            yield from (position for position, _ in self._cells(rb'(?![^>]*\bt="str")[^>/]*>\s*<f\b'))

    def is_scattered(self) -> bool:
        """Whether a few far cells would make calamine hold millions of empty ones."""
        room = max(_DENSE_UP_TO, _MOST_GAPS * self._xml.count(b"<c "))
        last = re.compile(_CELL).match(self._xml, max(0, self._xml.rfind(b'<c r="')))
        if last is None or (int(last[2]) * 26 <= room and not re.search(rb' r="[A-Z]{2}', self._xml)):
            return False
        rows, columns = zip((0, 0), *self._filled())
        return (max(rows) + 1) * (max(columns) + 1) > room

    def _filled(self) -> Iterator[Position]:
        return (position for position, _ in self._cells(rb"[^>/]*>(?!</c>)"))

    def without_spaces(self, archive: zipfile.ZipFile) -> io.BytesIO:
        """A copy of the workbook, less this sheet's cells that hold nothing but spaces."""
        has_strings = _STRINGS in archive.namelist()
        strings = ElementTree.fromstring(archive.read(_STRINGS) if has_strings else "<sst/>")
        blanks = "|".join(str(at) for at, each in enumerate(strings) if not "".join(each.itertext()).strip())
        shared = rb't="s"[^>/]*><v>(?:%s)</v>' % blanks.encode()
        inline = rb't="inlineStr"[^>/]*><is><t[^>]*>(?:\s|\xc2\xa0)*</t></is>'
        self._xml = re.sub(rb"<c [^>/]*(?:%s|%s)</c>" % (shared, inline), b"", self._xml)
        if self.is_scattered():
            row, column = max(self._filled(), key=lambda position: (position[0] + 1) * (position[1] + 1))
            raise InputError(
                f"the cell {column_letters(column)}{row + 1} lies far from the rest, past the limit on empty cells. "
                "Delete it."
            )
        copy = io.BytesIO()
        with zipfile.ZipFile(copy, "w") as target:
            for name in archive.namelist():
                target.writestr(name, self._xml if name == self._part else archive.read(name))
        copy.seek(0)
        return copy


def _in_the_usual_form(xml: bytes) -> bytes:
    """The XML as spreadsheet programs write it. Others may prefix the tags, or not begin cells by their address."""
    if prefix := re.search(rb"<(\w+:)sheetData", xml[:100_000]):
        xml = xml.replace(b"<" + prefix[1], b"<").replace(b"</" + prefix[1], b"</")
    if not re.search(rb'<c(>| (?!r="))', xml):
        return xml
    row = 0
    columns = count()

    def addressed(tag: re.Match[bytes]) -> bytes:
        nonlocal row, columns
        given = re.search(rb'\br="([A-Z]*)(\d+)"', tag[0])
        if tag[1] == b"row":
            row = int(given[2]) if given else row + 1
            columns = count()
            return tag[0]
        if given:
            columns = count(column_index(given[1].decode()))
        return b'<c r="%s%d"' % (column_letters(next(columns)).encode(), row) + tag[0][2:]

    return re.sub(rb"<(row|c)\b[^>]*>", addressed, xml)


def comments_in(archive: zipfile.ZipFile) -> frozenset[str]:
    """The texts that show when one points at a cell, in any sheet."""
    parts = [name for name in archive.namelist() if re.fullmatch(r"xl/comments[\w/]*\.xml", name)]
    comments = (each for part in parts for each in ElementTree.fromstring(archive.read(part)).iterfind(".//{*}text"))
    return frozenset("".join(comment.itertext()).strip() for comment in comments)


def _part_of(archive: zipfile.ZipFile, sheet: str) -> str:
    """Where in the archive a sheet's XML is."""
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    attributes = {each.get("name"): each.attrib for each in sheets}[sheet]
    link = next(value for key, value in attributes.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = {each.get("Id"): each.attrib["Target"] for each in links}[link]
    return target[1:] if target.startswith("/") else f"xl/{target}"


@lru_cache(maxsize=256)
def unit_shown(code: str) -> str:
    """The unit that a number format such as `0.0 "h"` puts after the number, or nothing."""
    match = _NUMBER_AND_TEXT.fullmatch(code)
    return (units.symbol(re.sub(r'["\\]', "", match[1])) or "") if match else ""


def _struck_styles(styles: ElementTree.Element) -> list[str]:
    lines = (font.find("{*}strike") for font in styles.iterfind("{*}fonts/{*}font"))
    fonts = {str(at) for at, line in enumerate(lines) if line is not None and line.get("val", "1") in ("1", "true")}
    return [str(at) for at, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")) if style.get("fontId") in fonts]


def _telling_formats(styles: ElementTree.Element) -> dict[str, str]:
    """By the number of their style."""
    own = {each.attrib["numFmtId"]: each.attrib["formatCode"] for each in styles.iterfind("{*}numFmts/{*}numFmt")}
    codes = _BUILT_IN_FORMATS | own
    formats = (codes.get(style.get("numFmtId", ""), "") for style in styles.iterfind("{*}cellXfs/{*}xf"))
    return {str(style): code for style, code in enumerate(formats) if _TELLING.fullmatch(code) or unit_shown(code)}
