"""The tuned kernel's layout of patterns in flash. firmware/recognisers/paper/slab.h describes it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

_TILE_BYTES = 8
_WIDTHS = (16, 4, 1)
_BLOCK_PAIRS = 16  # pairs of table words in one turn of the hot loop


def lay_out(packed: NDArray[np.uint8]) -> tuple[NDArray[np.uint32], NDArray[np.uint16]]:
    """The slabs of a run's patterns, and each pattern's count of odd pairs."""
    padded = np.pad(packed, ((0, 0), (0, -packed.shape[1] % _TILE_BYTES)))
    words = padded.view(">u4").astype(np.uint32).reshape(len(packed), -1, 2)
    tiles = np.stack([words[..., 1], words[..., 0] ^ words[..., 1]], axis=-1)
    slabs, left = [], tiles
    for width in _WIDTHS:
        while len(left) >= width:
            slabs.append(_slab(left[:width]))
            left = left[width:]
    return np.concatenate(slabs), np.bitwise_count(tiles[..., 1]).sum(axis=1, dtype=np.uint16)


def size_limits(runs: Sequence[NDArray[np.uint8]]) -> dict[str, int]:
    """The buffers and loops that the kernel needs for these runs of patterns."""
    tiles = -(-max(run.shape[1] for run in runs) // _TILE_BYTES)
    return {
        "least_width": max(width for width in _WIDTHS if all(len(run) % width == 0 for run in runs)),
        "max_blocks": tiles,
        "max_tiles": tiles + -tiles % _BLOCK_PAIRS,
        "counter_planes": max((tiles * _BLOCK_PAIRS).bit_length(), 6),
    }


def _slab(tiles: NDArray[np.uint32]) -> NDArray[np.uint32]:
    width = len(tiles)
    lanes_of_pattern = np.uint32(0xFFFFFFFF // (2**width - 1)) << np.arange(width, dtype=np.uint32)
    turns = np.arange(width, dtype=np.uint32)[:, None]
    words = tiles[:, :, None, :]  # pattern, tile, turn, word
    turned = words >> turns | words << (32 - turns) % 32
    pairs = np.bitwise_or.reduce(turned & lanes_of_pattern[:, None, None, None]).reshape(-1, 2)
    return np.pad(pairs, ((0, -len(pairs) % _BLOCK_PAIRS), (0, 0))).ravel()
