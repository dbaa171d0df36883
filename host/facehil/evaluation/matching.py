"""Asking a target who some faces are. The NumPy reference checks a device, or stands in for one."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial

from facehil.errors import NotMeasurableError
from facehil.evaluation.metrics.outcomes import Outcomes
from facehil.frontends.face import Face
from facehil.frontends.loading import FaceSet
from facehil.link.messages import Frame, Verdict
from facehil.recognisers.base import Recogniser
from facehil.recognisers.gallery import Gallery
from facehil.recognisers.latency import measure_latency
from facehil.recognisers.reference import Reference
from facehil.recognisers.session import Session
from facehil.targets import open_target
from facehil.targets.base import Target

REFERENCE = "reference"
_COSTLIEST_FRAMES = 16

Boot = Callable[[Recogniser, Gallery], Session]
AnyTarget = str | Target | Boot


@dataclass
class Provenance:
    """Where the answers came from."""

    target: str = REFERENCE
    kernel: str | None = None
    mismatches: int = 0
    first_mismatch: str | None = None
    cycles_worst: int | None = None
    cycles_source: str | None = None  # "modelled" or "measured"

    def __str__(self) -> str:
        if self.kernel is None:
            return "the NumPy reference alone, with no device"
        return f"{self.target} with the {self.kernel} kernel"


class Matcher:
    def __init__(self, recogniser: Recogniser, gallery: Gallery, boot: Boot | None = None) -> None:
        self.recogniser = recogniser
        self.session = session = boot(recogniser, gallery) if boot else None
        self.gallery = session.gallery if session else gallery  # a board may have learnt more people
        self._reference = session.reference if session else Reference(recogniser, gallery)
        self.run = Provenance(session.target.name, session.device.hello.rtos) if session else Provenance()
        self._costliest: list[tuple[int, Frame]] = []

    def encode(self, faces: Sequence[Face]) -> list[Frame]:
        return [self.recogniser.encode(face, self.gallery) for face in faces]

    def ask(self, frames: Sequence[Frame], all_scores: bool = False, paced: bool = False) -> list[Verdict]:
        """The device's own verdicts."""
        if not self.session or not frames:
            return self._reference.identify(frames, all_scores=all_scores)
        run = self.session.identify(frames, all_scores=all_scores, paced=paced)
        self.run.mismatches = self.session.mismatch_count
        self.run.first_mismatch = self.session.first_mismatch or None
        costs = zip(run.instructions or [0] * len(frames), frames, strict=True)
        self._costliest = heapq.nlargest(_COSTLIEST_FRAMES, [*self._costliest, *costs], lambda cost: cost[0])
        return run.verdicts

    def match(self, faces: Sequence[Face], all_scores: bool = False) -> list[Verdict]:
        """The verdicts after the host has had its say."""
        return self.recogniser.last_resort(self.gallery, faces, self.ask(self.encode(faces), all_scores))

    def score(self, probes: FaceSet, people: Sequence[str] = ()) -> Outcomes:
        """`people` are those who should be in the gallery."""
        return Outcomes.of_verdicts(self.gallery, probes, self.match(probes.faces, all_scores=True), people)

    def count_cycles(self) -> None:
        """Time the frames that took most instructions so far, if the target can."""
        if not self.session or not self._costliest:
            return
        with suppress(NotMeasurableError):
            latency = measure_latency(self.session, self.session.identify([f for _, f in self._costliest]))
            self.run.cycles_worst, self.run.cycles_source = latency.cycles_worst, latency.source
        # These frames have been counted once already, unless they differ only now.
        self.run.mismatches = self.run.mismatches or self.session.mismatch_count


@contextmanager
def opened(target: AnyTarget) -> Iterator[Boot | None]:
    """The way to boot on `target`, or None for the reference. Only a target opened here is closed."""
    if target == REFERENCE:
        yield None
    elif isinstance(target, str):
        with open_target(target) as new:
            yield partial(Session, new)
    else:
        yield partial(Session, target) if isinstance(target, Target) else target
