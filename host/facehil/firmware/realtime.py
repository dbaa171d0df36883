"""The real-time figures of a measurement, or the worst of several, as readings for the gate."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from facehil.chip import Chip
from facehil.errors import FacehilError, FirmwareError, NotMeasurableError
from facehil.firmware.readings import Reading
from facehil.profile.interrupts import Interrupts
from facehil.profile.realtime.activity import Activity
from facehil.profile.realtime.explanation import Narrator
from facehil.profile.realtime.page import write_real_time_page
from facehil.profile.realtime.records import Instance, Lane
from facehil.profile.rtos import Thread

_CYCLES = "modelled cycles"
_LANDING_CYCLES = 20  # an interrupt waits for the instruction that it lands in


@dataclass(frozen=True)
class Observation:
    """One measured run."""

    activity: Activity
    image: Path
    interrupts: Interrupts
    threads: Sequence[Thread]  # as it left them
    chip: Chip
    replay: str = ""  # how to run it again, in a sweep


class RealTime:
    """A `name` is a thread's or an interrupt's. Times are cycles of the core's clock, sleep included."""

    def __init__(self, observations: Sequence[Observation] = ()) -> None:
        self.observations = list(observations)

    @property
    def cpu_load(self) -> float:
        return self.load().value

    @property
    def longest_masked_cycles(self) -> int:
        return int(self.masked_time().value)

    def cycles_in(self, duration_s: float) -> int:
        activities = [each.activity for each in self._observed()]
        if any(each.clock_has_changed or each.clock_hz != activities[0].clock_hz for each in activities):
            raise FirmwareError(
                "The core's clock changed during the measurement, so its cycles are no measure of time. "
                "Let the firmware set its clocks up first."
            )
        return round(duration_s * activities[0].clock_hz)

    def load(self, name: str | None = None) -> Reading:
        """The share of the time that is neither sleep nor idling, or that one thread or handler has."""
        return self._worst(_load, name)

    def masked_time(self) -> Reading:
        """The longest for which PRIMASK, BASEPRI or FAULTMASK stayed set."""
        return self._worst(_masked_time, None)

    def latency(self, interrupt: str) -> Reading:
        """The longest from pending to the handler's first instruction."""
        return self._worst(_latency, interrupt)

    def response_time(self, name: str) -> Reading:
        """The longest from a release to the end of its job, or from pending to a handler's return."""
        return self._worst(_response_time, name)

    def deadlines_missed(self, name: str, deadline_cycles: float) -> Reading:
        return self._worst(partial(_deadlines_missed, deadline_cycles), name)

    def period(self, name: str) -> Reading:
        """The longest from one job's start to the next's."""
        return self._worst(_period, name)

    def jitter(self, name: str) -> Reading:
        """The longest of those times, less the shortest."""
        return self._worst(_jitter, name)

    def heap_growth(self) -> Reading:
        """The most bytes that had been asked of an allocator during the measurement, and not yet freed."""
        return self._worst(_heap_growth, None)

    def _observed(self) -> list[Observation]:
        if not self.observations:
            raise FacehilError("The measurement has not ended, so it has no figures yet.")
        return self.observations

    def _worst(self, measure: Callable[[Observation, Any], Reading], name: str | None) -> Reading:
        readings = []
        for run in self._observed():
            if not run.activity.cycles:
                raise FirmwareError("No time passed during the measurement. Let the firmware run inside it.")
            readings.append(measure(run, _find(run, name) if name is not None else None))
        worst = max(readings, key=lambda reading: reading.value)
        sweep = f" The worst of {len(readings)} runs." * (len(readings) > 1)
        return replace(worst, remark=worst.remark + sweep)


