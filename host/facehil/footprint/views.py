"""A footprint as text and as a page."""

from pathlib import Path

from facehil.elf.dwarf import short_names
from facehil.footprint.model import TITLES, Footprint
from facehil.results.page import write_page
from facehil.util.text import table


def footprint_text(footprint: Footprint, top: int) -> str:
    files = short_names(part.file for part in footprint.parts)
    columns = ", ".join(f"{name} {size_bytes:,}" for name, size_bytes in footprint.binutils.items())
    regions = [
        (f"{TITLES[region.memory]} at {region.address:#010x}", region.used_bytes, region.gap_bytes)
        for region in footprint.regions
    ]
    blocks = [
        f"{footprint.image.name}: flash {footprint.flash_bytes:,} bytes, "
        f"SRAM {footprint.sram_bytes:,} bytes ({columns})",
        table(("Region", "Used", "Gaps"), regions),
    ]
    for field in ("section", "file", "symbol"):
        names = files if field == "file" else {}
        rows = [(names.get(name, name), flash, sram) for (name,), flash, sram in footprint.rows(field)]
        blocks.append(table((field.title(), "Flash", "SRAM"), rows, top))
    return "\n\n".join(blocks + footprint.notes)


def write_footprint_page(footprint: Footprint, path: Path) -> None:
    files = short_names(part.file for part in footprint.parts)
    symbols = [
        (symbol, section, files[file], flash, sram)
        for (symbol, section, file), flash, sram in footprint.rows("symbol", "section", "file")
    ]
    write_page(path, "footprint.html", footprint=footprint, files=files, symbols=symbols, titles=TITLES)
