"""Where an ELF or Intel HEX file wants to lie in memory."""

import io
from dataclasses import dataclass
from pathlib import Path

from intelhex import IntelHex, IntelHexError

from facehil.chip import Region
from facehil.elf import read_elf
from facehil.errors import FacehilError


@dataclass(frozen=True)
class Layout:
    vector_table: int
    regions: list[Region]


def is_hex(image: Path) -> bool:
    return image.suffix.lower() in (".hex", ".ihex")


def read_content(image: Path) -> IntelHex:
    """The bytes that a programmer would write, by address."""
    if is_hex(image):
        try:
            return IntelHex(io.StringIO(image.read_text(encoding="utf-8-sig")))
        except (IntelHexError, UnicodeDecodeError, OSError) as error:
            raise FacehilError(f"{image} cannot be read as Intel HEX: {error}") from error
    elf, content = read_elf(image), IntelHex()
    for section in elf.sections:
        if section.stored:
            content.puts(section.load_address, elf.read(section.address, section.size_bytes))
    return content


def read_layout(image: Path) -> Layout:
    """The vector table is taken to be at the lowest address that the image fills."""
    if is_hex(image):
        stored = [Region(start, end - start) for start, end in read_content(image).segments()]
        running = []
    else:
        sections = read_elf(image).sections
        stored = [Region(s.load_address, s.size_bytes) for s in sections if s.stored]
        running = [Region(s.address, s.size_bytes) for s in sections]
    if not stored:
        raise FacehilError(f"{image} holds nothing to load.")
    return Layout(min(region.origin for region in stored), stored + running)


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