def _find(run: Observation, name: str) -> Lane:
    activity = run.activity
    lanes = [lane for lane in activity.lanes if lane is not activity.sleep]
    found = next((lane for lane in reversed(lanes) if lane.name == name), None)
    if found is None and name.startswith("IRQ "):
        found = activity.handlers.get(run.interrupts.number(name))
    if activity.why_no_threads and (found is None or found.kind == "thread"):
        raise NotMeasurableError(activity.why_no_threads)
    if found is None:
        names = ", ".join(lane.name for lane in lanes)
        raise FirmwareError(
            f"No thread or interrupt {name!r} ran during the measurement. There were: {names}. "
            f"{run.replay}".rstrip()
        )
    return found


def _reading(
    run: Observation,
    instance: Instance,
    causes: Sequence[str],
    what: str,
    value: float,
    unit: str = _CYCLES,
    **facts: Any,
) -> Reading:
    when = [] if instance is run.activity.whole else [Narrator(run.activity).when(instance)]
    sentences = list(filter(None, [*causes, *when, run.replay]))
    shown = Reading(
        what=what, value=value, unit=unit, image=run.image, explanation=" ".join(sentences), **facts
    )
    page = partial(
        write_real_time_page,
        title=str(shown),
        sentences=[*sentences, run.chip.accuracy],
        activity=run.activity,
        instance=instance,
        threads=run.threads,
    )
    if unit == "bytes":
        return replace(shown, page_writer=page)
    remark = f"{shown.remark} {run.chip.accuracy}".lstrip()
    return replace(shown, page_writer=page, remark=remark, no_model=run.chip.no_model)


def _of_instance(
    run: Observation, lane: Lane, instance: Instance, what: str, value: int, **facts: Any
) -> Reading:
    assert instance.window
    window = instance.window
    parts = {each.name: cycles for each, cycles in window.cycles.most_common()}
    if (unkept := instance.end - instance.start - window.cycles.total()) > 0:
        parts["(earlier)"] = unkept
    code = {each.name: pcs for each, pcs in window.code.items()}
    causes = Narrator(run.activity).causes(lane, instance)
    return _reading(run, instance, causes, f"{what} of {lane.name}", value, parts=parts, code=code, **facts)


def _load(run: Observation, lane: Lane | None) -> Reading:
    activity = run.activity
    if lane is None and activity.why_no_threads:
        raise NotMeasurableError(activity.why_no_threads)
    busy = Counter({each.name: each.cycles for each in activity.lanes if each.is_load and each.cycles})
    shares = ", ".join(f"{name} {cycles / activity.cycles:.1%}" for name, cycles in busy.most_common(5))
    what, cycles = (f"Load of {lane.name}", lane.cycles) if lane else ("CPU load", busy.total())
    parts = {} if lane else dict(busy.most_common())
    remark = f"Over {activity.cycles:,} modelled cycles."
    causes = [f"The busiest: {shares}."] if shares else []
    return _reading(
        run, activity.whole, causes, what, cycles / activity.cycles, "share", parts=parts, remark=remark
    )


def _masked_time(run: Observation, _: None) -> Reading:
    activity, narrator, what = run.activity, Narrator(run.activity), "Longest time with interrupts masked"
    worst, mark = activity.masks.worst, activity.longest_mask
    if worst is None or mark is None:
        return _reading(run, activity.whole, [], what, 0)
    parts, code = {}, {}
    for (pc, caller), cycles in sorted(activity.mask_cycles.items(), key=lambda item: -item[1]):
        if (function := narrator.function(masker := narrator.masker(pc, caller))) not in parts:
            parts[function], code[function] = cycles, {masker: cycles}
    return _reading(
        run, worst, [narrator.mask(mark, worst.cycles)], what, worst.cycles, parts=parts, code=code
    )


def _latency(run: Observation, lane: Lane) -> Reading:
    if lane.kind != "handler":
        raise FacehilError(
            f"{lane.name} is a thread, and only an interrupt has a latency. Gate its response time."
        )
    _require_pending(run)
    if (worst := lane.latencies.worst) is None:
        raise FirmwareError(
            f"{lane.name} did not become pending during the measurement. {run.replay}".rstrip()
        )
    return _of_instance(
        run,
        lane,
        worst,
        "Latency",
        worst.cycles,
        remark=f"The worst of {lane.latencies.count:,}.",
        noise=_LANDING_CYCLES,
    )


