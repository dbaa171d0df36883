"""Finds the function that a user names, or says why there is none to profile."""

import re
from pathlib import PurePosixPath

from facehil.elf import Elf, Symbol
from facehil.errors import FacehilError


def find_function(elf: Elf, wanted: str) -> Symbol:
    """By symbol, C++ name, or the name before a suffix such as .constprop.0; `file.c:name` picks a static."""
    file, name = match.groups() if (match := re.fullmatch(r"(.+\.\w+):(?!:)(.+)", wanted)) else ("", wanted)
    code = [symbol for symbol in elf.symbols if symbol.kind != "object" and _is_code(elf, symbol)]
    found = [symbol for symbol in code if symbol.name == name] or [
        symbol for symbol in code if name in (symbol.label, re.split(r"[.(]", symbol.label)[0])
    ]
    if not found:
        if elf.find_symbol(name):
            raise FacehilError(f"{name} is not a function in {elf.path}: it lies outside the code.")
        if elf.symbols and elf.debug.mentions(name):
            raise FacehilError(
                f"{name} has no code of its own in {elf.path}: the compiler inlined it, or nothing calls it. "
                "Mark it __attribute__((noinline)), or profile its caller, whose flame graph shows it."
            )
        return elf.symbol(name)  # raises, with the nearest names
    choices = {symbol.address: f"{_file_name(elf, symbol)}:{symbol.name}".lstrip(":") for symbol in found}
    matching = [symbol for symbol in found if PurePosixPath(file).name in ("", _file_name(elf, symbol))]
    if len({symbol.address for symbol in matching}) != 1:
        raise FacehilError(f"{wanted} does not pick one function. Name {' or '.join(choices.values())}.")
    return matching[0]


def _is_code(elf: Elf, symbol: Symbol) -> bool:
    return symbol.kind == "function" or elf.function_at(symbol.address) is not None


def _file_name(elf: Elf, symbol: Symbol) -> str:
    return PurePosixPath(symbol.file or elf.debug.file_at(symbol.address) or "").name
