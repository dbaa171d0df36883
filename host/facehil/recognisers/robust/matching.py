"""The NumPy twin of firmware/recognisers/robust: three rounds of block matching, each closer than the last.

A view is a pattern compared with the probe (even numbers) or with its mirror image (odd numbers). A score
is a count of agreeing bits, less penalties.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from facehil.link.messages import UNSCORED
from facehil.recognisers.robust.encoding import COLUMNS, ROWS, WORD_ROWS
from facehil.util.parallel import map_in_threads

FULL_SCORE = ROWS * COLUMNS * 4
STRANGER_SCORE = 2200  # what two different people usually score

REACH_ROWS, REACH_COLUMNS = 3, 4
ROUGH_SHIFTS = 23
ROUGH_BONUS = 2  # misses forgiven to a block that does not shift, in the first two rounds
SHORTLIST_A_PERSON, FINALISTS_A_PERSON = 4, 2
TRIES_A_PLACE = 4  # bounds the time that a list takes to fill when a few people have many photos
MIRROR_PENALTY = 8
RIVALS = 3


class Plan(NamedTuple):
    """How a gallery spends its cycles. Up to 200 patterns, each plan stays within a million."""

    most_patterns: int
    glance_shifts: int
    shortlist: int
    finalists: int


PLANS = (
    Plan(20, 13, 28, 11),
    Plan(42, 13, 32, 9),
    Plan(62, 13, 32, 6),
    Plan(100, 9, 32, 6),
    Plan(135, 7, 28, 6),
    Plan(200, 5, 28, 5),
    Plan(0xFFFF, 5, 48, 8),
)

_TEMPLATES_AT_ONCE = 16  # keeps the working arrays in the processor's cache
_BLOCK_COLUMNS = 7
_ROUGH_ROWS = np.array([0, 2, 1, 0, 2, 1, 0])  # the word row that a glance takes from each column


def _shifts() -> NDArray[np.int64]:
    """Rows and columns within an ellipse. The first ROUGH_SHIFTS are a chequerboard of it, nearest first."""
    grid = np.mgrid[-REACH_ROWS : REACH_ROWS + 1, -REACH_COLUMNS : REACH_COLUMNS + 1].reshape(2, -1).T
    inside = grid[np.hypot(*(grid / (REACH_ROWS, REACH_COLUMNS)).T) <= 1.1]
    return inside[np.lexsort((np.hypot(*(inside * (1.2, 1)).T), inside.sum(axis=1) % 2))]


SHIFTS = _shifts()
PENALTIES = np.round(3 * np.hypot(*SHIFTS.T) ** 0.5).astype(np.uint8)


def _block_bytes(shifts: NDArray[np.int64]) -> NDArray[np.intp]:
    """Where the bytes of quarters × shifts × blocks lie in `_paired` cells. Rounds 1 and 2 use one each."""
    quarter, shift, block, column = np.ix_(range(WORD_ROWS), range(len(shifts)), range(16), range(8))
    rows = block % 4 * 8 + (np.append(_ROUGH_ROWS, 0)[column] + quarter) % WORD_ROWS + shifts[shift, 0]
    columns = block // 4 * _BLOCK_COLUMNS + column + shifts[shift, 1]
    places = (rows + REACH_ROWS) * (COLUMNS + 2 * REACH_COLUMNS) + columns + REACH_COLUMNS
    return np.where(column < _BLOCK_COLUMNS, places, 0)  # place 0 is padding, and fills the eighth byte


_PROBE_BYTES = _block_bytes(SHIFTS)


def _paired(cells: NDArray[np.uint8]) -> np.ndarray:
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


def _rough_scores(misses: NDArray[np.uint8]) -> NDArray[np.int64]:
    """From a quarter of the bits, as shifts × blocks × views."""
    misses[0] -= np.minimum(misses[0], ROUGH_BONUS)
    return FULL_SCORE - WORD_ROWS * misses.min(axis=0).sum(axis=0, dtype=np.int64)


def _close_scores(probe: NDArray[np.uint64], templates: NDArray[np.uint64]) -> NDArray[np.int64]:
    """Every bit at every shift, where each block takes the shift that suits it best."""
    misses = np.bitwise_count(probe ^ templates[..., None, :]).sum(axis=-3, dtype=np.uint8)
    return FULL_SCORE - (misses + PENALTIES[:, None]).min(axis=-2).sum(axis=-1, dtype=np.int64)


def cross_scores(probes: NDArray[np.uint8], templates: NDArray[np.uint8]) -> NDArray[np.int64]:
    """Probes × templates: the last round's score on the better side, before cohort normalisation."""
    sides = [_probe_blocks(probe)[:, None] for probe in probes]

    def score(first: int) -> NDArray[np.int64]:
        blocks = _template_blocks(templates[first : first + _TEMPLATES_AT_ONCE])
        return np.array([_close_scores(probe, blocks).max(axis=0) for probe in sides])

    return np.hstack(list(map_in_threads(score, range(0, len(templates), _TEMPLATES_AT_ONCE))))


