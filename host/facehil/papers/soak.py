"""The same faces again and again, to show whether anything slows down, grows or changes its answer."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean, median
from typing import NamedTuple

import psutil

from facehil.errors import FacehilError, NotMeasurableError
from facehil.frontends.face import Face
from facehil.recognisers.session import Session
from facehil.results.figure import Measurement


class Lap(NamedTuple):
    cpu_s: float  # unlike wall time, it hardly follows what else the machine is doing
    instructions: int | None
    memory_bytes: int  # resident, of this process and an emulator that it started


@dataclass(frozen=True, repr=False)
class Soak:
    """Each figure sets the last tenth of the laps against the first, and is ready for `Check Figure`."""

    laps: Sequence[Lap]
    frames_a_lap: int

    @property
    def frames(self) -> Measurement:
        minutes = sum(lap.cpu_s for lap in self.laps) / 60
        return Measurement(len(self.laps) * self.frames_a_lap, remark=f"In {minutes:.1f} CPU minutes.")

    @property
    def device_slowdown(self) -> Measurement:
        if self.laps[0].instructions is None:
            raise NotMeasurableError("This target cannot count instructions.")
        first, last = self._ends(lambda lap: lap.instructions or 0, fmean)
        return Measurement(last / first - 1, remark=f"{last / self.frames_a_lap:,.0f} instructions a frame.")

    @property
    def host_slowdown(self) -> Measurement:
        first, last = self._ends(lambda lap: 1000 * lap.cpu_s / self.frames_a_lap, median)
        return Measurement(last / first - 1, remark=f"From {first:.1f} to {last:.1f} ms a frame.")

    @property
    def memory_growth_mib(self) -> Measurement:
        first, last = self._ends(lambda lap: lap.memory_bytes / 2**20, max)
        return Measurement(last - first, remark=f"From {first:,.0f} to {last:,.0f} MiB.")

    def _ends(self, figure: Callable[[Lap], float], sum_up: Callable[[list[float]], float]) -> list[float]:
        tenth = max(len(self.laps) // 10, 1)
        return [sum_up(list(map(figure, end))) for end in (self.laps[:tenth], self.laps[-tenth:])]


def soak(session: Session, faces: Sequence[Face], minutes: float) -> Soak:
    """Stops early at a reply that differs from the reference, which the session counts."""
    recogniser, gallery = session.recogniser, session.gallery
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]

    def cpu_s() -> float:
        return sum(sum(process.cpu_times()[:2]) for process in processes)

    def run_lap() -> tuple[Lap, list[int | None]]:
        started_s = cpu_s()
        run = session.identify(session.encode(faces), paced=False)
        verdicts = recogniser.last_resort(gallery, faces, run.verdicts)
        memory_bytes = sum(process.memory_info().rss for process in processes)
        lap = Lap(cpu_s() - started_s, sum(run.instructions) if run.instructions else None, memory_bytes)
        return lap, [verdict.winner.pattern if verdict.accepted else None for verdict in verdicts]

    run_lap()  # warms the caches, and fills the cascade's tracks
    deadline = time.monotonic() + 60 * minutes
    first, first_answers = run_lap()
    laps = [first]
    while not session.mismatch_count and (len(laps) < 2 or time.monotonic() < deadline):
        lap, answers = run_lap()
        if answers != first_answers:
            raise FacehilError(f"Lap {len(laps) + 1} gave other answers than the first, for the same faces.")
        laps.append(lap)
    return Soak(laps, len(faces))
