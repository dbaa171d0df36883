"""How much flash, SRAM and stack an image takes."""

import shlex
from pathlib import Path

from facehil.chip import Region
from facehil.elf import Elf
from facehil.elf.image_file import is_hex, read_content
from facehil.elf.stacks import main_stack
from facehil.errors import FacehilError, FirmwareError, NotMeasurableError
from facehil.firmware.readings import Reading
from facehil.footprint import measure_footprint
from facehil.footprint.model import TITLES, Memory
from facehil.targets.base import Target
from facehil.targets.capabilities import WritesMemory, require_memory

_PAINT = b"\xaa"  # Zephyr's own
_KNOWN_PAINTS = (_PAINT * 4, b"\xa5" * 4, b"\xcc" * 4, b"\xef" * 4, b"\xef\xbe\xad\xde")
_MOST_PAINTED_BYTES = 4 << 20


def memory_use(image: Path, memory: Memory) -> Reading:
    if is_hex(image):
        if memory == "sram":
            raise NotMeasurableError("A HEX file does not say how much SRAM it needs. Give the ELF.")
        return Reading(what="Flash", value=len(read_content(image)), image=image)
    parts = measure_footprint(image).symbol_bytes(memory)
    hint = f"See `facehil footprint {shlex.quote(str(image))}`."
    return Reading(
        what=TITLES[memory], value=sum(parts.values()), parts=parts, hint=hint, image=image, memory=memory
    )


def paint_stacks(target: WritesMemory, elf: Elf) -> list[Region]:
    """Before the first instruction runs. Returns the places where start-up code will leave the paint."""
    # An RTOS keeps its threads' stacks in sections with such names.
    regions = [
        Region(section.address, section.size_bytes)
        for section in elf.sections
        if not section.stored and any(word in section.name.lower() for word in ("stack", "noinit"))
    ]
    filled = (Region(s.address, s.size_bytes) for s in elf.sections if s.stored or "bss" in s.name)
    if (main := main_stack(elf)) and not any(main.origin in section for section in filled):
        regions.append(main)
    regions = [region for region in regions if 0 < region.size_bytes <= _MOST_PAINTED_BYTES]
    for region in regions:
        target.write_memory(region.origin, _PAINT * region.size_bytes)
    return regions


def stack_use(target: Target, image: Path, elf: Elf, array: str | None, painted: list[Region]) -> Reading:
    """The high-water mark: all above the paint that is left at the bottom."""
    if array:
        symbol = elf.symbol(array)
        if not symbol.size_bytes:
            raise FacehilError(f"{array} has no size. Name the array that holds the stack.")
        region, what = Region(symbol.address, symbol.size_bytes), f"Stack {array}"
    elif found := main_stack(elf):
        region, what = found, "Main stack"
    else:
        raise NotMeasurableError("The image does not show where its main stack ends. Name the stack's array.")
    words = require_memory(target).read_memory(region.origin, region.size_bytes)
    if words[:4] not in _KNOWN_PAINTS and not any(region.origin in place for place in painted):
        raise NotMeasurableError(
            f"{what} is not painted. Fill it with 0xAA or 0xA5 at start-up (in Zephyr, CONFIG_INIT_STACKS), "
            "or keep it out of .bss and use the renode target."
        )
    untouched = 0
    while words[untouched : untouched + 4] in _KNOWN_PAINTS:
        untouched += 4
    if not untouched:
        raise FirmwareError(
            f"Stack overflow: {what[0].lower()}{what[1:]} has {region.size_bytes:,} bytes, and its last word "
            f"at {region.origin:#010x} was overwritten. A heap that starts there does the same."
        )
    room = f"It has {region.size_bytes:,} bytes."
    return Reading(what=what, value=region.size_bytes - untouched, hint=room, remark=room, image=image)
