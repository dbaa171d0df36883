"""Where an ELF or Intel HEX file wants to lie in memory."""

import io
import struct
from dataclasses import dataclass
from pathlib import Path

from intelhex import IntelHex, IntelHexError

from facehil.chip import Region
from facehil.elf import read_elf
from facehil.errors import FacehilError
from facehil.util.files import read_limited

MAX_HEX_BYTES = 64 * 2**20
_SRAM_ADDRESSES = range(0x1000_0000, 0x4000_0000)


@dataclass(frozen=True)
class Layout:
    vector_table: int
    stack_top: int
    regions: list[Region]


def is_hex(image: Path) -> bool:
    return image.suffix.lower() in (".hex", ".ihex")


def read_content(image: Path) -> IntelHex:
    """The bytes that a programmer would write, by address."""
    if is_hex(image):
        try:
            records = read_limited(image, MAX_HEX_BYTES).decode("utf-8-sig").split()
            return IntelHex(io.StringIO("\n".join(records)))
        except (IntelHexError, UnicodeDecodeError) as error:
            raise FacehilError(f"{image} cannot be read as Intel HEX: {error}") from error
    elf, content = read_elf(image), IntelHex()
    for section in elf.sections:
        if section.stored:
            content.puts(section.load_address, elf.read(section.address, section.size_bytes))
    return content


def read_layout(image: Path) -> Layout:
    """The vector table is taken to be at the lowest address that the image fills."""
    if is_hex(image):
        content = read_content(image)
        stored, running = [Region(start, end - start) for start, end in content.segments()], []
        head = content.tobinstr(start=content.minaddr(), size=8) if stored else b""
    else:
        elf = read_elf(image)
        stored = [Region(s.load_address, s.size_bytes) for s in elf.sections if s.stored]
        running = [Region(s.address, s.size_bytes) for s in elf.sections]
        first = min((s for s in elf.sections if s.stored), key=lambda s: s.load_address, default=None)
        head = elf.read(first.address, 8) if first else b""
    if not stored:
        raise FacehilError(f"{image} holds nothing to load.")
    stack_top, reset_vector = struct.unpack("<II", head.ljust(8, b"\0"))
    # Many linker scripts give the stack no section, only the top of the SRAM.
    stack = [Region(stack_top - 4, 4)] if stack_top in _SRAM_ADDRESSES and reset_vector & 1 else []
    return Layout(min(region.origin for region in stored), stack_top, stored + running + stack)


def check_fit(image: Path, layout: Layout, memories: list[Region]) -> None:
    def end_of_memory_from(address: int) -> int:
        while holder := next((memory for memory in memories if address in memory), None):
            address = holder.origin + holder.size_bytes
        return address

    for region in sorted(layout.regions, key=lambda region: region.origin):
        end = end_of_memory_from(region.origin)
        if end == region.origin:
            raise FacehilError(
                f"{image.name} needs memory at {region.origin:#010x}, where the platform has none. "
                "It is too large for this chip, or was linked for another."
            )
        if (excess_bytes := region.origin + region.size_bytes - end) > 0:
            raise FacehilError(
                f"{image.name} is too large for the chip: "
                f"it runs {excess_bytes:,} bytes past the memory that ends at {end:#010x}."
            )
