"""Splits whose probes are lit worse than their enrolled photos."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from facehil.evaluation.skipped import SkippedFiles
from facehil.evaluation.split import Split
from facehil.evaluation.sweeps import degraded, dimmed
from facehil.frontends.inputs.folders import DataSet, Entry, list_folder
from facehil.frontends.inputs.research import light_degrees, research_folder
from facehil.frontends.loading import CachedReader, Reading


def yale_split(enrolled_degrees: int) -> Split:
    """Everyone's photos with the light within `enrolled_degrees` of the camera enrol, and the rest probe."""
    entries = list_folder(research_folder("yaleb")).entries
    # The set is cut to the face already.
    return Split.of(DataSet("yaleb"), entries, _lit_between(entries, -1, enrolled_degrees), "cropped")


def lit_between(split: Split, above_degrees: int, up_to_degrees: int) -> Split:
    """Only the Yale B probes with the light at these angles."""
    return replace(split, probe_files=_lit_between(split.probe_files, above_degrees, up_to_degrees))


def in_dim_light(split: Split, stops: float, detector: str) -> Split:
    """The probes darkened, with sensor noise, and then detected afresh."""
    readings = degraded(split.probes, lambda face: dimmed(face, stops), detector)
    readings += map(Reading, split.probes.faceless)
    # A video's faces share its entry, so each reading gets a place of its own.
    readings = [
        replace(reading, entry=Entry(Path(str(place), reading.entry.path.name), reading.entry.person))
        for place, reading in enumerate(readings)
    ]
    read = CachedReader(split.detector, readings, split.read)
    return replace(split, probe_files=[r.entry for r in readings], read=read, skipped=SkippedFiles())


def _lit_between(entries: Sequence[Entry], above_degrees: int, up_to_degrees: int) -> list[Entry]:
    return [entry for entry in entries if above_degrees < light_degrees(entry.path) <= up_to_degrees]
