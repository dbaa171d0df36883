"""Builds a firmware image, unless the cache has it already."""

import hashlib
import os
import shutil
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from facehil.chip import Chip, load_chip
from facehil.errors import FacehilError
from facehil.footprint import measure_footprint
from facehil.recognisers.base import Recogniser
from facehil.recognisers.build.c_table import make_c_table
from facehil.recognisers.build.kernels import Job, find_kernel
from facehil.recognisers.gallery import Gallery
from facehil.util.cache import cached
from facehil.util.paths import FIRMWARE_DIR, cache_dir

_SOURCE_SUFFIXES = {".c", ".h", ".S", ".s", ".inc", ".ld", ".conf", ".txt", ".overlay"}
_KEEP_UNUSED_S = 7 * 24 * 3600


class DoesNotFitError(FacehilError):
    """The image is larger than the chip's flash or SRAM."""


@dataclass(frozen=True)
class Image:
    elf: Path  # gallery.h and gallery.c lie beside it
    kernel: str
    compiler: str
    digest: int  # of the source and gallery; the firmware reports it, so a board with old code is noticed
    pattern_bytes: int
    flash_bytes: int
    sram_bytes: int


def build_image(
    recogniser: Recogniser,
    gallery: Gallery,
    *,
    board: str = "nucleo_f401re",
    defines: Sequence[str] = (),
    firmware_dir: Path = FIRMWARE_DIR,
) -> Image:
    chip = load_chip()
    table = make_c_table(gallery, recogniser.tables(gallery))
    subject = f"The {recogniser.name} gallery of {gallery.pattern_count:,} patterns"
    _check_fit(chip, f"{subject} alone", table.size_bytes, 0)

    firmware_dir = firmware_dir.resolve()
    sources = [(firmware_dir / "recognisers" / source).resolve() for source in recogniser.sources]
    for source in sources:
        if not source.is_file():
            raise FacehilError(
                f"The {recogniser.name} recogniser names the source {source}, which does not exist."
            )
    job = Job(firmware_dir, board, sources, tuple(defines))
    kernel = find_kernel()
    beside_sources = (file for source in sources for file in source.parent.iterdir())
    content = _digest(
        [repr((board, job.defines, [source.name for source in sources], table.header())).encode()]
        + [array.tobytes() for array in table.arrays.values()]
        + sorted(file.read_bytes() for file in _source_files([*firmware_dir.rglob("*"), *beside_sources]))
    )
    image_digest = int(content[:8], 16)
    key = _digest([repr((content, job, kernel.name, kernel.fingerprint)).encode()])

    def fill(folder: Path) -> None:
        _forget_unused_images()
        folder.chmod(0o700)  # FACEHIL_CACHE may name a folder that others can read
        (folder / "gallery.h").write_text(table.header(image_digest))
        (folder / "gallery.c").write_text(table.source())
        kernel.build(job, folder / "firmware.elf")

    folder = cached(f"images/{key}", fill)
    os.utime(folder)
    elf = folder / "firmware.elf"
    footprint = measure_footprint(elf)
    flash_bytes, sram_bytes = footprint.flash_bytes, footprint.sram_bytes
    _check_fit(chip, f"{subject}, with its firmware,", flash_bytes, sram_bytes)
    compiler = kernel.compiler(elf)
    return Image(elf, kernel.name, compiler, image_digest, table.size_bytes, flash_bytes, sram_bytes)


def _check_fit(chip: Chip, subject: str, flash_bytes: int, sram_bytes: int) -> None:
    for memory, needed_bytes, region in (("flash", flash_bytes, chip.flash), ("SRAM", sram_bytes, chip.sram)):
        if needed_bytes > region.size_bytes:
            raise DoesNotFitError(
                f"{subject} needs {needed_bytes:,} bytes of {memory}, and the {chip.name} has "
                f"{region.size_bytes:,}. Enrol fewer faces, or use a smaller recogniser."
            )


def _source_files(paths: Iterable[Path]) -> set[Path]:
    return {path for path in paths if path.suffix in _SOURCE_SUFFIXES}


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()[:24]


def _forget_unused_images() -> None:
    """Images hold face templates, so they do not stay for ever."""
    for lock in (cache_dir() / "images").glob("*.lock"):
        folder = lock.with_suffix("")
        try:
            if time.time() - folder.stat().st_mtime > _KEEP_UNUSED_S:
                (folder / ".complete").unlink(missing_ok=True)
                shutil.rmtree(folder)
                lock.unlink()
        except FileNotFoundError:
            continue  # another process is making or removing it
