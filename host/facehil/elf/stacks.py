"""Where an image's stacks lie."""

from facehil.chip import Region
from facehil.elf import Elf
from facehil.elf.image_file import read_layout

_CMSIS_LIMIT = "__StackLimit"
_ST_RESERVE = "._user_heap_stack"  # only the least that the stack may need: it can use all the free memory
_SAME_MEMORY_BYTES = 16 << 20


def main_stack(elf: Elf) -> Region | None:
    """From the first stack pointer down to the array or section that holds it, or else to the variables."""
    top = read_layout(elf.path).stack_top
    limit = elf.find_symbol(_CMSIS_LIMIT)
    below = [s for s in elf.sections if s.writable and top - _SAME_MEMORY_BYTES < s.address < top]
    if limit and limit.address < top:
        bottom = limit.address
    elif array := elf.variable_at(top - 1):
        bottom = array.address
    elif below:
        last = max(below, key=lambda section: section.address)
        end = last.address + last.size_bytes
        if last.name == _ST_RESERVE and (reserve := elf.find_symbol("_Min_Stack_Size")):
            bottom = end - reserve.address
        elif end < top:
            bottom = end
        else:
            variables = (s for s in elf.symbols if s.section_index == last.index and s.size_bytes)
            bottom = max([last.address, *(s.address + s.size_bytes for s in variables if s.address < top)])
    else:
        return None
    bottom += -bottom % 4
    return Region(bottom, top - bottom)
