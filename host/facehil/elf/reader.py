"""The one reader of ELF images: sections, segments, symbols and, through `dwarf`, source lines."""

import difflib
import io
import struct
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from elftools.common.exceptions import ELFError
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from facehil.elf.dwarf import DebugInfo
from facehil.errors import FacehilError
from facehil.util.files import read_limited

MAX_FILE_BYTES = 512 * 2**20  # debug information can be a hundred times the code

SymbolKind = Literal["function", "object", "label"]
_KINDS: dict[int, SymbolKind] = {0: "label", 1: "object", 2: "function", 6: "object"}
_STT_TLS, _STT_FILE = 6, 4
_STB_LOCAL, _STB_WEAK = 0, 2


class Symbol(NamedTuple):
    name: str
    address: int  # without the Thumb bit
    size_bytes: int
    kind: SymbolKind
    section_index: int
    weak: bool
    local: bool
    file: str  # the symbol table names one only for local symbols

    @property
    def label(self) -> str:
        """The name as it was written: C++ names are demangled."""
        if not self.name.startswith("_Z"):
            return self.name
        import cxxfilt

        try:
            return cxxfilt.demangle(self.name)
        except cxxfilt.Error:
            return self.name


@dataclass(frozen=True)
class Section:
    """A section that takes memory on the device."""

    index: int
    name: str
    address: int
    load_address: int
    size_bytes: int
    alignment_bytes: int
    stored: bool  # the image holds its bytes, unlike .bss
    writable: bool
    executable: bool


@dataclass(frozen=True, repr=False)
class Segment:
    address: int
    load_address: int
    data: bytes
    memory_bytes: int


