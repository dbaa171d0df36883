"""The cycles that decisions take: modelled from a trace, or measured by a real chip."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from facehil.errors import NotMeasurableError
from facehil.firmware.readings import Cost, Detail
from facehil.link.messages import Frame, Variant
from facehil.recognisers.session import Run, Session

_COSTLIEST_FRAMES = 8
_SAMPLED_FRAMES = 8
_TRACE_BUDGET_INSTRUCTIONS = 6_000_000
_SAMPLE_SEED = 0


@dataclass(frozen=True)
class Latency:
    largest: Cost  # of the frames that were timed
    largest_frame: int
    mean: Cost

    @property
    def source(self) -> str:
        return self.largest.source

    @property
    def cycles_worst(self) -> int:
        return self.largest.cycles


def measure_latency(session: Session, run: Run) -> Latency:
    """Sends frames of `run` again, paced: on a real chip all, and in the model the costliest and a sample."""
    counts = run.instructions
    if session.target.cycle_source == "measured":
        timed = list(range(len(run.frames)))
        cost = Cost.measured(
            "Decision", session.image.elf, [_chip_count(session, f, run.variant) for f in run.frames]
        )
        mean = fmean(cost.run_cycles)
    elif session.target.cycle_source is None or counts is None:
        raise session.target.cannot("count cycles")
    else:
        costliest, sample = _choose(counts)
        timed = sorted({*costliest, *sample})
        cost, again = time_decisions(session, [run.frames[number] for number in timed], run.variant, "totals")
        places = [timed.index(number) for number in sample]
        mean = fmean(cost.run_cycles[place] for place in places)
        if run.paced:  # mean cycles = sampled CPI × mean instruction count
            mean *= fmean(counts) / fmean((again.instructions or ())[place] for place in places)
    cost = replace(cost, runs=len(run.frames))
    frames = f"{cost.timed:,} timed frame{'s' * (cost.timed != 1)} of {cost.runs:,}."
    spread = f" The model gives a range, from {cost.cycles_low:,}." if cost.cycles_low < cost.cycles else ""
    return Latency(
        replace(cost, remark=f"The largest of {frames}{spread}"),
        timed[cost.run_cycles.index(cost.cycles)],
        replace(
            cost,
            what="Mean decision",
            value=round(mean),
            cycles_low=round(mean * cost.cycles_low / cost.cycles),
            instructions=round(fmean(counts)) if counts else None,
            remark=f"From {frames}",
        ),
    )


def time_decisions(
    session: Session,
    frames: Sequence[Frame],
    variant: Variant = Variant.THREE_THREADS,
    detail: Detail = "profile",
) -> tuple[Cost, Run]:
    with session.firmware.measure(detail=detail) as lap:
        lap.what = "Decision"
        run = session.identify(frames, variant)
        for response in run.responses:
            lap.add_reply(response.answer)
    return lap.cost, run


def _choose(instructions: Sequence[int]) -> tuple[list[int], list[int]]:
    affordable = max(1, _TRACE_BUDGET_INSTRUCTIONS // (2 * max(instructions)))
    numbers = range(len(instructions))
    by_cost = sorted(numbers, key=lambda number: -instructions[number])
    costliest = by_cost[: min(_COSTLIEST_FRAMES, affordable)]
    sample = random.Random(_SAMPLE_SEED).sample(numbers, min(_SAMPLED_FRAMES, affordable, len(numbers)))
    return costliest, sample


def _chip_count(session: Session, frame: Frame, variant: Variant) -> int:
    session.identify([frame], variant)
    if not (cycles := session.device.status().latency_cycles):
        raise NotMeasurableError("The device's counter does not count cycles. Is it an emulator?")
    return cycles
