"""FreeRTOS on one core. Without DWARF it takes the usual layout, and checks that against the tasks."""

from collections.abc import Iterable, Iterator
from typing import ClassVar

import numpy as np

from facehil.chip import Region
from facehil.elf import Elf
from facehil.elf.dwarf import Member
from facehil.errors import NotMeasurableError
from facehil.profile.rtos.base import Operation, Rtos, Thread, find_static, stack_between
from facehil.profile.rtos.memory import Memory, Words, text_at, words_of

_USUAL_TASK = {
    "xStateListItem": Member(4, 20),
    "xStateListItem.xItemValue": Member(4, 4),
    "xStateListItem.pxNext": Member(8, 4),
    "xStateListItem.pvOwner": Member(16, 4),
    "xEventListItem.pvOwner": Member(36, 4),
    "uxPriority": Member(44, 4),
    "pxStack": Member(48, 4),
    "pcTaskName": Member(52, 32),  # it ends with a zero wherever its array does
}
_LISTS = ("xDelayedTaskList1", "xDelayedTaskList2", "xSuspendedTaskList", "pxReadyTasksLists")
_QUEUE_BYTES = 128  # its lists of waiting tasks lie within these
_BLOCK_HEADER_BYTES, _BLOCK_IN_USE = 8, 1 << 31


