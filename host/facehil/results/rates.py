"""Rates, and their 95% confidence intervals.

Samples of one subject, such as a person's photos, succeed and fail together, so the bootstrap draws subjects.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

_DRAWS = 1000
_Z = 1.96


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Rate:
    """The share of the samples `among` that are `hits`. Both are masks over all samples."""

    hits: NDArray[np.bool_]
    among: NDArray[np.bool_]

    @property
    def count(self) -> int:
        return int((self.hits & self.among).sum())

    @property
    def total(self) -> int:
        return int(self.among.sum())

    @property
    def value(self) -> float:
        return self.count / self.total


def share(hits: ArrayLike, subjects: ArrayLike) -> Estimate | None:
    """The share of `hits` that are true, if there are any. `subjects` tells whose each probe is."""
    _, subject, trials = np.unique(subjects, return_inverse=True, return_counts=True)
    if not len(subject):
        return None
    counts = np.column_stack([np.bincount(subject, np.asarray(hits, float)), trials])
    return bootstrap(counts, lambda totals: totals[:, 0] / totals[:, 1], trials=len(subject))


def bootstrap(
    by_subject: np.ndarray, figure: Callable[[np.ndarray], ArrayLike], trials: int, value: float | None = None
) -> Estimate:
    """`figure` turns rows of sums over `by_subject` into figures. Pass `value` if it is known exactly."""
    from scipy.special import ndtr, stdtrit

    subjects = len(by_subject)
    if value is None:
        value = float(np.asarray(figure(by_subject.sum(axis=0, keepdims=True)))[0])
    weights = np.random.default_rng(0).multinomial(subjects, np.full(subjects, 1 / subjects), _DRAWS)
    # Plain percentiles are too narrow for few people, so they are widened as Student's t would.
    freedom = max(subjects - 1, 1)
    tail = ndtr(stdtrit(freedom, 0.025) * np.sqrt(subjects / freedom))
    low, high = np.quantile(np.asarray(figure(weights.astype(float) @ by_subject)), [tail, 1 - tail])
    # With no errors, or with one person, every draw is the same: Wilson's interval keeps the doubt.
    least, most = wilson(value, trials)
    return Estimate(value, float(min(low, least, value)), float(max(high, most, value)))


def wilson(rate: float, trials: int) -> NDArray[np.float64]:
    spread = _Z * np.sqrt(max(rate * (1 - rate), 0) / trials + _Z**2 / (4 * trials**2))
    return np.clip((rate + _Z**2 / (2 * trials) + np.array([-spread, spread])) / (1 + _Z**2 / trials), 0, 1)
