"""A stand-in for a sensor on an I2C or SPI bus."""

from collections.abc import Mapping

from facehil.errors import FacehilError
from facehil.targets.renode.bench import Bench, RegisterLayout, Transfer

_MOST_BYTES = 1 << 16


class Sensor:
    """A map of registers, all zero at first. The firmware sends an address, and then writes or reads on."""

    def __init__(self, name: str, layout: RegisterLayout, bench: Bench) -> None:
        self.name = name
        self._layout, self._bench = layout, bench

    def write(self, register: int, content: bytes | int) -> None:
        """Sets the registers from this one on. A number fills one register, its high byte first."""
        size_bytes = self._layout.register_bytes
        if isinstance(content, int):
            check_range(
                f"A register of {self.name}", content, -(1 << 8 * size_bytes - 1), (1 << 8 * size_bytes) - 1
            )
            content = content.to_bytes(size_bytes, signed=content < 0)
        self._check(register, len(content))
        self._bench.write_sensor(self.name, register, content)

    def fill(self, registers: Mapping[int, bytes | int]) -> None:
        for register, content in registers.items():
            self.write(register, content)

    def read(self, register: int, size_bytes: int | None = None) -> bytes:
        """What the test or the firmware last put there; by default one register."""
        size_bytes = self._layout.register_bytes if size_bytes is None else size_bytes
        self._check(register, size_bytes)
        return self._bench.read_sensor(self.name, register, size_bytes)

    def traffic(self) -> list[Transfer]:
        """The last 4,096 transfers since power-on, each with up to 4,096 bytes in each direction."""
        return self._bench.traffic(self.name)

    def _check(self, register: int, size_bytes: int) -> None:
        address_bytes, register_bytes, address_mask = self._layout
        check_range(f"A register's address in {self.name}", register, 0, (1 << 8 * address_bytes) - 1)
        most_bytes = (
            min((address_mask + 1) * register_bytes, _MOST_BYTES) if address_bytes else register_bytes
        )
        check_range(f"The number of bytes for {self.name}", size_bytes, 1, most_bytes)


def register_layout(address_bytes: int, register_bytes: int, address_mask: int | None) -> RegisterLayout:
    check_range("address_bytes", address_bytes, 0, 2)
    check_range("register_bytes", register_bytes, 1, 64)
    every_bit = (1 << 8 * address_bytes) - 1
    address_mask = every_bit if address_mask is None else address_mask
    check_range("address_mask", address_mask, 0, every_bit)
    return RegisterLayout(address_bytes, register_bytes, address_mask)


def check_range(what: str, value: float, least: float, most: float) -> None:
    if not least <= value <= most:
        raise FacehilError(f"{what} must be from {least:,} to {most:,}, and not {value:,}.")
