"""The NumPy twin of firmware/recognisers/robust: three rounds of block matching, each closer than the last.

A view is a pattern compared with the probe (even numbers) or with its mirror image (odd numbers). A score
is a count of agreeing bits, less penalties.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from facehil.link.messages import UNSCORED
from facehil.recognisers.robust_encoding import COLUMNS, ROWS, WORD_ROWS

FULL_SCORE = ROWS * COLUMNS * 4
STRANGER_SCORE = 2200  # what two different people usually score

REACH_ROWS, REACH_COLUMNS = 3, 4
ROUGH_SHIFTS = 23
SHORTLIST_A_PERSON, FINALISTS_A_PERSON = 4, 2
MIRROR_PENALTY = 8
RIVALS = 3
RIVAL_FLOOR = 2200


class Plan(NamedTuple):
    """How a gallery spends its cycles. Up to 200 patterns, each plan stays within a million."""

    most_patterns: int
    glance_shifts: int
    shortlist: int  # 0 skips the second round
    finalists: int


PLANS = (
    Plan(24, ROUGH_SHIFTS, 0, 14),
    Plan(42, ROUGH_SHIFTS, 0, 10),
    Plan(72, 13, 24, 7),
    Plan(105, 9, 24, 7),
    Plan(150, 7, 20, 6),
    Plan(200, 5, 18, 6),
    Plan(0xFFFF, 5, 48, 8),
)

_BLOCK_COLUMNS = 7
_ROUGH_ROWS = np.array([0, 2, 1, 3, 0, 2, 1])  # the word row that a rough look takes from each column


def _shifts() -> NDArray[np.int64]:
    """Rows and columns within an ellipse. The first ROUGH_SHIFTS are a chequerboard of it, nearest first."""
    grid = np.mgrid[-REACH_ROWS : REACH_ROWS + 1, -REACH_COLUMNS : REACH_COLUMNS + 1].reshape(2, -1).T
    inside = grid[np.hypot(*(grid / (REACH_ROWS, REACH_COLUMNS)).T) <= 1.1]
    return inside[np.lexsort((np.hypot(*(inside * (1.2, 1)).T), inside.sum(axis=1) % 2))]


SHIFTS = _shifts()
PENALTIES = np.round(3 * np.hypot(*SHIFTS.T) ** 0.5).astype(np.uint8)


def _block_bytes(shifts: NDArray[np.int64]) -> NDArray[np.intp]:
    """Where the bytes of quarters × shifts × blocks lie in `_paired` cells. Quarter 0 is the rough look's."""
    quarter, shift, block, column = np.ix_(range(WORD_ROWS), range(len(shifts)), range(16), range(8))
    rows = block % 4 * 8 + (np.append(_ROUGH_ROWS, 0)[column] + quarter) % WORD_ROWS + shifts[shift, 0]
    columns = block // 4 * _BLOCK_COLUMNS + column + shifts[shift, 1]
    places = (rows + REACH_ROWS) * (COLUMNS + 2 * REACH_COLUMNS) + columns + REACH_COLUMNS
    return np.where(column < _BLOCK_COLUMNS, places, 0)  # place 0 is padding, and fills the eighth byte


_PROBE_BYTES = _block_bytes(SHIFTS)


