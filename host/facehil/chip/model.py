"""What a board file says. These are plain dataclasses, so pydantic is imported only to read one."""

from dataclasses import dataclass, field
from typing import Annotated, ClassVar, Literal

from annotated_types import Interval

DEFAULT_BAUD = 115_200
Word = Annotated[int, Interval(ge=0, lt=2**32)]
Count = Annotated[int, Interval(ge=1, lt=2**32)]


class _Table:
    __pydantic_config__: ClassVar = {"extra": "forbid", "strict": True}


@dataclass(frozen=True)
class Region(_Table):
    origin: Word
    size_bytes: Count

    def __contains__(self, address: int) -> bool:
        return self.origin <= address < self.origin + self.size_bytes


@dataclass(frozen=True)
class FlashInterface(_Table):
    """ST's flash accelerator."""

    control_register: Count  # the address of FLASH_ACR
    wait_states: Word  # the fewest that the chip's full clock allows
    line_bytes: Count
    instruction_cache_lines: Count
    data_cache_lines: Count


@dataclass(frozen=True)
class SlowRegion(Region):
    """Addresses whose accesses wait for a number of cycles that a trace cannot settle."""

    most_wait_cycles: Word


@dataclass(frozen=True)
class Bus(Region):
    name: str
    clock_divider: Count  # of the core's clock

    @property
    def most_wait_cycles(self) -> int:
        """An APB transfer takes two clocks of its bus, and up to one more to fall in step with it."""
        return 3 * self.clock_divider


@dataclass(frozen=True)
class Chip(_Table):
    name: str
    clock_hz: Count
    flash: Region
    sram: Region
    flash_interface: FlashInterface
    core: Literal["Cortex-M4"] = "Cortex-M4"  # the only one with a timing model
    buses: tuple[Bus, ...] = ()
    slow_regions: tuple[SlowRegion, ...] = ()

    def milliseconds(self, cycles: float) -> float:
        return 1000 * cycles / self.clock_hz


@dataclass(frozen=True)
class QemuMachine(_Table):
    machine: str
    serial_index: Annotated[int, Interval(ge=0, lt=16)]  # the UART's place among QEMU's -serial options
    flash: Region
    sram: Region


@dataclass(frozen=True)
class Board(_Table):
    name: str
    chip: Chip
    platform: str | None = None  # Renode's: a .repl file, or the name of one
    uart: str | None = None  # in that platform
    baud: Annotated[int, Interval(ge=10, lt=2**32)] = DEFAULT_BAUD
    qemu: QemuMachine | None = None
    interrupts: dict[str, Word] = field(
        default_factory=dict, hash=False
    )  # their numbers, by the chip's names
    # For the timing model, in place of what the firmware writes to FLASH_ACR:
    wait_states: Word | None = None
    accelerator: bool | None = None
    vector_table: str | Word | None = None  # a symbol or an address, if not the image's lowest table
