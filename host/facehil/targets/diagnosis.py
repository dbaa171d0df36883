"""Why the firmware is silent, from the state of its core."""

import struct
from collections.abc import Callable
from pathlib import Path

from facehil.elf import Elf, read_elf
from facehil.errors import NotMeasurableError
from facehil.targets.base import Target
from facehil.targets.image_file import is_hex

_FAULTS = {3: "Hard fault", 4: "Memory management fault", 5: "Bus fault", 6: "Usage fault"}
_CFSR = 0xE000ED28
_FAULT_CAUSES = {
    0: "code was fetched from a place that may not run",
    1: "a data access broke the MPU's rules",
    4: "the stack overflowed into its guard",
    8: "code was fetched from a bad address",
    9: "a data access went to a bad address",
    12: "the stack is at a bad address",
    16: "undefined instruction",
    17: "a jump to an even address, such as a null pointer",
    18: "a bad exception return",
    19: "the FPU is off",
    24: "unaligned access",
    25: "division by zero",
}
_BOOT_LOOP_RESETS = 3
_THREAD_PREFIX = "_k_thread_obj_"


def diagnose(target: Target, image: Path) -> str:
    """One or two sentences that name the cause and the place."""
    try:
        registers = target.registers()
    except NotMeasurableError:
        return f"The {target.name} target cannot tell where the firmware is."
    elf = None if is_hex(image) else read_elf(image)

    def place(address: int) -> str:
        return f"PC {address:#010x}" + (f" in {elf.describe(address)}" if elf else "")

    try:
        if (resets := target.resets()) >= _BOOT_LOOP_RESETS:
            return f"Boot loop: the firmware reset itself {resets} times, and is now at {place(registers['pc'])}."
    except NotMeasurableError:
        pass
    if elf and (overflow := _stack_overflow(elf, registers)):
        return f"Stack overflow: {overflow}. The core is at {place(registers['pc'])}."
    if fault := _FAULTS.get(registers["xpsr"] & 0x1FF):
        return _describe_fault(target, fault, registers, place)
    sleeping = target.read_memory(registers["pc"] - 2, 2) == b"\x30\xbf"  # just past a WFI
    return f"The firmware is {'asleep' if sleeping else 'busy'} at {place(registers['pc'])}."


def _describe_fault(
    target: Target, fault: str, registers: dict[str, int], place: Callable[[int], str]
) -> str:
    status = int.from_bytes(target.read_memory(_CFSR, 4), "little")
    causes = [cause for bit, cause in _FAULT_CAUSES.items() if status >> bit & 1]
    headline = f"{fault} ({'; '.join(causes)})" if causes else fault
    if frame := _exception_frame(target, registers):
        caller, pc = struct.unpack("<20xII", target.read_memory(frame, 28))
        return f"{headline} at {place(pc)}, with a return address of {place(caller & ~1)[3:]}."
    return f"{headline}. Its handler is at {place(registers['pc'])}."


def _exception_frame(target: Target, registers: dict[str, int]) -> int | None:
    """Where the core stacked the faulting code's registers. A handler that calls on has pushed its own LR."""
    above = struct.unpack("<64I", target.read_memory(registers["msp"], 256))
    for depth, word in enumerate((registers["lr"], *above)):
        if word | 0x1C == 0xFFFFFFFD:
            return registers["psp"] if word & 4 else registers["msp"] + 4 * depth
    return None


def _stack_overflow(elf: Elf, registers: dict[str, int]) -> str | None:
    function = elf.function_at(registers["pc"])
    if function and function.name == "halt_on_stack_overflow":
        owner = next((s.name for s in elf.symbols if s.address == registers["r0"] and s.size_bytes), "?")
        return f"the thread {owner.removeprefix(_THREAD_PREFIX)} ran past the end of its stack"
    sp = registers["sp"]
    in_ram = [s.address for s in elf.sections if s.address >> 28 == 2]
    ram_start = min(in_ram, default=0x20000000) & ~0xFFFF
    if ram_start - 0x8000000 <= sp < ram_start and not any(
        s.address <= sp <= s.address + s.size_bytes for s in elf.sections
    ):
        return f"the stack pointer {sp:#010x} has left the memory that starts at {ram_start:#010x}"
    return None
