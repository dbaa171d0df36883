"""A profile in the formats that Perfetto and speedscope open."""

from collections.abc import Iterator
from typing import Any

from facehil.profile.model import Profile
from facehil.profile.threads import queue_operation
from facehil.profile.timeline import Event


def event_label(profile: Profile, event: Event) -> str:
    if event.function is None:
        return event.lane.name
    name = profile.function_names[event.function]
    return f"{queue_operation(name)}({event.subject})" if event.subject and queue_operation(name) else name


def perfetto_trace(profile: Profile, title: str) -> dict[str, Any]:
    """Chrome's Trace Event Format: one track for the core, then one of nested calls for each thread."""
    tracks: dict[Any, list[Event]] = {None: [], **{lane: [] for lane in profile.lanes}}
    for event in profile.timeline.events:
        tracks[None if event.function is None else event.lane].append(event)
    records = [{"ph": "M", "pid": 1, "name": "process_name", "args": {"name": title}}]
    for number, (lane, events) in enumerate(tracks.items(), start=2):
        name = {"ph": "M", "name": "thread_name", "args": {"name": lane.name if lane else "Core"}}
        records += [
            record | {"pid": 1, "tid": number} for record in (name, *_begins_and_ends(profile, events))
        ]
    return {"traceEvents": records, "displayTimeUnit": "ns"}


def _begins_and_ends(profile: Profile, events: list[Event]) -> Iterator[dict[str, Any]]:
    """Pairs, because a start and a duration that are rounded apart can break the nesting."""

    def record(phase: str, cycle: int, event: Event) -> dict[str, Any]:
        return {
            "ph": phase,
            "ts": round(cycle * 1e6 / profile.core_hz, 3),
            "name": event_label(profile, event),
        }

    begun: list[Event] = []
    for event in sorted(events, key=lambda event: (event.start, -event.end, event.depth)):
        while begun and begun[-1].end <= event.start:
            yield record("E", begun[-1].end, begun.pop())
        yield record("B", event.start, event) | {"args": {"cycles": event.end - event.start}}
        begun.append(event)
    yield from (record("E", event.end, event) for event in reversed(begun))


def speedscope_profile(profile: Profile, title: str) -> dict[str, Any]:
    """Each call stack is one sample, weighed by its exact cycles."""
    stacks = sorted(profile.stacks.items())
    steps = {
        step: index for index, step in enumerate(sorted({step for stack, _ in stacks for step in stack}))
    }
    return {
        "$schema": "https://www.speedscope.app/file-format-schema.json",
        "exporter": "facehil",
        "name": title,
        "shared": {
            "frames": [{"name": f"{name} (inlined)" if kind == "inlined" else name} for name, kind in steps]
        },
        "profiles": [
            {
                "type": "sampled",
                "name": f"{title} (modelled cycles, summed: not in time order)",
                "unit": "none",
                "startValue": 0,
                "endValue": profile.cycles,
                "samples": [[steps[step] for step in stack] for stack, _ in stacks],
                "weights": [cycles for _, cycles in stacks],
            }
        ],
    }
