"""Exceptions by the names that the chip's manual gives them."""

import re
from dataclasses import dataclass
from functools import cached_property

from facehil.chip import Board
from facehil.elf import Elf
from facehil.elf.vectors import find_vector_table
from facehil.errors import FacehilError

FIRST_IRQ, MOST_EXCEPTIONS = 16, 256
_OF_THE_CORE = {
    0: "exception", 2: "NMI", 3: "HardFault", 4: "MemManage", 5: "BusFault", 6: "UsageFault",
    11: "SVCall", 12: "DebugMonitor", 14: "PendSV", 15: "SysTick",
}  # fmt: skip
_CMSIS_HANDLER = re.compile(r"(\w+)_IRQHandler")


@dataclass(frozen=True)
class Interrupts:
    """From the board's file, or else from handlers that are named as in CMSIS."""

    board: Board | None = None
    elf: Elf | None = None

    def name(self, number: int) -> str:
        if number < FIRST_IRQ:
            return _OF_THE_CORE.get(number, f"exception {number}")
        listed = self.board.interrupts.items() if self.board else ()
        if name := next((name for name, irq in listed if irq == number - FIRST_IRQ), ""):
            return name
        handlers = [found[1] for found in map(_CMSIS_HANDLER.fullmatch, self._handlers(number)) if found]
        return handlers[0] if len(handlers) == 1 else f"IRQ {number - FIRST_IRQ}"

    def number(self, name: str) -> int:
        if found := re.fullmatch(r"IRQ (\d{1,3})", name):
            numbers = [number] if (number := FIRST_IRQ + int(found[1])) < MOST_EXCEPTIONS else []
        else:
            numbers = [number for number in range(2, MOST_EXCEPTIONS) if self.name(number) == name]
        if not numbers:
            raise FacehilError(
                f"There is no interrupt {name!r}. Name one as in SysTick, USART2 or EXTI0, "
                "or by number as IRQ 38."
            )
        return numbers[0]

    def _handlers(self, number: int) -> list[str]:
        if self.elf is None or self.board is None:
            return []
        vector = self.elf.read(self._table + 4 * number, 4)
        return self._functions.get(int.from_bytes(vector, "little") - 1, [])

    @cached_property
    def _table(self) -> int:
        assert self.elf and self.board
        return find_vector_table(self.elf.path, self.board.vector_table).address

    @cached_property
    def _functions(self) -> dict[int, list[str]]:
        names: dict[int, list[str]] = {}
        for symbol in self.elf.symbols if self.elf else ():
            names.setdefault(symbol.address, []).append(symbol.name)
        return names
