"""Finds the function that a user names, or says why there is none to profile."""

import re
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath

from facehil.elf import Elf, Symbol
from facehil.elf.names import bare_name
from facehil.errors import FacehilError

_FILE_FIRST = re.compile(r"(?P<file>[^(<]+\.\w+):(?!:)(?P<name>.+)")
_FILE_LAST = re.compile(
    r"(?P<name>.+) \((?P<file>global|[^()]+\.[\w.-]+)\)"
)  # as a profile tells twins apart
_CHOICES_SHOWN = 8


def as_place(text: str) -> str | int:
    """An address, if it is written as one. Otherwise it names a symbol."""
    return int(text, 0) if re.fullmatch(r"0[xX][0-9a-fA-F]{1,8}|[1-9]\d{0,9}|0", text) else text


def find_function(elf: Elf, wanted: str) -> Symbol:
    """By symbol, or by as much of its C++ or Rust name as picks it; `file.c:name` picks among files."""
    parts = _FILE_FIRST.fullmatch(wanted) or _FILE_LAST.fullmatch(wanted)
    file, name = (PurePosixPath(parts["file"]).name, parts["name"]) if parts else ("", wanted)
    code = [symbol for symbol in elf.symbols if symbol.kind != "object" and _is_code(elf, symbol)]
    candidates: list[Symbol] = []
    for names_it in _ways_to_name(name):
        found = list(filter(names_it, code))
        matching = [symbol for symbol in found if not file or file in _file_names(elf, symbol)]
        if len({symbol.address for symbol in matching}) == 1:
            return matching[0]
        candidates = matching or candidates or found
        if matching:
            break
    if candidates:
        raise FacehilError(f"{wanted} does not pick one function. Name {_choices(elf, candidates)}.")
    if elf.find_symbol(name):
        raise FacehilError(f"{name} is not a function in {elf.path}: it lies outside the code.")
    if elf.symbols and elf.debug.mentions(bare_name(name).rpartition("::")[2]):
        raise FacehilError(
            f"{name} has no code of its own in {elf.path}: the compiler inlined it, or nothing calls it. "
            "Mark it __attribute__((noinline)), or profile its caller, whose flame graph shows it."
        )
    return elf.symbol(name)  # raises, with the nearest names


def _ways_to_name(name: str) -> Iterator[Callable[[Symbol], bool]]:
    """The most exact first. Demanglers differ in their spaces."""
    packed = re.sub(r" \[clone (\S+)\]| ", r"\1", name)
    within = re.compile(rf"(?:^|::| ){' ?'.join(map(re.escape, packed))}(?:$|[(.]| const)")
    yield lambda symbol: symbol.name == name
    yield lambda symbol: symbol.label.replace(" ", "") == packed
    yield lambda symbol: bare_name(symbol.label) == name
    yield lambda symbol: bare_name(symbol.label).endswith(f"::{name}")
    yield lambda symbol: bool(re.search("[(<]", name) and within.search(symbol.label))


def _choices(elf: Elf, symbols: list[Symbol]) -> str:
    distinct = list({symbol.address: symbol for symbol in symbols}.values())
    labels = [f"{_file_names(elf, symbol)[0]}:{symbol.label}".lstrip(":") for symbol in distinct]
    names = [label if labels.count(label) == 1 else s.name for s, label in zip(distinct, labels, strict=True)]
    more = f", or one of {len(names) - _CHOICES_SHOWN} more" if len(names) > _CHOICES_SHOWN else ""
    return " or ".join(names[:_CHOICES_SHOWN]) + more


def _is_code(elf: Elf, symbol: Symbol) -> bool:
    return symbol.kind == "function" or elf.function_at(symbol.address) is not None


def _file_names(elf: Elf, symbol: Symbol) -> list[str]:
    """The file that was compiled, and then the others that a user may know it by, such as its header."""
    compiled, line = elf.debug.file_at(symbol.address), elf.debug.line_at(symbol.address)
    paths = (symbol.file or compiled, compiled, line and line.file, symbol.file or "global")
    return [PurePosixPath(path or "").name for path in paths]
