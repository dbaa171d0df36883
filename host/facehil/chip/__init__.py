"""Boards and their chips. Each board is one file in sim/boards/."""

from facehil.chip.loading import BOARDS_DIR, DEFAULT_BOARD, bundled_chips, load_board, load_chip
from facehil.chip.model import DEFAULT_BAUD, Board, Chip, Region

__all__ = [
    "BOARDS_DIR",
    "DEFAULT_BAUD",
    "DEFAULT_BOARD",
    "Board",
    "Chip",
    "Region",
    "bundled_chips",
    "load_board",
    "load_chip",
]
