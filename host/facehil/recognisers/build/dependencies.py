"""What a build read, so that a later one can tell whether it would read the same."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

# By path; None where there is no file. Paths stay as the compiler spelt them, and may be relative.
Snapshot = dict[str, list[int] | None]

_HAS_INCLUDE = re.compile(rb'__has_(?:include|embed)\w*\s*\(\s*[<"]([^>"\n]+)')
_ASSEMBLER_INCLUDE = re.compile(rb"incbin|\.include\b", re.IGNORECASE)


def read_depfile(path: Path) -> set[str]:
    """Takes the phony targets, one a line, since GNU ld does not escape the spaces in its list."""
    lines = os.fsdecode(path.read_bytes()).splitlines()[1:]
    return {re.sub(r"\\([ #])|\$(\$)", r"\1\2", line[:-1]) for line in lines if line.endswith(":")}


def with_shadows(files: set[str], include_dirs: Iterable[str]) -> set[str] | None:
    """Adds each path where a new file could be found in place of one of these.

    None if the list may be incomplete: clang does not report what its assembler reads.
    """
    if not all(Path(file).is_file() for file in files):
        return None
    texts = [Path(file).read_bytes() for file in files if not file.endswith((".a", ".o"))]
    if any(map(_ASSEMBLER_INCLUDE.search, texts)):
        return None
    folders = {Path(), *map(Path, include_dirs), *(Path(file).parent for file in files)}
    names = {os.fsdecode(name) for text in texts for name in _HAS_INCLUDE.findall(text)}
    for file in map(Path, files):
        names |= {str(file.relative_to(folder)) for folder in folders.intersection(file.parents)}
    return files | {str(_first_missing(folder / name)) for folder in folders for name in names}


def snapshot(paths: Iterable[str]) -> Snapshot:
    return {path: _signature(path) for path in paths}


def changed_since(files: Snapshot, time_ns: int) -> bool:
    return any(signature[0] >= time_ns for signature in files.values() if signature)


def _first_missing(path: Path) -> Path:
    """One folder that is absent stands for all the files that it could hold."""
    return path if path.parent.exists() else _first_missing(path.parent)


def _signature(path: str) -> list[int] | None:
    """The change time comes first. Unlike the modification time, no tool can set it back."""
    try:
        status = os.stat(path)  # noqa: PTH116  (a Path for each would double a warm build's time)
    except OSError:
        return None
    return [status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino]
