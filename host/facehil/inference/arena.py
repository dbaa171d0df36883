"""How much of its arena TensorFlow Lite Micro uses, from its allocator's own record."""

import numpy as np

from facehil.elf import Elf
from facehil.targets.capabilities import ReadsMemory

_LEAST_ARENA_BYTES = 256
_RECORD_WITHIN_BYTES = 128  # of the arena's end: the allocator is the first thing that it allocates


def arena_use(elf: Elf, memory: ReadsMemory) -> tuple[int, int] | None:
    """Bytes used, as `arena_used_bytes()` counts them, and bytes in all; summed over the arenas.

    The record is the arena's start and end, then the ends of what is used from each. Paint could not tell,
    since the memory planner writes all over the arena while it works.
    """
    if not any("SingleArenaBufferAllocator" in symbol.name for symbol in elf.symbols):
        return None
    found = []
    for variable in elf.variables_in(0, 2**32):
        if variable.size_bytes < _LEAST_ARENA_BYTES:
            continue
        origin = variable.address + -variable.address % 4
        words = np.frombuffer(memory.read_memory(origin, (variable.size_bytes - 3) & ~3), "<u4").astype(
            np.int64
        )
        start, end, head, tail = np.lib.stride_tricks.sliding_window_view(words, 4).T
        at = origin + 4 * np.arange(len(start))
        in_order = (variable.address <= start) & (start <= head) & (head <= tail) & (tail <= at) & (at < end)
        for n in np.flatnonzero(in_order & (end - at <= _RECORD_WITHIN_BYTES)):
            found.append((int(head[n] - start[n] + end[n] - tail[n]), int(end[n] - start[n])))
    return (sum(used for used, _ in found), sum(size for _, size in found)) if found else None