def _paired(cells: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Each face padded with zeros and flattened, with every cell sharing a byte with the fourth below it."""
    padded = np.zeros((len(cells), ROWS + 2 * REACH_ROWS, COLUMNS + 2 * REACH_COLUMNS), np.uint8)
    padded[:, REACH_ROWS:-REACH_ROWS, REACH_COLUMNS:-REACH_COLUMNS] = cells
    return (padded[:, :-WORD_ROWS] | padded[:, WORD_ROWS:] << 4).reshape(len(cells), -1)


def _template_blocks(cells: NDArray[np.uint8]) -> NDArray[np.uint64]:
    """Patterns × quarters × blocks."""
    return _paired(cells).take(_PROBE_BYTES[:, 0], axis=1).view(np.uint64)[..., 0]


def _probe_blocks(cells: NDArray[np.uint8]) -> NDArray[np.uint64]:
    """One face as sides × quarters × shifts × blocks."""
    return _paired(np.stack([cells, cells[:, ::-1]])).take(_PROBE_BYTES, axis=1).view(np.uint64)[..., 0]


def _close_scores(probe: NDArray[np.uint64], templates: NDArray[np.uint64]) -> NDArray[np.int64]:
    """Every bit at every shift, where each block takes the shift that suits it best."""
    misses = np.bitwise_count(probe ^ templates[..., None, :]).sum(axis=-3, dtype=np.uint8)
    return FULL_SCORE - (misses + PENALTIES[:, None]).min(axis=-2).sum(axis=-1, dtype=np.int64)


def cross_scores(probes: NDArray[np.uint8], templates: NDArray[np.uint8]) -> NDArray[np.int64]:
    """Probes × templates: the last round's score on the better side, before handicaps and the mirror's penalty."""
    blocks = _template_blocks(templates)
    scores = [_close_scores(_probe_blocks(probe)[:, None], blocks).max(axis=0) for probe in probes]
    return np.array(scores, np.int64).reshape(len(probes), len(templates))


def kernel_constants() -> dict[str, np.ndarray | int]:
    return {
        "reach_rows": REACH_ROWS,
        "reach_columns": REACH_COLUMNS,
        "shifts": len(SHIFTS),
        "rough_shifts": ROUGH_SHIFTS,
        "shift_rows": (SHIFTS[:, 0] + REACH_ROWS).astype(np.uint8),
        "shift_columns": (SHIFTS[:, 1] + REACH_COLUMNS).astype(np.uint8),
        "penalties": PENALTIES,
        "plans": np.array(PLANS, np.uint16),
        "longest_shortlist": max(plan.shortlist for plan in PLANS),
        "shortlist_a_person": SHORTLIST_A_PERSON,
        "finalists_a_person": FINALISTS_A_PERSON,
        "mirror_penalty": MIRROR_PENALTY,
        "rivals": RIVALS,
        "rival_floor": RIVAL_FLOOR,
    }


class Decision(NamedTuple):
    scores: NDArray[np.int32]
    confidence: int
    mirrored: bool


class Matcher:
    def __init__(
        self, cells: NDArray[np.uint8], handicaps: np.ndarray, person_of_pattern: np.ndarray
    ) -> None:
        self._blocks = _template_blocks(cells)
        self._rough_blocks = np.ascontiguousarray(self._blocks[:, 0].T)
        self._handicaps = (handicaps.astype(np.int64)[:, None] + (0, MIRROR_PENALTY)).ravel()
        self._people = np.repeat(person_of_pattern, 2).tolist()
        self._plan = next(plan for plan in PLANS if len(cells) <= plan.most_patterns)

    def decide(self, cells: NDArray[np.uint8]) -> Decision:
        probe = _probe_blocks(cells)
        views = np.arange(len(self._people))
        rough = self._glance(probe)
        if self._plan.shortlist:
            views = views[self._best(views, rough, self._plan.shortlist, SHORTLIST_A_PERSON)]
            rough = self._rough_look(probe, views)
        views = views[self._best(views, rough, self._plan.finalists, FINALISTS_A_PERSON)]
        close = _close_scores(probe[views % 2], self._blocks[views // 2]) - self._handicaps[views]

        scores = np.full(len(self._blocks), UNSCORED, np.int32)
        np.maximum.at(scores, views // 2, close)
        winner, *others = self._best(views, close, 1 + RIVALS, 1)
        rivals = np.maximum(close[others], RIVAL_FLOOR).sum() + RIVAL_FLOOR * (RIVALS - len(others))
        return Decision(scores, int(RIVALS * close[winner] - rivals), bool(views[winner] % 2))

    def _glance(self, probe: NDArray[np.uint64]) -> NDArray[np.int64]:
        misses = np.bitwise_count(probe[:, 0, : self._plan.glance_shifts, :, None] ^ self._rough_blocks)
        return FULL_SCORE - 4 * misses.min(axis=1).sum(axis=1, dtype=np.int64).T.ravel() - self._handicaps

    def _rough_look(self, probe: NDArray[np.uint64], views: np.ndarray) -> NDArray[np.int64]:
        misses = np.bitwise_count(probe[views % 2, 0, :ROUGH_SHIFTS] ^ self._blocks[views // 2, :1])
        return FULL_SCORE - 4 * misses.min(axis=1).sum(axis=1, dtype=np.int64) - self._handicaps[views]

    def _best(self, views: np.ndarray, scores: np.ndarray, count: int, count_a_person: int) -> list[int]:
        """Where the best views are in `views`, best first. A tie goes to the lower view."""
        chosen: list[int] = []
        people: list[int] = []
        for place in np.argsort(views - (scores << 20)):
            person = self._people[views[place]]
            if people.count(person) < count_a_person:
                chosen.append(place)
                people.append(person)
                if len(chosen) == count:
                    break
        return chosen
