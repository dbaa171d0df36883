"""Keywords that measure the face application's memory."""

from dataclasses import dataclass
from typing import Literal

from robotlibcore import keyword

from facehil.footprint import measure_footprint
from facehil.footprint.views import write_footprint_page
from facehil.keywords.faces import FaceTopic
from facehil.results.figure import Measurement


@dataclass(frozen=True, repr=False)
class Size:
    patterns: Measurement
    flash: Measurement
    sram: Measurement


class SizeKeywords(FaceTopic):
    tag = "recogniser"

    @keyword
    def measure_recogniser_size(self) -> Size:
        """The running image's bytes of ``patterns``, ``flash`` and ``sram``, with a treemap in the report."""
        session = self.faces.session
        footprint = measure_footprint(session.image.elf)
        path, link = self.rig.page(f"{session.recogniser.name}-footprint.html")
        write_footprint_page(footprint, path)
        in_flash = footprint.symbol_bytes("flash")
        tables = {name: size for name, size in in_flash.items() if name.startswith("gallery_")}
        return Size(
            Measurement(session.image.pattern_bytes, tables, page=link),
            Measurement(footprint.flash_bytes, in_flash, page=link),
            Measurement(footprint.sram_bytes, footprint.symbol_bytes("sram"), page=link),
        )

    @keyword
    def get_stack_high_water_mark(self, thread: Literal["main", "front", "left", "right"]) -> Measurement:
        """The most bytes of its stack that the thread has used since reset, as the device reports it."""
        use = self.faces.session.device.status().stacks[thread]
        return Measurement(use.used_bytes, remark=f"The stack has {use.size_bytes:,}.")
