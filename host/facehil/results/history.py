"""What git knows of the baseline: each figure's accepted values, and the lines written since."""

import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from facehil.errors import FacehilError
from facehil.results.baseline import without_copies
from facehil.results.figure import Figure
from facehil.results.matching import Matching
from facehil.results.record import Record, parse_record

MOST_COMMITS = 50


class Step(NamedTuple):
    commit: str
    date: str
    subject: str
    value: float


def read_history(folder: Path, run: Record) -> dict[int, list[Step]]:
    """For the place of each figure in the run: the commits that changed its accepted value, oldest first."""
    history: dict[int, list[Step]] = {}
    for (commit, date, subject), accepted in _baselines(folder, {f.context.target for f in run.figures}):
        for place, figure in Matching(accepted, run, all_gone=True).pairs.items():
            steps = history.setdefault(place, [])
            if steps and steps[0].value == figure.measured.value:
                del steps[0]
            steps.insert(0, Step(commit, date, subject, figure.measured.value))
    return history


def lines_since(folder: Path, file: Path) -> set[int]:
    """The lines of `file` that were written after the baseline in `folder` was last committed."""
    commit = _git(folder, "log", "-1", "--format=%H", "--", ".").decode().strip()
    diff = _git(folder, "diff", "--no-ext-diff", "--unified=0", commit, "--", str(file)) if commit else b""
    hunks = re.findall(rb"^@@ \S+ \+(\d+)(?:,(\d+))?", diff, re.MULTILINE)
    return {line for first, count in hunks for line in range(int(first), int(first) + int(count or 1))}


def _baselines(folder: Path, targets: set[str]) -> Iterator[tuple[list[str], list[Figure]]]:
    """Newest first."""

    @cache
    def figures_in(blob: str) -> list[Figure]:
        with suppress(FacehilError):  # a commit with conflict markers has no values
            return parse_record(_git(folder, "cat-file", "blob", blob), folder).figures
        return []

    log = _git(folder, "log", f"-{MOST_COMMITS}", "--first-parent", "--format=%h %as %s", "--", ".")
    for line in log.decode(errors="replace").split("\n")[:-1]:
        commit = line.split(" ", 2)
        listing = _git(folder, "ls-tree", "-z", commit[0], ".").decode(errors="replace")
        blobs = re.findall(r"blob (\w+)\t([^\0]*\.json)\0", listing)
        files = {Path(name): figures_in(blob) for blob, name in blobs if name.partition("_")[0] in targets}
        with suppress(FacehilError):
            yield commit, [figure for figures in without_copies(files).values() for figure in figures]


def _git(folder: Path, *arguments: str) -> bytes:
    """Nothing where there is no git, or no repository."""
    try:
        return subprocess.run(["git", "-C", folder, *arguments], capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return b""
