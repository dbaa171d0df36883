"""What happened to each probe, and every figure that follows from it. docs/faces.md defines them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from facehil.evaluation.metrics.intervals import Estimate, bootstrap, share
from facehil.evaluation.metrics.scores import (
    STRANGER,
    Curve,
    bar_at_1_percent,
    error_curve,
    genuine_and_impostor,
)

NOBODY = -2  # the best match of a probe that gave none
_BOOTSTRAP_LEVELS = 200


@dataclass(frozen=True, eq=False, repr=False)
class Outcomes:
    """One entry a probe. People are numbered as in the gallery, then come those who failed to enrol."""

    subject: NDArray[np.int64]  # tells strangers apart too
    truth: NDArray[np.int64]  # or STRANGER
    has_face: NDArray[np.bool_]
    best: NDArray[np.int64]  # or NOBODY
    confidence: NDArray[np.int64]
    accepted: NDArray[np.bool_]
    by_person: NDArray[np.int32]  # only the probes that have a face

    @property
    def known(self) -> NDArray[np.bool_]:
        return np.asarray(self.truth != STRANGER)

    @property
    def right(self) -> NDArray[np.bool_]:
        return np.asarray(self.best == self.truth)

    @property
    def strangers(self) -> NDArray[np.bool_]:
        """Those whose face was found, since no other can be let in."""
        return ~self.known & self.has_face

    @cached_property
    def curve(self) -> Curve | None:
        genuine, impostor = self.genuine_and_impostor()
        return error_curve(genuine, impostor) if len(genuine) and len(impostor) else None

    def genuine_and_impostor(self) -> tuple[np.ndarray, np.ndarray]:
        return genuine_and_impostor(self.by_person, self.truth[self.has_face])

    def closed_set_figures(self) -> dict[str, Estimate | None]:
        return {
            "rank1": self._share(self.right, self.known),
            "eer": self._curve_figure(lambda curve: curve.eer),
            "auc": self._curve_figure(lambda curve: curve.auc),
            "precision": self._share(self.right, self.accepted),
            "recall": self._share(self.right & self.accepted, self.known),
            "macro_f1": self._macro_f1(),
            "frr": self._share(~self.accepted, self.known),
        }

    def open_set_figures(self) -> dict[str, Estimate | None]:
        if not self.strangers.any():
            return dict.fromkeys(("far", "open_set_rate", "open_set_rate_at_1_percent"))
        above_strangers = self.confidence > bar_at_1_percent(self.confidence[self.strangers])
        return {
            "far": self._share(self.accepted, self.strangers),
            "open_set_rate": self._share(self.right & self.accepted, self.known),
            "open_set_rate_at_1_percent": self._share(self.right & above_strangers, self.known),
        }

    def _share(self, hits: NDArray[np.bool_], among: NDArray[np.bool_]) -> Estimate | None:
        return share(hits[among], self.subject[among])

    def _macro_f1(self) -> Estimate | None:
        people, probes = np.unique(self.truth[self.known], return_counts=True)
        if not len(people):
            return None
        named, rightly = (
            np.bincount(self.best[chosen], minlength=people[-1] + 1)[people]
            for chosen in (self.accepted, self.accepted & self.right)
        )
        by_person = np.column_stack([2 * rightly / (named + probes), np.ones(len(people))])
        return bootstrap(by_person, lambda totals: totals[:, 0] / totals[:, 1], trials=int(probes.sum()))

    def _curve_figure(self, figure: Callable[[Curve], float]) -> Estimate | None:
        if self.curve is None:
            return None
        thresholds, counts = self._counts_below_thresholds

        def figures(totals: np.ndarray) -> list[float]:
            pairs = totals.reshape(len(totals), 2, -1)
            curves = (Curve(thresholds, 1 - i / i[-1], g / g[-1]) for g, i in pairs if g[-1] and i[-1])
            return [figure(curve) for curve in curves]

        return bootstrap(counts, figures, int((self.known & self.has_face).sum()), figure(self.curve))

    @cached_property
    def _counts_below_thresholds(self) -> tuple[np.ndarray, np.ndarray]:
        """Each subject's genuine and impostor scores, counted at a few thresholds so that draws are cheap."""
        assert self.curve
        picks = np.linspace(0, len(self.curve.thresholds) - 1, _BOOTSTRAP_LEVELS).round().astype(int)
        thresholds = self.curve.thresholds[np.unique(picks)]
        subject, truth = self.subject[self.has_face], self.truth[self.has_face]
        rows = []
        for one in np.unique(subject):
            scores = genuine_and_impostor(self.by_person[subject == one], truth[subject == one])
            rows.append(np.concatenate([np.searchsorted(np.sort(kind), thresholds) for kind in scores]))
        return thresholds, np.array(rows)
