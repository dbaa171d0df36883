"""How the cascade evens out the light, in integers: the twins of cascade/clahe.c and cascade/relief.c."""

from functools import reduce

import numpy as np
from numpy.typing import NDArray

from facehil.recognisers.classic.grey import Greys

SIDE = 100
_GRID = 8
_TILE_SIDE = 13  # OpenCV fills the last tiles by mirroring, which brings them no new grey level
_TILE_PIXELS = _TILE_SIDE**2
_FULL_WEIGHT = 2 * _TILE_SIDE
_SCALE_SHIFT = 23
_SCALE = (255 << _SCALE_SHIFT) // (_TILE_PIXELS * _FULL_WEIGHT**2)
_RELIEF_GAIN = 576
_RELIEF_FLOOR = 36  # a fifth of a grey level over 6×6 pixels, so that a flat patch's noise is not blown up
_BATCH_FACES = 16  # keeps the working arrays in the processor's cache

_TILE_OF_PIXEL = np.add.outer(np.arange(SIDE) // _TILE_SIDE * _GRID, np.arange(SIDE) // _TILE_SIDE)


def _spread_excess() -> NDArray[np.uint8]:
    """For each count of clipped pixels, the grey levels that get one each."""
    excess, level = np.ogrid[:_TILE_PIXELS, :256]
    step = 256 // np.maximum(excess, 1)
    return ((level % step == 0) & (level // step < excess)).astype(np.uint8)


def _blend() -> list[tuple[np.ndarray, np.ndarray]]:
    """For the four tiles about each pixel: where the tile's ranks start, and its weight."""
    after, weight = np.divmod(2 * np.arange(SIDE) + _TILE_SIDE, _FULL_WEIGHT)
    sides = [(np.maximum(after - 1, 0), _FULL_WEIGHT - weight), (np.minimum(after, _GRID - 1), weight)]
    return [
        ((rows[:, None] * _GRID + columns) * 256, np.outer(down, across).astype(np.int32))
        for rows, down in sides
        for columns, across in sides
    ]


_SPREAD_EXCESS = _spread_excess()
_BLEND = _blend()


def equalise(greys: Greys) -> Greys:
    """CLAHE with a clip limit of 2.0 on 8×8 tiles."""
    starts = range(0, len(greys), _BATCH_FACES)
    return np.concatenate([_equalise_batch(greys[start : start + _BATCH_FACES]) for start in starts])


def _equalise_batch(greys: Greys) -> Greys:
    face_starts = np.arange(len(greys))[:, None, None] * _GRID**2 * 256
    # The limit comes to 2.0 × 169 / 256, which rounds down to one pixel a grey level.
    clipped = np.zeros((len(greys) * _GRID**2, 256), np.uint8)
    clipped.put(face_starts + _TILE_OF_PIXEL * 256 + greys, 1)
    clipped += _SPREAD_EXCESS[_TILE_PIXELS - clipped.sum(axis=1)]
    ranks = clipped.cumsum(axis=1, dtype=np.uint8)
    places = face_starts + greys
    blended = sum(ranks.take(places + tile_starts) * weights for tile_starts, weights in _BLEND)
    return np.asarray((blended * _SCALE + (1 << _SCALE_SHIFT - 1)) >> _SCALE_SHIFT, np.uint8)


def relief(greys: Greys) -> Greys:
    """At half the size: how far each pixel stands out from its column, against the contrast about it.

    Light from the side leaves upright shadow edges, and differences along a column do not see those.
    """
    levels = greys.astype(np.int32)
    detail = 5 * levels - _sums_about(levels, 2, axis=1)
    spread = _sums_about(_sums_about(_quad_sums(np.abs(detail)), 1, axis=1), 1, axis=2) + _RELIEF_FLOOR
    return np.clip(128 + np.trunc(_RELIEF_GAIN * _quad_sums(detail) / spread), 0, 255).astype(np.uint8)


def _sums_about(values: NDArray[np.int32], reach: int, axis: int) -> NDArray[np.int32]:
    places = np.arange(values.shape[axis])
    return reduce(
        np.add, (values.take(places + step, axis, mode="clip") for step in range(-reach, reach + 1))
    )


def _quad_sums(values: NDArray[np.int32]) -> NDArray[np.int32]:
    rows = values[:, ::2] + values[:, 1::2]
    return rows[:, :, ::2] + rows[:, :, 1::2]
