"""Zephyr on one core. Its structures change with the version and the configuration, so most needs DWARF."""

from collections.abc import Iterable, Iterator
from ctypes import c_int8
from typing import ClassVar

from facehil.chip import Region
from facehil.elf import Elf
from facehil.profile.rtos.base import Operation, Rtos, Thread, name_by_symbol, stack_between
from facehil.profile.rtos.memory import Memory, Words, byte_at, text_at, words_of

OPERATIONS = {
    "k_msgq_put": Operation("put"),
    "k_msgq_get": Operation("get"),
    "k_queue_append": Operation("put"),
    "k_queue_get": Operation("get"),
    "k_sem_give": Operation("give"),
    "k_sem_take": Operation("take"),
    "k_mutex_unlock": Operation("give", True),
    "k_mutex_lock": Operation("take", True),
}
_USUAL_CURRENT_OFFSET = 8  # after the first CPU's nesting count and interrupt stack
_QUEUED = 0xC0  # in thread_state: bit 7, and bit 6 in early versions


def named_threads(elf: Elf) -> list[int]:
    """Those of K_THREAD_DEFINE, and the kernel's own."""
    names = ("_k_thread_obj_", "z_main_thread", "z_idle_threads")
    return [
        symbol.address for symbol in elf.symbols if symbol.kind == "object" and symbol.name.startswith(names)
    ]


class Zephyr(Rtos):
    symbols = ("_kernel", "z_main_thread")
    operations: ClassVar = OPERATIONS | {f"z_impl_{name}": each for name, each in OPERATIONS.items()}

    def __init__(self, elf: Elf) -> None:
        self._elf = elf
        start = symbol.address if (symbol := elf.find_symbol("z_cstart")) else 0
        self._thread = thread = elf.debug.members("k_thread", start)
        current = elf.debug.members("z_kernel", start).get("cpus.current")
        self.current = elf.symbol("_kernel").address + (current.offset if current else _USUAL_CURRENT_OFFSET)
        self.words = [self.current]
        watched = (
            thread[name]
            for name in ("base.thread_state", "base.prio", "base.pended_on", "name")
            if name in thread
        )
        self.thread_offsets = sorted({at for offset, size in watched for at in words_of(offset, size or 4)})
        if "base.thread_state" not in thread:
            self.why_no_jobs = (
                "The image has no DWARF for Zephyr's struct k_thread. Give zephyr.elf unstripped."
            )

    def control_blocks(self, memory: Memory) -> Iterator[int]:
        yield from (a for a in named_threads(self._elf) if not self._thread or self._saved_sp(memory, a))
        if not (joiners := self._thread.get("join_queue")):
            return
        # Any other has a list of joiners, which points at itself while empty, and a stack.
        for addresses, values in memory.ram(self._elf):
            for address in (addresses[values == addresses] - joiners.offset).tolist():
                stack, variable = self.stack(memory, address), self._elf.variable_at(address)
                is_variable = variable and variable[1:3] == (address, self._thread[""].size_bytes)
                if self._saved_sp(memory, address) in stack if stack else is_variable:
                    yield address

    def identify(self, word: Words, address: int) -> Thread:
        name, priority = self._thread.get("name"), self._thread.get("base.prio")
        by_symbol = name_by_symbol(self._elf, address)
        return Thread(
            (text_at(word, address + name.offset, name.size_bytes) if name else "") or by_symbol,
            c_int8(byte_at(word, address + priority.offset)).value if priority else None,
            by_symbol == "idle",
            address,
        )

    def stack(self, memory: Memory, address: int) -> Region | None:
        if start := self._thread.get("stack_info.start"):
            bottom = memory.word(address + start.offset)
            return stack_between(
                bottom, bottom + memory.word(address + self._thread["stack_info.size"].offset)
            )
        name = name_by_symbol(self._elf, address)
        arrays = map(
            self._elf.find_symbol, (f"_k_thread_stack_{name}", f"z_{name}_stack", f"z_{name}_stacks")
        )
        array = next(filter(None, arrays), None)
        if array is None and "callee_saved.psp" in self._thread:
            array = self._elf.variable_at(self._saved_sp(memory, address))
            array = array if array and "stack" in array.name else None
        return Region(array.address, array.size_bytes) if array else None

    def ready(self, word: Words, threads: Iterable[int]) -> set[int]:
        state = self._thread["base.thread_state"].offset
        return {thread for thread in threads if byte_at(word, thread + state) & _QUEUED}

    def waits_for(self, word: Words, thread: int, subject: int) -> bool:
        return word(thread + self._thread["base.pended_on"].offset) == subject

    def _saved_sp(self, memory: Memory, address: int) -> int:
        return memory.word(address + self._thread["callee_saved.psp"].offset)