class Elf:
    """A linked 32-bit Arm image. `read_elf` shares one instance, and so its caches, between callers."""

    def __init__(self, path: Path, content: bytes) -> None:
        self.path = path
        self._content = content
        if not content.startswith(b"\x7fELF"):
            raise FacehilError(f"{path} is not an ELF file. Give the linker's output, not a .hex or .bin.")
        try:
            self._file = ELFFile(io.BytesIO(content))
            self._check_kind()
            self._headers = list(self._file.iter_sections())
            self._programs = [segment.header for segment in self._file.iter_segments()]
            self.entry: int = self._file["e_entry"] & ~1
            self.segments = [
                Segment(load.p_vaddr, load.p_paddr, self._slice(load.p_offset, load.p_filesz), load.p_memsz)
                for load in self._programs
                if load.p_type == "PT_LOAD"
            ]
            self.sections = self._read_sections()
            self.symbols = self._read_symbols()
        except (ELFError, struct.error, ValueError, OverflowError) as error:
            raise FacehilError(f"{path} is damaged or cut short ({error}). Build it again.") from error
        self.debug = DebugInfo(self._file)

    def find_symbol(self, name: str) -> Symbol | None:
        """A global symbol wins over local ones of the same name."""
        return self._by_name.get(name)

    def symbol(self, name: str) -> Symbol:
        if found := self.find_symbol(name):
            return found
        if not self.symbols:
            raise FacehilError(f"{self.path} has no symbols, so none named {name!r}. Do not strip it.")
        similar = difflib.get_close_matches(name, self._by_name)
        hint = f" Did you mean {' or '.join(similar)}?" if similar else ""
        raise FacehilError(f"{self.path} has no symbol named {name!r}.{hint}")

    @cached_property
    def functions(self) -> list[Symbol]:
        """In address order, without aliases. One with no size, as in assembly, runs up to the next."""
        code = {section.index: section for section in self.sections if section.executable}
        candidates = [symbol for symbol in self.symbols if symbol.section_index in code]
        candidates.sort(key=lambda s: (s.address, s.kind != "function", -s.size_bytes, s.weak, s.local))
        starts: list[Symbol] = []
        for symbol in candidates:
            in_same_section = starts and starts[-1].section_index == symbol.section_index
            if in_same_section and symbol.kind == "label" and symbol.local and not starts[-1].size_bytes:
                continue  # a branch target inside an assembly function
            if not starts or symbol.address >= starts[-1].address + max(starts[-1].size_bytes, 1):
                starts.append(symbol)
            elif symbol.kind == "function" and symbol.size_bytes and symbol.address > starts[-1].address:
                starts.append(symbol)  # a second entry point, as in libgcc's floating point
        functions = []
        for symbol, following in zip(starts, [*starts[1:], None], strict=False):
            section = code[symbol.section_index]
            end = min(section.address + section.size_bytes, following.address if following else 1 << 32)
            if symbol.kind != "object" and end > symbol.address:
                functions.append(symbol._replace(size_bytes=symbol.size_bytes or end - symbol.address))
        return functions

    def function_at(self, address: int) -> Symbol | None:
        return _covering(self.functions, address & ~1)

    def variable_at(self, address: int) -> Symbol | None:
        """The writable object that holds this address."""
        return _covering(self._variables, address)

    def describe(self, address: int) -> str:
        """For messages: `main+0x1c (main.c:42)`, or as much of it as is known."""
        function = self.function_at(address)
        if function is None:
            return f"{address:#010x}"
        line = self.debug.line_at(address & ~1)
        place = f" ({Path(line.file).name}:{line.number})" if line else ""
        return f"{function.label}+{(address & ~1) - function.address:#x}{place}"

    def read(self, address: int, size_bytes: int) -> bytes:
        """The image's bytes at a run-time address; fewer, or none, where it stores none."""
        for segment in self.segments:
            if 0 <= (offset := address - segment.address) < len(segment.data):
                return segment.data[offset : offset + size_bytes]
        return b""

    @cached_property
    def _by_name(self) -> dict[str, Symbol]:
        return {symbol.name: symbol for symbol in self.symbols}  # ELF lists local symbols first

    @cached_property
    def _variables(self) -> list[Symbol]:
        writable = {section.index for section in self.sections if section.writable}
        variables = (s for s in self.symbols if s.size_bytes and s.section_index in writable)
        return sorted(variables, key=lambda symbol: symbol.address)

    def _check_kind(self) -> None:
        file = self._file
        if file["e_machine"] != "EM_ARM" or file.elfclass != 32 or not file.little_endian:
            raise FacehilError(
                f"{self.path} is built for {file.get_machine_arch()}, not for little-endian 32-bit Arm. "
                "Give a Cortex-M image."
            )
        if file["e_type"] == "ET_REL":
            raise FacehilError(f"{self.path} is an object file. Give the linked image.")

    def _slice(self, offset: int, size_bytes: int) -> bytes:
        if size_bytes and offset + size_bytes > len(self._content):
            raise ValueError("it ends before its contents do")
        return self._content[offset : offset + size_bytes]

    def _read_sections(self) -> list[Section]:
        sections = []
        for index, section in enumerate(self._headers):
            header, flags = section.header, section["sh_flags"]
            stored = header.sh_type != "SHT_NOBITS"
            if not flags & SH_FLAGS.SHF_ALLOC or not header.sh_size:
                continue
            if flags & SH_FLAGS.SHF_TLS and not stored:
                continue  # .tbss is only a size: each thread's copy lies in its stack
            load_addresses = (
                load.p_paddr + header.sh_offset - load.p_offset
                for load in self._programs
                if stored
                and load.p_type == "PT_LOAD"
                and 0 <= header.sh_offset - load.p_offset < load.p_filesz
            )
            sections.append(
                Section(
                    index,
                    section.name,
                    header.sh_addr,
                    next(load_addresses, header.sh_addr),
                    header.sh_size,
                    header.sh_addralign,
                    stored,
                    writable=bool(flags & SH_FLAGS.SHF_WRITE),
                    executable=bool(flags & SH_FLAGS.SHF_EXECINSTR),
                )
            )
        return sections

    def _read_symbols(self) -> list[Symbol]:
        table = next((section for section in self._headers if section["sh_type"] == "SHT_SYMTAB"), None)
        if table is None:
            return []
        strings = self._headers[table["sh_link"]]
        names = self._slice(strings["sh_offset"], strings["sh_size"])
        tls_address = next((program.p_vaddr for program in self._programs if program.p_type == "PT_TLS"), 0)
        symbols, file = [], ""
        # Unpacked here because pyelftools takes thirty times as long.
        entries = struct.iter_unpack("<IIIBxH", self._slice(table["sh_offset"], table["sh_size"]))
        for name_offset, value, size_bytes, info, section_index in entries:
            name = names[name_offset : names.index(0, name_offset)].decode(errors="replace")
            binding, type_ = divmod(info, 16)
            if type_ == _STT_FILE:
                file = name
            elif type_ in _KINDS and section_index and name and not name.startswith("$"):
                kind, local = _KINDS[type_], binding == _STB_LOCAL
                address = value & ~1 if kind == "function" else value + tls_address * (type_ == _STT_TLS)
                weak = binding == _STB_WEAK
                symbols.append(
                    Symbol(name, address, size_bytes, kind, section_index, weak, local, file if local else "")
                )
        return symbols


def _covering(symbols: list[Symbol], address: int) -> Symbol | None:
    index = bisect_right(symbols, address, key=lambda symbol: symbol.address) - 1
    return (
        symbols[index]
        if index >= 0 and address < symbols[index].address + symbols[index].size_bytes
        else None
    )


_parse = lru_cache(maxsize=8)(Elf)


def read_elf(path: Path) -> Elf:
    if not path.is_file():
        raise FacehilError(f"There is no ELF file at {path}.")
    return _parse(path, read_limited(path, MAX_FILE_BYTES))
