"""Whose cycles an image gets."""

from dataclasses import replace
from pathlib import Path

from facehil.chip import Board, Chip, load_chip
from facehil.chip.loading import unmodelled_chip
from facehil.chip.model import ANY_FLASH
from facehil.elf.architecture import built_for
from facehil.elf.image_file import read_blocks


def choose_chip(image: Path, name: str | Path | None, board: Board | None) -> Chip:
    """The one that was named, or else the named board's, or else the default."""
    if name:
        return _holding(image, load_chip(name))
    if board:
        return board.chip
    # The default board also runs what was built for a smaller core, but its cycles are not that core's.
    chip, core = load_chip(), built_for(image).core
    return chip if core in (None, chip.core) else unmodelled_chip(f"a {core}'s image on the default board")


def _holding(image: Path, chip: Chip) -> Chip:
    """Code that was linked for another chip's flash must still wait for this one's."""
    ends = (address + len(data) - 1 for address, data in read_blocks(image) if address in ANY_FLASH)
    return chip if all(end in chip.flash for end in ends) else replace(chip, flash=ANY_FLASH)
