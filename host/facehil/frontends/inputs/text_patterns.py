"""The paper's patterns as text: a matrix of 0 and 1, one row a line."""

import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from facehil.util.files import UnreadableError, read_limited, write_atomically

MAX_SIDE = 128
MAX_FILE_BYTES = 2**20

_CELL = re.compile(r"""[^\s,;|"'\[\]{}]+""")
_BIT_AS_DECIMAL = re.compile(r"([01])(?:\.0*)?(?:e[+-]?0+)?", re.IGNORECASE)  # as NumPy and MATLAB write them


def read_pattern(path: Path) -> NDArray[np.bool_]:
    text = read_limited(path, MAX_FILE_BYTES).decode("utf-8-sig", errors="replace")
    if "\0" in text:
        raise UnreadableError(path, "it is not UTF-8 text, so save it as UTF-8")
    rows: list[str] = []
    for number, line in enumerate(text.splitlines(), 1):
        cells = _cells(line)
        strays = [cell for cell in cells if cell.strip("01")]
        if not cells or line.lstrip().startswith("# ") or (not rows and _is_title(cells)):
            continue
        if strays:
            raise UnreadableError(path, f"line {number} holds {strays[0][:20]!r}, where only 0 and 1 may be")
        rows.append("".join(cells))
        if len(rows[-1]) != len(rows[0]):
            raise UnreadableError(
                path, f"line {number} has {len(rows[-1])} bits, and the rows above it have {len(rows[0])}"
            )
        if max(len(rows), len(rows[0])) > MAX_SIDE:
            raise UnreadableError(path, f"it is larger than the limit of {MAX_SIDE}×{MAX_SIDE} bits")
    if not rows:
        raise UnreadableError(path, "it holds no rows of 0 and 1")
    return np.frombuffer("".join(rows).encode(), np.uint8).reshape(len(rows), -1) == ord("1")


def write_pattern(path: Path, bits: NDArray[np.bool_]) -> None:
    lines = (" ".join(row) + "\n" for row in np.where(bits, "1", "0"))
    write_atomically(path, "".join(lines).encode(), mode=0o600)


def _cells(line: str) -> list[str]:
    if re.search(r"[^\s,;][;\t]+[^\s,;]", line):  # where these part the cells, a comma is a decimal point
        line = line.replace(",", ".")
    cells = _CELL.findall(line)
    return [bit[1] if (bit := _BIT_AS_DECIMAL.fullmatch(cell)) else cell for cell in cells]


def _is_title(cells: list[str]) -> bool:
    """A first row with a slip in it is mostly bits, and must not be dropped as a title."""
    text = "".join(cells)
    bit_cells = sum(not cell.strip("01") for cell in cells)
    is_mostly_bits = 2 * (text.count("0") + text.count("1")) > len(text) or 2 * bit_cells > len(cells)
    return any(map(str.isalpha, text)) and not is_mostly_bits
