"""The NumPy twin of the firmware's decision: a kernel's scores become a verdict."""

from collections.abc import Sequence

import numpy as np

from facehil.errors import FacehilError
from facehil.link.messages import GROUP_NAMES, NO_PATTERN, UNSCORED, Frame, Match, Variant, Verdict
from facehil.recognisers.base import Recogniser
from facehil.recognisers.gallery import Gallery


class Reference:
    """Answers frames exactly as a freshly reset device must."""

    def __init__(self, recogniser: Recogniser, gallery: Gallery) -> None:
        self._recogniser = recogniser
        self._gallery = gallery
        self._score = recogniser.scorer(gallery)

    def check_variant(self, variant: Variant) -> None:
        if variant is Variant.ONE_POSE and not self._recogniser.groups_are_poses:
            raise FacehilError(f"The groups of {self._recogniser.name} are not poses, so it cannot scan one.")

    def identify(
        self, frames: Sequence[Frame], variant: Variant = Variant.THREE_THREADS, all_scores: bool = False
    ) -> list[Verdict]:
        self.check_variant(variant)
        if not frames:
            return []
        gallery = self._gallery
        scored = self._score(frames)
        scores = scored.by_pattern
        if variant is Variant.ONE_POSE:
            group_of_pattern = np.repeat(np.arange(len(GROUP_NAMES)), gallery.group_sizes)
            poses = np.array([frame.pose for frame in frames])
            scores = np.where(group_of_pattern == poses[:, None], scores, UNSCORED)
        winners = _best(scores, slice(0, None))
        groups = zip(*(_best(scores, gallery.group_slice(g)) for g in range(len(GROUP_NAMES))), strict=True)
        confidences = [w.score for w in winners] if scored.confidence is None else scored.confidence.tolist()
        details = [0] * len(frames) if scored.detail is None else scored.detail.tolist()
        return [
            Verdict(
                winner,
                bests,
                confidence,
                winner.pattern != NO_PATTERN and confidence >= gallery.threshold,
                detail,
                tuple(row.tolist()) if all_scores else (),
            )
            for winner, bests, confidence, detail, row in zip(
                winners, groups, confidences, details, scores, strict=True
            )
        ]


def _best(scores: np.ndarray, patterns: slice) -> list[Match]:
    part = scores[:, patterns]
    best = part.max(axis=1, initial=UNSCORED)
    first = part.argmax(axis=1) + patterns.start if part.size else 0
    return list(map(Match, np.where(best == UNSCORED, NO_PATTERN, first).tolist(), best.tolist()))
