"""What an RTOS's own data say of its threads, read from outside by symbols and DWARF."""

from functools import lru_cache

from facehil.elf import Elf
from facehil.profile.rtos.base import Rtos, Thread
from facehil.profile.rtos.freertos import FreeRtos
from facehil.profile.rtos.memory import Memory
from facehil.profile.rtos.standin import StandIn
from facehil.profile.rtos.zephyr import Zephyr

__all__ = ["FreeRtos", "Memory", "Rtos", "Thread", "Zephyr", "find_rtos"]


@lru_cache(maxsize=4)
def find_rtos(elf: Elf | None) -> Rtos:
    """The base class stands for bare metal, and for any RTOS that is not known here."""
    for kind in (FreeRtos, StandIn, Zephyr):
        if elf and all(map(elf.find_symbol, kind.symbols)):
            return kind(elf)
    return Rtos()
