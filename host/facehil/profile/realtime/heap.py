"""The bytes that calls of an allocator have taken and not given back."""

from collections import Counter
from collections.abc import Callable

# How each allocator's first two arguments give the size.
ALLOCATORS: dict[str, Callable[[int, int], int]] = {
    **dict.fromkeys(("malloc", "pvPortMalloc", "k_malloc"), lambda size, _: size),
    **dict.fromkeys(("calloc", "pvPortCalloc", "k_calloc"), lambda count, size: count * size),
    **dict.fromkeys(("realloc", "k_realloc", "aligned_alloc", "k_aligned_alloc"), lambda _, size: size),
    **dict.fromkeys(("k_heap_alloc", "_malloc_r"), lambda _, size: size),
}
# Which argument is the block.
DEALLOCATORS = {"free": 0, "vPortFree": 0, "k_free": 0, "k_heap_free": 1, "_free_r": 1}


class Heap:
    def __init__(self) -> None:
        self.peak_bytes = 0
        self.peak_by_caller = Counter[int]()
        self.failures = 0
        self._blocks: dict[int, tuple[int, int]] = {}  # size and caller, by address
        self._by_caller = Counter[int]()
        self._bytes = 0

    def allocated(self, function: str, address: int, first: int, second: int, caller: int) -> None:
        size_bytes = ALLOCATORS[function](first, second)
        if not address:
            self.failures += size_bytes > 0
            return
        if function.endswith("realloc"):
            self.freed(first)
        self.freed(address)  # one allocator may call another
        self._blocks[address] = size_bytes, caller
        self._by_caller[caller] += size_bytes
        self._bytes += size_bytes
        if self._bytes >= self.peak_bytes:
            self.peak_bytes, self.peak_by_caller = self._bytes, +self._by_caller

    def freed(self, address: int) -> None:
        size_bytes, caller = self._blocks.pop(address, (0, 0))
        self._by_caller[caller] -= size_bytes
        self._bytes -= size_bytes
