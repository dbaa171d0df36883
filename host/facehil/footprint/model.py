"""A footprint is a list of parts that tile the image's sections. Every view is a sum over them."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from facehil.elf.names import unnumbered

Memory = Literal["flash", "sram"]
TITLES: dict[Memory, str] = {"flash": "Flash", "sram": "SRAM"}

PADDING = "(padding)"
UNNAMED = "(unnamed)"
COMPRESSED = "(compressed data)"
UNKNOWN_FILE = "(unknown file)"


class Part(NamedTuple):
    memory: Memory
    address: int
    size_bytes: int
    section: str
    file: str  # PADDING or UNNAMED for bytes of no symbol
    symbol: str


class Extent(NamedTuple):
    """A range of one memory. Gaps lie between sections: `size` leaves them out and objcopy fills them."""

    memory: Memory
    address: int
    used_bytes: int
    gap_bytes: int


class Row(NamedTuple):
    names: tuple[str, ...]
    flash_bytes: int
    sram_bytes: int


@dataclass(frozen=True, repr=False)
class Footprint:
    image: Path
    parts: list[Part]
    regions: list[Extent]
    binutils: dict[str, int]  # text, data and bss, as `size` prints them
    notes: list[str]

    @property
    def flash_bytes(self) -> int:
        return sum(part.size_bytes for part in self.parts if part.memory == "flash")

    @property
    def sram_bytes(self) -> int:
        return sum(part.size_bytes for part in self.parts if part.memory == "sram")

    def symbol_bytes(self, memory: Memory) -> dict[str, int]:
        """Largest first, for comparing builds."""
        sizes = self._sum(memory, lambda part: (unnumbered(part.symbol),))
        return {name: size_bytes for (name,), size_bytes in sizes.most_common()}

    def rows(self, *fields: str) -> list[Row]:
        """The bytes for each value of these fields of a part, largest first."""
        flash, sram = (
            self._sum(memory, lambda part: tuple(getattr(part, field) for field in fields))
            for memory in TITLES
        )
        return [Row(names, flash[names], sram[names]) for names, _ in (flash + sram).most_common()]

    def as_json(self) -> dict[str, Any]:
        def table(*fields: str) -> list[dict[str, Any]]:
            keys = ("name", *fields[1:])
            return [
                {**dict(zip(keys, names, strict=True)), "flash_bytes": flash, "sram_bytes": sram}
                for names, flash, sram in self.rows(*fields)
            ]

        return {
            "image": str(self.image),
            "flash_bytes": self.flash_bytes,
            "sram_bytes": self.sram_bytes,
            "binutils": self.binutils,
            "regions": [region._asdict() for region in self.regions],
            "sections": table("section"),
            "files": table("file"),
            "symbols": table("symbol", "section", "file"),
            "notes": self.notes,
        }

    def _sum(self, memory: Memory, key: Callable[[Part], tuple[str, ...]]) -> Counter[tuple[str, ...]]:
        sizes: Counter[tuple[str, ...]] = Counter()
        for part in self.parts:
            if part.memory == memory:
                sizes[key(part)] += part.size_bytes
        return sizes
