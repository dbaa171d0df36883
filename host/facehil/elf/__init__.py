"""Image files: ELF with its DWARF, and Intel HEX."""

from facehil.elf.reader import Elf, Section, Symbol, read_elf

__all__ = ["Elf", "Section", "Symbol", "read_elf"]