class FreeRtos(Rtos):
    symbols = ("pxCurrentTCB",)
    paint = b"\xa5"
    urgency = 1
    operations: ClassVar = {
        **dict.fromkeys(("xQueueGenericSend", "xQueueGenericSendFromISR"), Operation("put")),
        **dict.fromkeys(("xQueueReceive", "xQueueGenericReceive", "xQueueReceiveFromISR"), Operation("get")),
        "xQueueSemaphoreTake": Operation("take"),
        "xQueueGiveFromISR": Operation("give"),
        **dict.fromkeys(("xTaskGenericNotify", "xTaskGenericNotifyFromISR"), Operation("put")),
        **dict.fromkeys(("vTaskGenericNotifyGiveFromISR", "vTaskNotifyGiveFromISR"), Operation("give")),
    }

    def __init__(self, elf: Elf) -> None:
        self._elf = elf
        switch = elf.find_symbol("vTaskSwitchContext")
        members = elf.debug.members("tskTaskControlBlock", switch.address if switch else 0)
        # Before version 9, the state's list item had another name.
        task = {path.replace("xGenericListItem", "xStateListItem"): at for path, at in members.items()}
        self._task = task = task if task.keys() >= _USUAL_TASK.keys() else _USUAL_TASK
        self._owners = [task[f"x{item}ListItem.pvOwner"].offset for item in ("State", "Event")]
        self._state_list, self._event_list = (owner + 4 for owner in self._owners)
        self._wake_tick = task["xStateListItem.xItemValue"].offset
        self._priority = task.get("uxBasePriority", task["uxPriority"]).offset
        self._lists = [Region(s.address, s.size_bytes) for name in _LISTS if (s := find_static(elf, name))]
        ready, ticks = find_static(elf, "pxReadyTasksLists"), find_static(elf, "xTickCount")
        self._ready = range(ready.address, ready.address + ready.size_bytes) if ready else range(0)
        self._ticks = ticks.address if ticks and ticks.size_bytes >= 4 else 0
        self._delayed = set(map(self._address, _LISTS[:2])) - {0}
        self.periodic_delays = ("xTaskDelayUntil", "vTaskDelayUntil") if self._ticks else ()
        self._pending_ready = self._address("xPendingReadyList")
        self._idle_handle = self._address("xIdleTaskHandle") or self._address("xIdleTaskHandles")
        self.current = elf.symbol("pxCurrentTCB").address
        self.words = list(filter(None, (self.current, self._ticks, self._idle_handle)))
        self.thread_offsets = [
            *(self._state_list, self._event_list, self._wake_tick, self._priority, *self._owners),
            *words_of(*task["pcTaskName"]),
        ]
        if not ready:
            self.why_no_jobs = "The image has no symbol pxReadyTasksLists. Keep its local symbols."

    def control_blocks(self, memory: Memory) -> Iterator[int]:
        """Each owns its two list items. Walking the lists would miss one that is being moved."""
        first, second = (owner // 4 for owner in self._owners)
        unlisted, count = [], 0
        for addresses, values in memory.ram(self._elf):
            at = addresses[:-second]
            for address in at[
                np.logical_and(values[first:][: len(at)] == at, values[second:] == at)
            ].tolist():
                if self._is_listed(memory, address):
                    count += 1
                    yield address
                elif not memory.word(address + self._state_list):
                    unlisted.append(address)  # deleted, or between two lists
        total = self._address("uxCurrentNumberOfTasks")
        if total and count + len(unlisted) <= memory.word(total):
            yield from unlisted

    def identify(self, word: Words, address: int) -> Thread:
        if any(word(address + owner) != address for owner in self._owners):
            raise NotMeasurableError(
                f"The FreeRTOS task at {address:#010x} is not laid out as expected. It has been overwritten, "
                "or the kernel has an unusual configuration and was built without -g."
            )
        name_at, most_bytes = self._task["pcTaskName"]
        name, priority = text_at(word, address + name_at, most_bytes), word(address + self._priority)
        idle = word(self._idle_handle) if self._idle_handle else 0
        is_idle = address == idle or (name, priority) == ("IDLE", 0)
        return Thread(name or f"task at {address:#010x}", priority, is_idle, address)

    def stack(self, memory: Memory, address: int) -> Region | None:
        """FreeRTOS seldom records the size, so that comes from the array or the heap's block."""
        bottom = memory.word(address + self._task["pxStack"].offset)
        array, header = self._elf.variable_at(bottom), memory.word(bottom - 4)
        if (
            array
            and array.address == bottom
            and array.name != "ucHeap"
            and array != self._elf.variable_at(address)
        ):
            top = bottom + array.size_bytes
        elif end := self._task.get("pxEndOfStack"):
            top = memory.word(address + end.offset) + 8  # the last word, rounded down to 8 bytes
        elif header & _BLOCK_IN_USE and (block := stack_between(bottom, bottom + (header ^ _BLOCK_IN_USE))):
            top = bottom + block.size_bytes - _BLOCK_HEADER_BYTES
        else:
            top = self._top_by_neighbours(memory, bottom)
        if array and array.name != "ucHeap":  # several stacks may share one array
            top = min(top, self._top_by_neighbours(memory, bottom))
        return stack_between(bottom, top)

    def unused_bytes(self, painted_bytes: int) -> int:
        return painted_bytes & ~3

    def ready(self, word: Words, threads: Iterable[int]) -> set[int]:
        return {
            thread
            for thread in threads
            if word(thread + self._state_list) in self._ready
            or word(thread + self._event_list) == self._pending_ready != 0
        }

    def waits_for(self, word: Words, thread: int, subject: int) -> bool:
        return 0 < word(thread + self._event_list) - subject < _QUEUE_BYTES

    def wake_tick(self, word: Words, thread: int) -> int | None:
        is_delayed = word(thread + self._state_list) in self._delayed
        return word(thread + self._wake_tick) if is_delayed and self._ticks else None

    def ticks_since(self, word: Words, tick: int) -> int:
        return word(self._ticks) - tick & 0xFFFF_FFFF

    def operation(self, function: str, second_argument: int, first_word: int) -> Operation:
        """A semaphore is a queue of no items, and a mutex is one with no storage either."""
        verb = self.operations[function].verb
        if not function.startswith("xQueue"):
            return Operation(verb)
        if verb in ("put", "get") and not second_argument:
            verb = "give" if verb == "put" else "take"
        return Operation(verb, first_word == 0)

    def heap_peak_bytes(self, memory: Memory) -> int | None:
        heap, least_free = find_static(self._elf, "ucHeap"), self._address("xMinimumEverFreeBytesRemaining")
        if next_free := self._address("xNextFreeByte"):  # heap_1 never frees
            return memory.word(next_free)
        if heap and least_free:
            is_set_up = any(memory.read(heap.address, 2 * _BLOCK_HEADER_BYTES))
            return heap.size_bytes - memory.word(least_free) if is_set_up else 0
        if heap or least_free:
            raise NotMeasurableError(
                "This FreeRTOS heap does not keep both its size and its least free space, "
                "as heap_1 and heap_4 do. "
                "Measure from power-on, and gate the heap's growth."
            )
        return None

    def _is_listed(self, memory: Memory, address: int) -> bool:
        item, link = (
            address + self._task[name].offset for name in ("xStateListItem", "xStateListItem.pxNext")
        )
        is_linked = memory.word(memory.word(link) + link - item + 4) == item
        container = memory.word(address + self._state_list)
        return is_linked and (any(container in each for each in self._lists) or not self._lists)

    def _top_by_neighbours(self, memory: Memory, bottom: int) -> int:
        """Where the next task's stack or control block starts, or else the variable ends."""
        blocks = list(self.control_blocks(memory))
        starts = [*blocks, *(memory.word(block + self._task["pxStack"].offset) for block in blocks)]
        if array := self._elf.variable_at(bottom):
            starts.append(array.address + array.size_bytes)
        return min((start for start in starts if start > bottom), default=0)

    def _address(self, name: str) -> int:
        return symbol.address if (symbol := find_static(self._elf, name)) else 0
