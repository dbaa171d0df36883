"""Facts about a chip, read from sim/chips/."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from facehil.errors import FacehilError
from facehil.util.files import read_limited
from facehil.util.paths import SIM_DIR

CHIPS_DIR = SIM_DIR / "chips"
MAX_FILE_BYTES = 2**20
_MAY_BE_ZERO = ("origin", "wait_states", "most_wait_cycles")


@dataclass(frozen=True)
class Region:
    origin: int
    size_bytes: int

    def __contains__(self, address: int) -> bool:
        return self.origin <= address < self.origin + self.size_bytes


@dataclass(frozen=True)
class FlashInterface:
    """ST's flash accelerator."""

    control_register: int  # the address of FLASH_ACR
    wait_states: int  # the fewest that the chip's full clock allows
    line_bytes: int
    instruction_cache_lines: int
    data_cache_lines: int


@dataclass(frozen=True)
class SlowRegion(Region):
    """Addresses whose accesses wait for a number of cycles that a trace cannot settle."""

    most_wait_cycles: int


@dataclass(frozen=True)
class Chip:
    name: str
    clock_hz: int
    flash: Region
    sram: Region
    flash_interface: FlashInterface
    slow_regions: tuple[SlowRegion, ...]

    def milliseconds(self, cycles: float) -> float:
        return 1000 * cycles / self.clock_hz


@dataclass(frozen=True)
class Board:
    name: str


def load_chip(name_or_path: str | Path = "stm32f401re") -> Chip:
    """A chip that comes with facehil, by name, or a file of the same form."""
    bundled = {path.stem: path for path in CHIPS_DIR.glob("*.toml")}
    path = bundled.get(str(name_or_path).lower(), Path(name_or_path))
    if not path.is_file():
        raise FacehilError(
            f"There is no chip '{name_or_path}'. Name one of {', '.join(sorted(bundled))}, or a TOML file."
        )
    try:
        facts = tomllib.loads(read_limited(path, MAX_FILE_BYTES).decode("utf-8-sig"))
        chip = Chip(
            name=facts["name"],
            clock_hz=facts["clock_hz"],
            flash=Region(**facts["flash"]),
            sram=Region(**facts["sram"]),
            flash_interface=FlashInterface(**facts["flash_interface"]),
            slow_regions=tuple(SlowRegion(**region) for region in facts.get("slow_regions", ())),
        )
    except KeyError as error:
        raise FacehilError(f"{path} lacks {error}. {bundled['stm32f401re']} shows the form.") from error
    except (TypeError, ValueError, RecursionError) as error:
        raise FacehilError(f"{path} does not describe a chip: {error}") from error
    for key, value in facts.items():  # a misspelt [[slow_regions]] would make every count too low
        if isinstance(value, list) and value and isinstance(value[0], dict) and key != "slow_regions":
            raise FacehilError(f"{path} has the unknown table [[{key}]]. Did you mean [[slow_regions]]?")
    parts = (chip.flash, chip.sram, chip.flash_interface, *chip.slow_regions)
    numbers = [("clock_hz", chip.clock_hz), *(item for part in parts for item in vars(part).items())]
    for key, number in numbers:
        least = 0 if key in _MAY_BE_ZERO else 1
        if type(number) is not int or not least <= number < 2**32:
            raise FacehilError(f"In {path}, {key} must be a whole number from {least} up, not {number!r}.")
    return chip
