"""Writing photos out as the paper's 0/1 text patterns."""

import os
from collections import Counter
from pathlib import Path

from facehil.errors import FacehilError
from facehil.evaluation.enrolment import entries_of
from facehil.evaluation.skipped import SkippedFiles
from facehil.frontends.geometry import pose_group
from facehil.frontends.inputs.text_patterns import write_pattern
from facehil.frontends.loading import read_entries
from facehil.link.messages import GROUP_NAMES
from facehil.recognisers.bits.frames import GROUP_SHAPES, centre, face_bits
from facehil.util.git import ignore_folder


def write_patterns(
    source: Path | str, out: Path | str, detector: str = "haar"
) -> tuple[list[Path], SkippedFiles]:
    """Write `PERSON/NUMBER-POSE.txt` for each face, at the paper's size for its pose, into a new folder."""
    source, out = Path(source), Path(out)
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise FacehilError(f"{out} exists already. Name a new or empty folder for the patterns.")
    entries, ignored = entries_of(source, None)
    skipped = SkippedFiles(ignored=list(ignored))
    counts: Counter[str] = Counter()
    written = []
    for reading in read_entries(entries, detector):
        person = reading.entry.person
        for face in skipped.enrollable(reading):
            counts[person] += 1
            group = pose_group(face)
            bits = face.bits if face.bits is not None else centre(face_bits(face), GROUP_SHAPES[group])
            written.append(out / os.fsdecode(person.encode()) / f"{counts[person]}-{GROUP_NAMES[group]}.txt")
            ignore_folder(out)
            write_pattern(written[-1], bits)
    return written, skipped
