"""The baud rates that the chip's USART can make."""

from facehil.chip import Chip
from facehil.errors import FacehilError

_UART_BUS = "APB1"
_LARGEST_DIVISOR = 0xFFFF
_MOST_ERROR = 0.02  # what the receiver tolerates at its most demanding setting (RM0368, section 19.3.5)


def baud_rates(chip: Chip, least_divisor: int) -> list[int]:
    """From the highest down. A bit lasts a whole number of the bus's clocks."""
    (bus,) = (bus for bus in chip.buses if bus.name == _UART_BUS)
    bus_hz = chip.clock_hz / bus.clock_divider
    return [round(bus_hz / divisor) for divisor in range(least_divisor, _LARGEST_DIVISOR + 1)]


def check_baud(baud: int, chip: Chip, least_divisor: int) -> None:
    rates = baud_rates(chip, least_divisor)
    nearest = min(rates, key=lambda rate: abs(rate - baud))
    if baud < rates[-1] or abs(baud / nearest - 1) > _MOST_ERROR:
        raise FacehilError(f"The {chip.name}'s UART cannot make {baud:,} baud. The nearest is {nearest:,}.")
