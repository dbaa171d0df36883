"""The cycles that decisions take: modelled from a trace, or measured by a real chip."""

import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from statistics import fmean
from typing import TYPE_CHECKING, cast

from facehil.errors import NotMeasurableError
from facehil.link.messages import Frame, Variant
from facehil.recognisers.session import Run, Session
from facehil.util.parallel import meanwhile

if TYPE_CHECKING:
    from facehil.targets.renode import RenodeTarget
    from facehil.timing import Span, Trace

_COSTLIEST_FRAMES = 8
_SAMPLED_FRAMES = 8
_TRACE_BUDGET_INSTRUCTIONS = 6_000_000
_SAMPLE_SEED = 0


@dataclass(frozen=True)
class Latency:
    source: str  # "modelled" or "measured"
    cycles_by_frame: dict[int, int]  # by frame number, for the frames that were timed
    cycles_mean: float
    cycles_worst_low: int  # below `cycles_worst` only if the model could not settle some cost

    @property
    def worst_frame(self) -> int:
        return max(self.cycles_by_frame, key=self.cycles_by_frame.__getitem__)

    @property
    def cycles_worst(self) -> int:
        return self.cycles_by_frame[self.worst_frame]


def measure_latency(session: Session, run: Run) -> Latency:
    """Sends frames of `run` again, paced: on a real chip all, and in the model the costliest and a sample."""
    if session.target.cycle_source == "measured":
        return _read_chip_counter(session, run)
    if session.target.cycle_source is None or run.instructions is None:
        raise NotMeasurableError(f"The {session.target.name} target cannot count cycles.")
    from facehil.timing import total_cycles

    costliest, sample = _choose(run.instructions)
    chosen = sorted({*costliest, *sample})
    with traced(session, [run.frames[number] for number in chosen], run.variant) as (trace, spans):
        totals = dict(zip(chosen, total_cycles(trace, spans), strict=True))
    if run.paced:
        # The sample gives the cycles of an instruction, and every frame gives its instructions.
        rate = sum(totals[n].cycles for n in sample) / sum(totals[n].instructions for n in sample)
        mean = rate * fmean(run.instructions)
    else:
        mean = fmean(totals[number].cycles for number in sample)
    cycles = {number: total.cycles for number, total in totals.items()}
    return Latency("modelled", cycles, mean, max(total.cycles_low for total in totals.values()))


@contextmanager
def traced(
    session: Session, frames: Sequence[Frame], variant: Variant = Variant.THREE_THREADS
) -> Iterator[tuple["Trace", list["Span"]]]:
    """A trace of these frames, and each decision's span in it. It holds faces, so it does not last."""
    if session.target.cycle_source != "modelled":
        raise NotMeasurableError(f"The {session.target.name} target cannot be traced.")
    from facehil.timing import Span, capture, load_model

    target = cast("RenodeTarget", session.target)
    with target.scratch() as folder:
        with meanwhile(load_model), capture(target, folder / "trace") as trace:
            answers = [response.answer for response in session.identify(frames, variant).responses]
        yield trace, [Span(a.started_at_instruction or 0, a.instructions or 0) for a in answers]


def _choose(instructions: Sequence[int]) -> tuple[list[int], list[int]]:
    affordable = max(1, _TRACE_BUDGET_INSTRUCTIONS // (2 * max(instructions)))
    numbers = range(len(instructions))
    by_cost = sorted(numbers, key=lambda number: -instructions[number])
    costliest = by_cost[: min(_COSTLIEST_FRAMES, affordable)]
    sample = random.Random(_SAMPLE_SEED).sample(numbers, min(_SAMPLED_FRAMES, affordable, len(numbers)))
    return costliest, sample


def _read_chip_counter(session: Session, run: Run) -> Latency:
    cycles = {}
    for number, frame in enumerate(run.frames):
        session.identify([frame], run.variant)
        cycles[number] = session.device.status().latency_cycles
        if not cycles[number]:
            raise NotMeasurableError("The device's counter does not count cycles. Is it an emulator?")
    return Latency("measured", cycles, fmean(cycles.values()), max(cycles.values()))
