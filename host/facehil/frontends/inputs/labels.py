"""A label sheet: the CSV file that says who is in each photo of a flat folder."""

import csv
import io
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path

from facehil.errors import FacehilError
from facehil.util.files import read_limited

MAX_SHEET_BYTES = 16 * 2**20

# The surest first, since `name` may head the files and `label` a class number.
_PERSON_HEADINGS = (
    "person",
    "personname",
    "who",
    "identity",
    "subject",
    "fullname",
    "name",
    "label",
    "class",
)
_FILE_NAME = re.compile(r".+\.[a-z]\w{1,3}", re.IGNORECASE)

Row = tuple[int, list[str]]  # its line, and its cells
Lookup = Callable[[str], list[Path]]


def read_labels(sheet: Path, files: Mapping[str, Path]) -> dict[Path, str]:
    """The person in each of `files`, which are keyed by name. Those that the sheet omits are absent."""
    named = _lookup(files)
    rows = max((_rows(sheet, delimiter) for delimiter in ",;\t|"), key=lambda rows: _fit(rows, named))
    hits = Counter(column for _, cells in rows for column, cell in enumerate(cells) if named(cell))
    if not hits:
        raise FacehilError(f"{sheet} names none of the photos. Give it rows such as {next(iter(files))},Ada.")
    file_column = hits.most_common(1)[0][0]
    first = next(
        number
        for number, (_, cells) in enumerate(rows)
        if named(cell := _cell(cells, file_column)) or _FILE_NAME.fullmatch(cell)
    )
    person_column = _person_column(sheet, rows[:first], rows[first:], file_column)
    labels: dict[Path, str] = {}
    spellings: dict[str, str] = {}
    for line, cells in rows[first:]:
        file, person = _cell(cells, file_column), " ".join(_cell(cells, person_column).split())
        if not person or (first and cells == rows[first - 1][1]):
            continue
        where = f"Line {line} of {sheet}"
        if len(paths := named(file)) != 1:
            raise FacehilError(f"{where} names {file[:200]!r}, which is not one photo in the folder.")
        if "/" in person or not person.strip("."):
            raise FacehilError(f"{where} has the name {person[:200]!r}, which could not be a folder's.")
        person = spellings.setdefault(person.casefold(), person)
        if labels.setdefault(paths[0], person) != person:
            raise FacehilError(f"{where} gives {file} to {person}, and an earlier one to {labels[paths[0]]}.")
    if not labels:
        raise FacehilError(f"{sheet} names nobody. Give it rows such as {next(iter(files))},Ada.")
    return labels


def _lookup(files: Mapping[str, Path]) -> Lookup:
    loose = defaultdict(list)
    for name, path in files.items():
        for spelling in {name.casefold(), Path(name).stem.casefold()}:
            loose[spelling].append(path)

    def named(cell: str) -> list[Path]:
        name = cell.replace("\\", "/").rpartition("/")[2]
        return [files[name]] if name in files else loose.get(name.casefold(), [])

    return named


def _fit(rows: list[Row], named: Lookup) -> int:
    return sum(len(cells) > 1 and any(map(named, cells)) for _, cells in rows)


def _rows(sheet: Path, delimiter: str) -> list[Row]:
    try:
        text = unicodedata.normalize("NFC", read_limited(sheet, MAX_SHEET_BYTES).decode("utf-8-sig"))
        if "\0" in text:
            raise UnicodeError
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except UnicodeError:
        raise FacehilError(f"{sheet} is not UTF-8 text. Save it as CSV in UTF-8.") from None
    except csv.Error as error:
        raise FacehilError(f"{sheet} is not a CSV file: {error}.") from None
    return [(line, cells) for line, cells in rows if any(cells) and not cells[0].startswith("# ")]


def _person_column(sheet: Path, above: list[Row], body: list[Row], file_column: int) -> int:
    filled = {column for _, cells in body for column, cell in enumerate(cells) if cell} - {file_column}
    headings = {
        re.sub(r"[\W_]", "", cell.casefold()): column
        for _, cells in above
        for column, cell in enumerate(cells)
        if column in filled
    }
    if any("first_seen_in" in cells for _, cells in above):
        raise FacehilError(f"{sheet} is an attendance sheet, whose names are guesses. Add a labels.csv.")
    for heading in _PERSON_HEADINGS:
        if heading in headings:
            return headings[heading]
    if not filled:
        raise FacehilError(f"{sheet} names nobody. Put each photo's person in a column beside it.")
    if len(filled) > 1:
        raise FacehilError(f"It is unclear which column of {sheet} holds the names. Head that one `person`.")
    return filled.pop()


def _cell(cells: list[str], column: int) -> str:
    return cells[column] if column < len(cells) else ""