def kernel_constants() -> dict[str, np.ndarray | int]:
    return {
        "reach_rows": REACH_ROWS,
        "reach_columns": REACH_COLUMNS,
        "shifts": len(SHIFTS),
        "rough_shifts": ROUGH_SHIFTS,
        "rough_bonus": ROUGH_BONUS,
        "shift_rows": (SHIFTS[:, 0] + REACH_ROWS).astype(np.uint8),
        "shift_columns": (SHIFTS[:, 1] + REACH_COLUMNS).astype(np.uint8),
        "penalties": PENALTIES,
        "plans": np.array(PLANS, np.uint16),
        "longest_shortlist": max(plan.shortlist for plan in PLANS),
        "shortlist_a_person": SHORTLIST_A_PERSON,
        "finalists_a_person": FINALISTS_A_PERSON,
        "tries_a_place": TRIES_A_PLACE,
        "mirror_penalty": MIRROR_PENALTY,
        "rivals": RIVALS,
        "stranger_score": STRANGER_SCORE,
    }


class Decision(NamedTuple):
    scores: NDArray[np.int32]
    confidence: int
    mirrored: bool


class BlockMatcher:
    def __init__(
        self, cells: NDArray[np.uint8], cohort_offsets: np.ndarray, person_of_pattern: np.ndarray
    ) -> None:
        self._blocks = _template_blocks(cells)
        self._glance_blocks = np.ascontiguousarray(self._blocks[:, 0].T)
        self._offsets = (cohort_offsets.astype(np.int64)[:, None] + (0, MIRROR_PENALTY)).ravel()
        self._people = np.repeat(person_of_pattern, 2)
        self._plan = next(plan for plan in PLANS if len(cells) <= plan.most_patterns)

    def decide(self, cells: NDArray[np.uint8]) -> Decision:
        probe = _probe_blocks(cells)
        glances = self._glance(probe)
        views = np.array(
            self._best(np.arange(len(glances)), glances, self._plan.shortlist, SHORTLIST_A_PERSON)
        )
        rough = glances[views] + 2 * self._second_look(probe, views)
        views = views[self._best(views, rough, self._plan.finalists, FINALISTS_A_PERSON)]
        close = _close_scores(probe[views % 2], self._blocks[views // 2]) - self._offsets[views]

        scores = np.full(len(self._blocks), UNSCORED, np.int32)
        np.maximum.at(scores, views // 2, close)
        winner, *others = self._best(views, close, 1 + RIVALS, 1)
        rivals = np.maximum(close[others], STRANGER_SCORE).sum() + STRANGER_SCORE * (RIVALS - len(others))
        return Decision(scores, int(RIVALS * close[winner] - rivals), bool(views[winner] % 2))

    def _glance(self, probe: NDArray[np.uint64]) -> NDArray[np.int64]:
        sides = probe[:, 0, : self._plan.glance_shifts, :, None]
        scores = [_rough_scores(np.bitwise_count(side ^ self._glance_blocks)) for side in sides]
        return np.column_stack(scores).ravel() - self._offsets

    def _second_look(self, probe: NDArray[np.uint64], views: np.ndarray) -> NDArray[np.int64]:
        misses = np.bitwise_count(probe[views % 2, 1, :ROUGH_SHIFTS] ^ self._blocks[views // 2, 1, None])
        return _rough_scores(misses.transpose(1, 2, 0)) - self._offsets[views]

    def _best(self, views: np.ndarray, scores: np.ndarray, count: int, count_a_person: int) -> list[int]:
        """Where the best views are in `views`, best first. A tie goes to the lower view."""
        order = np.argsort(views - (scores << 20))[: TRIES_A_PLACE * count]
        chosen = []
        seen: dict[int, int] = {}
        for place, person in zip(order.tolist(), self._people[views[order]].tolist(), strict=True):
            seen[person] = times = seen.get(person, 0) + 1
            if times <= count_a_person:
                chosen.append(place)
        return chosen[:count]