def _require_pending(run: Observation) -> None:
    if not run.activity.sees_pending:
        raise NotMeasurableError(
            "On a core with TrustZone, facehil cannot tell when an interrupt becomes pending."
        )


def _worst_job(run: Observation, lane: Lane) -> Instance:
    _require_pending(run)
    if lane.kind == "thread" and run.activity.why_no_jobs:
        raise NotMeasurableError(run.activity.why_no_jobs)
    if lane.responses.worst is None:
        raise FirmwareError(
            f"{lane.name} was never ready to run during the measurement. {run.replay}".rstrip()
        )
    return lane.responses.worst


def _response_time(run: Observation, lane: Lane) -> Reading:
    worst, jobs = _worst_job(run, lane), lane.responses
    remark = (
        f"The worst of {jobs.count:,} jobs, whose mean is {jobs.total / jobs.count:,.0f}."
        if jobs.count
        else ""
    )
    return _of_instance(run, lane, worst, "Response time", worst.cycles, remark=remark)


def _deadlines_missed(deadline_cycles: float, run: Observation, lane: Lane) -> Reading:
    if not deadline_cycles > 0:
        raise FacehilError(f"A deadline must be a positive number of cycles, not {deadline_cycles}.")
    worst, missed = _worst_job(run, lane), lane.responses.count_above(deadline_cycles)
    if worst.is_open and missed:  # it has also kept the thread's later jobs from running
        period = lane.intervals.total / lane.intervals.count if lane.intervals.count else deadline_cycles
        missed += int((worst.cycles - deadline_cycles) / max(period, 1))
    took = f"The worst job took {worst.cycles:,} cycles, and the deadline is {deadline_cycles:,.0f}."
    causes = [*Narrator(run.activity).causes(lane, worst), took]
    return _reading(run, worst, causes, f"Deadlines missed by {lane.name}", missed, "jobs", remark=took)


def _longest_interval(run: Observation, lane: Lane) -> tuple[Instance, int, str]:
    _worst_job(run, lane)
    intervals = lane.intervals
    if intervals.worst is None or intervals.least is None:
        raise FirmwareError(
            f"{lane.name} started fewer than two jobs during the measurement, so it has no period. "
            f"{run.replay}".rstrip()
        )
    mean = intervals.total / intervals.count
    span = f"from {intervals.least:,} to {intervals.worst.cycles:,}"
    remark = f"{intervals.count:,} periods, {span}, with a mean of {mean:,.0f}."
    return intervals.worst, intervals.least, remark


def _period(run: Observation, lane: Lane) -> Reading:
    longest, _, remark = _longest_interval(run, lane)
    return _of_instance(run, lane, longest, "Longest period", longest.cycles, remark=remark)


def _jitter(run: Observation, lane: Lane) -> Reading:
    longest, least, remark = _longest_interval(run, lane)
    return _of_instance(
        run, lane, longest, "Jitter", longest.cycles - least, remark=remark, noise=_LANDING_CYCLES
    )


def _heap_growth(run: Observation, _: None) -> Reading:
    activity, narrator = run.activity, Narrator(run.activity)
    if not activity.sees_allocations:
        raise NotMeasurableError(
            "The image has no allocator that facehil knows, such as malloc, pvPortMalloc or k_malloc."
        )
    heap, parts = activity.heap, Counter[str]()
    for pc, size_bytes in heap.peak_by_caller.items():
        parts[narrator.function(pc)] += size_bytes
    causes = [f"{heap.failures:,} allocations failed."] if heap.failures else []
    return _reading(
        run, activity.whole, causes, "Heap growth", heap.peak_bytes, "bytes", parts=dict(parts.most_common())
    )
