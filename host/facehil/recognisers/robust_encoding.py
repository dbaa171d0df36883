"""How `robust` turns a face into 32×28 cells of four bits. docs/recognisers/robust.md gives the reasons."""

import cv2
import numpy as np
from numpy.typing import NDArray

from facehil.frontends.face import Face, sample_square

ENCODING = 1  # raise it with any change here, so that stored templates are refused and not misread
ROWS, COLUMNS = 32, 28
FRAME_BYTES = ROWS * COLUMNS // 2
WORD_ROWS = 4  # word (r, c) holds the cells (r, c), (r + 4, c) and so on, lowest nibble first

_CELL_PIXELS = 3
_SIZE = (COLUMNS * _CELL_PIXELS, ROWS * _CELL_PIXELS)
# The head from hair to chin, in the detector's boxes, which run from the brow to the chin.
_HEAD_WIDTH, _HEAD_HEIGHT, _HEAD_RISE = 1.16, 1.45, 0.12
_CENTRE_BELOW_LANDMARKS = 0.05
_NIBBLE_SHIFTS = 4 * np.arange(8, dtype=np.uint32)[:, None, None]


def encode_cells(face: Face) -> NDArray[np.uint8]:
    """Each bit is a sign that mirroring leaves alone, so a mirrored face is its columns in reverse."""
    # Light multiplies, so in logarithms it adds, and it changes too slowly for these filters to see.
    logarithm = np.log(_head(face).astype(np.float32) + 4)
    detail = _above_surroundings(logarithm, 4)
    # Evening out the contrast keeps a shadow's edge from drowning its neighbourhood.
    levelled = _blurred(detail / np.sqrt(_blurred(detail * detail, 4) + 1e-4), 1.4)
    slope = _derivative(_blurred(logarithm, 1.2) - _blurred(logarithm, 3.6), down=1)
    edges = _blurred(np.abs(_derivative(_blurred(logarithm, 0.8), down=1)), 1.2)
    measures = (
        _derivative(levelled, across=2),
        _derivative(levelled, down=2),
        slope,
        _above_surroundings(np.log(edges + 2e-4), 5),
    )
    centres = np.s_[_CELL_PIXELS // 2 :: _CELL_PIXELS]
    # Not above zero itself, so that rounding errors set no bits in a flat area.
    signs = np.stack([measure[centres, centres] > 1e-4 for measure in measures], axis=-1)
    return np.packbits(signs, axis=-1, bitorder="little")[..., 0]


def pack_cells(cells: NDArray[np.uint8]) -> bytes:
    nibbles = cells.reshape(-1, WORD_ROWS, COLUMNS).astype(np.uint32) << _NIBBLE_SHIFTS
    return nibbles.sum(axis=0).astype("<u4").tobytes()


def unpack_cells(packed: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Faces × FRAME_BYTES become faces × ROWS × COLUMNS."""
    words = np.ascontiguousarray(packed).view("<u4").reshape(-1, 1, WORD_ROWS, COLUMNS)
    return (words >> _NIBBLE_SHIFTS & 15).astype(np.uint8).reshape(-1, ROWS, COLUMNS)


def _head(face: Face) -> NDArray[np.uint8]:
    if face.landmarks is None:
        return face.crop(*_SIZE)
    left_eye, right_eye, nose, mouth = face.landmarks[:4] @ np.array([1, 1j])
    level = right_eye - left_eye - 1j * (mouth - (left_eye + right_eye) / 2)
    # The box gives the size, because the landmarks draw together when the head turns.
    across = np.exp(1j * np.angle(level)) * face.box.width
    features = (left_eye + right_eye + nose + mouth) / 4 + 1j * across * _CENTRE_BELOW_LANDMARKS
    centre = (features + complex(*face.box.centre)) / 2 - 1j * across * _HEAD_RISE
    margin = round(_SIZE[0] * (_HEAD_HEIGHT / _HEAD_WIDTH - 1) / 2)
    square = sample_square(face.grey, centre, across * _HEAD_HEIGHT, _SIZE[0] + 2 * margin, _SIZE[1])
    return square[:, margin:-margin]


def _blurred(image: np.ndarray, sigma_pixels: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma_pixels, borderType=cv2.BORDER_REPLICATE)


def _above_surroundings(image: np.ndarray, sigma_pixels: float) -> np.ndarray:
    return image - _blurred(image, sigma_pixels)


def _derivative(image: np.ndarray, across: int = 0, down: int = 0) -> np.ndarray:
    return cv2.Sobel(image, -1, across, down, ksize=1, borderType=cv2.BORDER_REPLICATE)
