"""Which of a folder's files are enrolled. The rest are probes."""

import posixpath
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from facehil.errors import FacehilError
from facehil.frontends.inputs.folders import Entry, composed
from facehil.util.files import read_limited

MAX_LIST_BYTES = 16 * 2**20


def first_of_each(entries: Sequence[Entry], count: int | None) -> list[Entry]:
    """Each person's first `count` files, or by default the first half."""
    if count is not None and count < 1:
        raise FacehilError(f"Enrol at least one photo a person, not {count}.")
    by_person = defaultdict(list)
    for entry in entries:
        by_person[entry.person].append(entry)
    return [entry for own in by_person.values() for entry in own[: count or (len(own) + 1) // 2]]


def listed_in(file: Path, folder: Path, entries: Sequence[Entry]) -> list[Entry]:
    """The files that an enrol list names, in the folder's order."""
    # Stray bytes are spelt as `composed` spells them, so a list that `find` wrote names its files.
    text = read_limited(file, MAX_LIST_BYTES).decode("utf-8-sig", errors="backslashreplace")
    if "\0" in text:
        raise FacehilError(f"The enrol list {file} is not UTF-8 text. Save it as UTF-8.")
    exact = {composed(entry.path.relative_to(folder).as_posix()): entry for entry in entries}
    loose = defaultdict(list)
    for name, entry in exact.items():
        loose[name.casefold()].append(entry)
    chosen = set()
    for number, line in enumerate(text.splitlines(), 1):
        name = composed(line)
        if name not in exact:  # as Windows, a shell or a spreadsheet would write it
            name = name.strip().rstrip(",;").strip('"').strip().replace("\\", "/")
            name = name and posixpath.normpath(name).removeprefix(f"{folder.absolute()}/")
        matches = [exact[name]] if name in exact else loose[name.casefold()]
        if len(matches) == 1:
            chosen.add(matches[0])
        elif name and not name.startswith("#"):
            raise FacehilError(
                f"Line {number} of {file}, {line[:200]!r}, names no photo in {folder}. "
                f"Give one path a line, in UTF-8, relative to that folder, such as {next(iter(exact))}."
            )
    if not chosen:
        raise FacehilError(f"The enrol list {file} names no photo.")
    return [entry for entry in entries if entry in chosen]
