"""The stand-in kernel, whose structures firmware/standin/include/zephyr/kernel.h lays out."""

from collections.abc import Iterable
from ctypes import c_int32

from facehil.chip import Region
from facehil.elf import Elf
from facehil.profile.rtos.base import Rtos, Thread, name_by_symbol, stack_between
from facehil.profile.rtos.memory import Memory, Words
from facehil.profile.rtos.zephyr import OPERATIONS, named_threads

_STACK_START, _STACK_SIZE, _NEXT, _PRIORITY = 4, 8, 12, 20


class StandIn(Rtos):
    symbols = ("_kernel", "scheduler_switch")
    operations = OPERATIONS
    thread_offsets = (_NEXT, _PRIORITY)

    def __init__(self, elf: Elf) -> None:
        self._elf = elf
        self._names = {address: name_by_symbol(elf, address) for address in named_threads(elf)}
        self.current = elf.symbol("_kernel").address
        self._first_ready = self.current + 4
        self.words = (self.current, self._first_ready)

    def control_blocks(self, memory: Memory) -> Iterable[int]:
        return self._names

    def identify(self, word: Words, address: int) -> Thread:
        name = self._names.get(address) or name_by_symbol(self._elf, address)
        return Thread(name, c_int32(word(address + _PRIORITY)).value, name == "idle", address)

    def stack(self, memory: Memory, address: int) -> Region | None:
        bottom = memory.word(address + _STACK_START)
        return stack_between(bottom, bottom + memory.word(address + _STACK_SIZE))

    def ready(self, word: Words, threads: Iterable[int]) -> set[int]:
        ready, thread = set(), word(self._first_ready)
        while thread and thread not in ready:
            ready.add(thread)
            thread = word(thread + _NEXT)
        return ready
