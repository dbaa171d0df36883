"""The one interface behind which each RTOS is read."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, NamedTuple

from facehil.chip import Region
from facehil.elf import Elf, Symbol
from facehil.profile.rtos.memory import Memory, Words

Verb = Literal["put", "get", "give", "take"]
MOST_STACK_BYTES = 1 << 20


@dataclass(frozen=True)
class Thread:
    name: str
    priority: int | None = None  # in the RTOS's own numbers
    is_idle: bool = False
    address: int = 0  # of its control block
    stack: Region | None = None
    stack_unused_bytes: int | None = None  # the paint that is left, as the RTOS itself counts it


class Operation(NamedTuple):
    verb: Verb
    is_on_mutex: bool = False


class Rtos:
    """Methods that take `word` read only the watched words, so they also work on a copy of those."""

    symbols: ClassVar[Sequence[str]] = ()  # by which its images are known
    operations: ClassVar[Mapping[str, Operation]] = {}  # by function; each takes its object first
    # Functions that wait until the tick at their first argument's address, plus their second.
    periodic_delays: Sequence[str] = ()
    paint: ClassVar[bytes] = b"\xaa"
    urgency: ClassVar[int] = -1  # the sign of a step to a more urgent priority

    current = 0  # the address of the pointer to the running thread
    words: Sequence[int] = ()
    thread_offsets: Sequence[int] = ()
    why_no_jobs = ""  # if it cannot be told when a thread is ready

    def control_blocks(self, memory: Memory) -> Iterable[int]:
        return ()

    def identify(self, word: Words, address: int) -> Thread:
        """Without its stack."""
        raise NotImplementedError

    def stack(self, memory: Memory, address: int) -> Region | None:
        return None

    def ready(self, word: Words, threads: Iterable[int]) -> set[int]:
        return set()

    def waits_for(self, word: Words, thread: int, subject: int) -> bool:
        """Whether a blocked thread waits for the object of its latest operation."""
        return True

    def wake_tick(self, word: Words, thread: int) -> int | None:
        """When a blocked thread's delay or timeout ends."""
        return None

    def ticks_since(self, word: Words, tick: int) -> int:
        raise NotImplementedError

    def operation(self, function: str, second_argument: int, first_word: int) -> Operation:
        return self.operations[function]

    def heap_peak_bytes(self, memory: Memory) -> int | None:
        """Since start-up, if the RTOS has a heap that keeps the figure."""
        return None

    def threads(self, memory: Memory) -> list[Thread]:
        """Those that exist now, in address order."""
        addresses = {*self.control_blocks(memory), memory.word(self.current) if self.current else 0}
        threads = []
        for address in sorted(filter(memory.holds, addresses - {0})):
            stack = self.stack(memory, address)
            content = memory.read(stack.origin, stack.size_bytes) if stack else b""
            unused_bytes = self.unused_bytes(len(content) - len(content.lstrip(self.paint)))
            is_painted = self.paint * 16 in content
            thread = self.identify(memory.word, address)
            threads.append(
                replace(thread, stack=stack, stack_unused_bytes=unused_bytes if is_painted else None)
            )
        names = distinct(thread.name for thread in threads)
        return [replace(thread, name=name) for thread, name in zip(threads, names, strict=True)]

    def unused_bytes(self, painted_bytes: int) -> int:
        return painted_bytes


def distinct(names: Iterable[str]) -> list[str]:
    uses, numbered = Counter[str](), []
    for name in names:
        uses[name] += 1
        numbered.append(name if uses[name] == 1 else f"{name} ({uses[name]})")
    return numbered


def find_static(elf: Elf, name: str) -> Symbol | None:
    """Link-time optimisation gives a static variable's name a suffix."""
    renamed = (s for s in elf.symbols if s.name.startswith(f"{name}.") and s.kind == "object")
    return elf.find_symbol(name) or next(renamed, None)


def stack_between(bottom: int, top: int) -> Region | None:
    return Region(bottom, top - bottom) if bottom and 0 < top - bottom <= MOST_STACK_BYTES else None


def owning_thread(variable: Symbol) -> str | None:
    """As K_THREAD_DEFINE and Zephyr's own threads name their control blocks and stacks."""
    found = re.match(r"_k_thread_(?:obj|stack)_(\w+)|z_(main|idle)_(?:thread|stack)s?", variable.name)
    return found[1] or found[2] if found else None


def name_by_symbol(elf: Elf, address: int) -> str:
    variable = elf.variable_at(address)
    if variable is None:
        return f"thread at {address:#010x}"
    offset = f"+{address - variable.address:#x}" if address > variable.address else ""
    return owning_thread(variable) or variable.label + offset
