"""Follows which thread or handler has the core.

A thread is known by where the context switch saved its r4 to r11, since that is where it is restored from.
This needs nothing from the RTOS; its symbols only give the names.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from facehil.elf import Elf
from facehil.profile.interrupts import Interrupts
from facehil.profile.rtos import FreeRtos, Thread, Zephyr
from facehil.profile.rtos.base import distinct, owning_thread
from facehil.profile.stacks import CallTree, Stack
from facehil.profile.timeline import Event, Lane, Timeline

_SWITCHING_HANDLERS = ("PendSV", "SVCall")
_OPERATIONS = {*Zephyr.operations, *FreeRtos.operations}
_CONTROL_BLOCK_BYTES = 128  # Zephyr saves the registers within these


def moves_thread_registers(opcodes: np.ndarray) -> np.ndarray:
    """Which opcodes are an LDM or STM of r4 to r11 whose base is not the stack pointer."""
    form = opcodes & 0x0FF0_FFC0
    return ((form == 0x0FF0_E880) | (form == 0x0FF0_E900)) & (opcodes & 0xF != 13)


def queue_operation(function_name: str) -> str | None:
    return function_name.removeprefix("z_impl_") if function_name in _OPERATIONS else None


def queue_at(elf: Elf, address: int) -> str:
    """The variable at an address that a queue operation reads, unless it is the RTOS's own or a stack."""
    variable = elf.variable_at(address)
    if (
        variable is None
        or re.search("^_kernel$|stack|^ucHeap$|^(px|ux|x)(Current|Scheduler|Critical)", variable.name)
        or owning_thread(variable)
    ):
        return ""
    return variable.label


@dataclass(frozen=True)
class Names:
    """What the board and the RTOS call those that run."""

    interrupts: Interrupts = field(default_factory=Interrupts)
    threads: Sequence[Thread] = ()

    def thread_at(self, address: int) -> str | None:
        """The one whose stack, or else whose control block, holds the address."""
        by_stack = [thread for thread in self.threads if thread.stack and address in thread.stack]
        by_block = [thread for thread in self.threads if 0 <= address - thread.address < _CONTROL_BLOCK_BYTES]
        return next((thread.name for thread in reversed(by_stack or by_block)), None)


class Core:
    def __init__(self, elf: Elf, names: Names) -> None:
        self.sleep = Lane("asleep")
        self._names = names
        self.tree = CallTree()
        self.timeline = Timeline()
        self.lanes: list[Lane] = []
        self._elf = elf
        self._thread = self._stack(self._lane())
        self._handlers: list[Stack] = []
        self._handler_lanes: dict[int, Lane] = {}
        self._parked: dict[int, Stack] = {}
        self._first_seen_at: dict[int, Lane] = {}
        self.running = self._thread
        self._running_since = 0

    def enter_exception(self, number: int, now: int) -> None:
        if number not in self._handler_lanes:
            name = self._names.interrupts.name(number)
            self._handler_lanes[number] = self._lane(name, is_handler=True)
        lane = self._handler_lanes[number]
        # No exception pre-empts itself, so if this one is active, a reset has abandoned it.
        while number and any(handler.lane is lane for handler in self._handlers):
            self._handlers.pop().pop_to(0, now)
        self._handlers.append(self._stack(lane))
        self._hand_over(now)

    def leave_exception(self, now: int) -> None:
        self.running.pop_to(0, now)
        if self._handlers:
            self._handlers.pop()
        else:
            self._thread.lane.name, self._thread.lane.is_handler = "handler under way", True
            self._thread = self._stack(self._lane())
        self._hand_over(now)

    def fall_asleep(self, now: int, until: int) -> None:
        self._hand_over(now)
        self.timeline.add(Event(now, until, self.sleep))
        self._running_since = until

    def move_registers(self, address: int, saving: bool) -> None:
        if self.running.lane.name not in _SWITCHING_HANDLERS:
            return
        if saving:
            self._parked[address] = self._thread
        elif address in self._parked:
            self._thread = self._parked.pop(address)
        else:
            if address not in self._first_seen_at:
                self._first_seen_at[address] = self._lane()
            self._thread = self._stack(self._first_seen_at[address])
        if not self._thread.lane.name:
            variable = self._elf.variable_at(address)
            owner = variable.label if variable else f"{address:#010x}"
            self._thread.lane.name = self._thread_at(address) or f"thread in {owner}"

    def finish(self, now: int, first_push_address: int) -> None:
        """Close every open call. A thread that no switch has named goes by the stack that it used."""
        for stack in (*self._handlers, self._thread, *self._parked.values()):
            stack.pop_to(0, now)
        self._hand_over(now)
        self.lanes = [lane for lane in self.lanes if lane.has_run]
        unnamed = self._thread_at(first_push_address) or "thread mode"
        for lane, name in zip(self.lanes, distinct(each.name or unnamed for each in self.lanes), strict=True):
            lane.name = name

    def _hand_over(self, now: int) -> None:
        self.timeline.add(Event(self._running_since, now, self.running.lane))
        self.running = self._handlers[-1] if self._handlers else self._thread
        self._running_since = now

    def _thread_at(self, address: int) -> str | None:
        if name := self._names.thread_at(address):
            return name
        variable = self._elf.variable_at(address)
        return owning_thread(variable) if variable else None

    def _lane(self, name: str = "", is_handler: bool = False) -> Lane:
        self.lanes.append(Lane(name, is_handler))
        return self.lanes[-1]

    def _stack(self, lane: Lane) -> Stack:
        return Stack(lane, self.tree, self.timeline)
