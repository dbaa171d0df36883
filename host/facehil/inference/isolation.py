"""Calls that each start from the same memory and caches, so that no sample's result depends on another."""

from collections.abc import Sequence

import numpy as np

from facehil.chip import Region
from facehil.elf import Elf, Symbol
from facehil.errors import FirmwareError
from facehil.firmware import Firmware
from facehil.firmware.aapcs import Argument, lay_out
from facehil.firmware.calls import describe_no_return, stack_bottom
from facehil.targets.capabilities import Calls, ModelsTheChip, require_calls

_MOST_RESTORED_BYTES = 1 << 20  # of a larger memory, only what the image and the stack lie in


class ResetError(FirmwareError):
    """Such as by a watchdog, which nobody feeds while the samples run."""


class IsolatedCall:
    """From where the core is now."""

    def __init__(
        self,
        firmware: Firmware,
        elf: Elf,
        function: Symbol,
        arguments: Sequence[Argument],
        limit_instructions: int,
    ) -> None:
        self._firmware, self._function, self._target = firmware, function, require_calls(firmware.target)
        top = self._roomiest_stack(elf)
        self.frame = lay_out(elf, function, arguments, top)
        self._room_bytes = self.frame.sp - stack_bottom(elf, top)
        self._resets = self._target.resets()
        self._target.write_memory(self.frame.sp, self.frame.stack)
        registers = (self.frame.core_registers, bytes(self.frame.fp_registers))
        self.calls = Calls(
            function.address,
            self.frame.sp,
            limit_instructions,
            True,
            *registers,
            restored=self._ram(elf, top),
        )

    def run(self, inputs: Sequence[bytes], timed: bool, names: Sequence[str]) -> np.ndarray:
        answers = self._target.call(self.calls._replace(inputs=inputs, timed=timed))
        label, at = self._function.label, names[min(len(answers), len(names) - 1)]
        if (used_bytes := answers["stack_bytes"].max(initial=0)) > self._room_bytes:
            deepest = names[int(answers["stack_bytes"].argmax())]
            raise FirmwareError(
                f"Stack overflow on {deepest}: {label} used {used_bytes:,} bytes, "
                f"and {self._room_bytes:,} were left above the variables."
            )
        if self._target.resets() != self._resets:
            raise ResetError(f"The chip was reset while {label} ran on {at}. {self._firmware.diagnose()}")
        if len(answers) < len(inputs):
            failure = describe_no_return(label, self.calls.limit_instructions, self._firmware.diagnose())
            raise FirmwareError(f"On {at}, {failure}")
        return answers

    def _roomiest_stack(self, elf: Elf) -> int:
        """An RTOS is in its idle thread, whose stack is tiny. No other runs, so any may lend its own."""
        registers = self._target.registers()
        tops = [registers["sp"]]
        is_in_a_thread = registers["sp"] != registers["msp"] and registers["pc"] != self._function.address
        if is_in_a_thread and isinstance(self._target, ModelsTheChip):
            tops += [extent.lowest for extent in self._target.stack_extents()]
        known = [top for top in tops if stack_bottom(elf, top)]
        return max(known, key=lambda top: top - stack_bottom(elf, top), default=tops[0])

    def _ram(self, elf: Elf, sp: int) -> list[Region]:
        used = [
            sp - 1,
            *(s.address + end for s in elf.sections if s.writable for end in (0, s.size_bytes - 1)),
        ]
        regions = []
        for memory in self._target.memories:
            if inside := [address for address in used if address in memory]:
                span = Region(min(inside), max(inside) + 1 - min(inside))
                regions.append(memory if memory.size_bytes <= _MOST_RESTORED_BYTES else span)
        return regions
