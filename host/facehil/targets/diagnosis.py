"""Why the firmware is silent, from the state of its core."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from facehil.chip import Region
from facehil.elf import Elf, read_elf
from facehil.elf.image_file import is_hex
from facehil.elf.stacks import main_stack
from facehil.errors import FacehilError
from facehil.targets.base import Target
from facehil.targets.capabilities import Finding, InspectsCore, ModelsTheChip

_FAULTS = {3: "Hard fault", 4: "Memory management fault", 5: "Bus fault", 6: "Usage fault"}
_MEMORY_MANAGEMENT_FAULT = 4
_CFSR = 0xE000ED28
_FAULT_CAUSES = {
    0: "code was fetched from a place that may not run",
    1: "a data access broke the MPU's rules",
    8: "code was fetched from a bad address",
    9: "a data access went to a bad address",
    16: "undefined instruction",
    17: "a jump to an even address, such as a null pointer",
    18: "a bad exception return",
    19: "the FPU is off",
    24: "unaligned access",
    25: "division by zero",
}
_NO_ROOM_FOR_THE_FRAME = 1 << 4 | 1 << 12
_INVALID_STATE = 17
_HANDLER_WORDS = 64
_SYSTEM_ADDRESSES = 0xE000_0000  # the PC holds one while an exception returns
_WFI = b"\x30\xbf"
_BOOT_LOOP_RESETS = 3
_RUNAWAY_BYTES = 0x800_0000  # how far below SRAM a stack pointer is still taken for one that ran out of it
_MPU_GUARD_BYTES = 128
_THREAD_PREFIX = "_k_thread_obj_"

Registers = dict[str, int]


def diagnose(target: Target, image: Path, resets_excused: int = 0) -> str:
    """One or two sentences that name the cause and the place."""
    findings = target.findings() if isinstance(target, ModelsTheChip) else []
    notes = (_describe_finding(finding, image) for finding in findings if not finding.is_failure)
    return " ".join([*notes, find_crash(target, image, resets_excused) or _whereabouts(target, image)])


def _describe_finding(finding: Finding, image: Path) -> str:
    return f"{finding.text.rstrip('.')} (PC {_place(_symbols(image), finding.pc)})."


def _whereabouts(target: Target, image: Path) -> str:
    if not isinstance(target, InspectsCore):
        return f"The {target.name} target cannot tell where the firmware is. Check that it runs {image}."
    pc = target.registers()["pc"]
    if pc < 2:
        return "The firmware has not run yet."
    sleeping = pc < _SYSTEM_ADDRESSES and target.read_memory(pc - 2, 2) == _WFI
    return f"The firmware is {'asleep' if sleeping else 'busy'} at PC {_place(_symbols(image), pc)}."


def find_crash(target: Target, image: Path, resets_excused: int = 0) -> str | None:
    """A boot loop, a stack overflow or a fault, if the target can see one."""
    if not isinstance(target, InspectsCore):
        return None
    for finding in target.findings() if isinstance(target, ModelsTheChip) else []:
        if finding.is_failure:
            return _describe_finding(finding, image)
    registers = target.registers()
    elf, pc = _symbols(image), registers["pc"]
    if (resets := target.resets() - resets_excused) >= _BOOT_LOOP_RESETS:
        return f"Boot loop: the firmware reset itself {resets} times, and is now at {_place(elf, pc)}."
    if overflow := _stack_overflow(target, elf, registers):
        return overflow
    if fault := _FAULTS.get(registers["xpsr"] & 0x1FF):
        return _describe_fault(target, fault, registers, lambda address: _place(elf, address))
    if target.halted():
        caller = _place(elf, registers["lr"] & ~1)
        return f"The core has stopped at {pc:#010x}, where it found no code. Its return address is {caller}."
    return None


def _symbols(image: Path) -> Elf | None:
    return None if is_hex(image) else read_elf(image)


def describe_lockup(target: InspectsCore, image: Path, registers: Registers) -> str:
    """For an emulator that ends when the core locks up, and leaves only its registers."""
    elf = _symbols(image)
    return _stack_overflow(target, elf, registers) or (
        f"Hard fault inside its own handler, which locks the core up, at {_place(elf, registers['pc'])}."
    )


def _place(elf: Elf | None, address: int) -> str:
    return f"{address:#010x}" + (f" in {elf.describe(address)}" if elf and elf.function_at(address) else "")


def _describe_fault(
    target: InspectsCore, fault: str, registers: Registers, place: Callable[[int], str]
) -> str:
    status = int.from_bytes(target.read_memory(_CFSR, 4), "little")
    if status & _NO_ROOM_FOR_THE_FRAME:
        return f"Stack overflow: a stack has left the SRAM or reached its guard ({fault.lower()})."
    causes = [cause for bit, cause in _FAULT_CAUSES.items() if status >> bit & 1]
    headline = f"{fault} ({'; '.join(causes)})" if causes else fault
    if stacked := _stacked_lr_and_pc(target, registers, in_thumb_state=not status >> _INVALID_STATE & 1):
        caller, pc = stacked
        return f"{headline} at PC {place(pc)}, with a return address of {place(caller & ~1)}."
    return f"{headline}. Its handler is at {place(registers['pc'])}."


def _stacked_lr_and_pc(
    target: InspectsCore, registers: Registers, in_thumb_state: bool
) -> tuple[int, int] | None:
    """From the frame that the core pushed. The handler may have pushed more since, and called on."""

    def words_at(address: int, count: int) -> list[int]:
        words: list[int] = []
        with suppress(FacehilError):  # QEMU refuses to read past the end of memory
            while len(words) < count:
                words.append(int.from_bytes(target.read_memory(address + 4 * len(words), 4), "little"))
        return words

    stack = words_at(registers["msp"], _HANDLER_WORDS)
    way_back = next((word for word in (registers["lr"], *stack) if word | 0x1C == 0xFFFFFFFD), 0)
    if way_back & 4:
        stack = words_at(registers["psp"], 8) if "psp" in registers else []
    for lr, pc, xpsr in zip(stack[5:], stack[6:], stack[7:], strict=False):
        if not pc & 1 and xpsr >> 20 & 0x1F == in_thumb_state << 4 and (in_thumb_state or lr & 1):
            return lr, pc
    return None


def _stack_overflow(target: InspectsCore, elf: Elf | None, registers: Registers) -> str | None:
    cause = (elf and _overran_a_known_stack(elf, registers)) or _left_memory(target.memories, registers)
    return cause and f"Stack overflow: {cause}. The core is at {_place(elf, registers['pc'])}."


def _overran_a_known_stack(elf: Elf, registers: Registers) -> str | None:
    function = elf.function_at(registers["pc"])
    if function and function.name == "halt_on_stack_overflow":
        owner = elf.variable_at(registers["r0"])
        name = owner.name.removeprefix(_THREAD_PREFIX) if owner else "?"
        return f"the thread {name} ran past the end of its stack"
    if registers["xpsr"] & 0x1FF == _MEMORY_MANAGEMENT_FAULT:
        psp = registers.get("psp", 0)
        array = elf.variable_at(psp)
        if array and "stack" in array.name.lower() and psp - array.address < _MPU_GUARD_BYTES:
            return f"a thread ran into the guard of {array.name}"
    stack, msp = main_stack(elf), registers.get("msp", 0)
    victim = elf.variable_at(msp)
    # Zephyr starts on one stack and then moves the main stack pointer to another.
    if stack and victim and msp < stack.origin and "stack" not in victim.name.lower():
        return f"the main stack has {stack.size_bytes:,} bytes, and has grown into {victim.label}"
    return None


def _left_memory(memories: Sequence[Region], registers: Registers) -> str | None:
    for pointer in filter(None, map(registers.get, ("sp", "psp"))):
        above = [memory.origin for memory in memories if 0 < memory.origin - pointer <= _RUNAWAY_BYTES]
        if above and not any(pointer - 1 in memory for memory in memories):
            return f"the stack pointer {pointer:#010x} has left the SRAM, which starts at {min(above):#010x}"
    return None
