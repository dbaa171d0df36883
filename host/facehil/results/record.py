"""The one file format of results: summary.json, and the baselines, which are cut from it."""

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from facehil.errors import FacehilError
from facehil.results.figure import Context, Definition, Figure, Measurement
from facehil.util.files import read_limited, write_atomically

FORMAT_VERSION = 1
SUMMARY_FILE = "summary.json"
MAX_FILE_BYTES = 256 * 2**20


@dataclass(frozen=True)
class EndedTest:
    """How one test ended."""

    suite: str
    name: str
    status: str  # pass, fail or skip
    message: str


@dataclass
class Record:
    figures: list[Figure] = field(default_factory=list)
    tests: list[EndedTest] = field(default_factory=list)
    contexts: list[Context] = field(default_factory=list)  # all that ran, with or without a figure
    replies_checked: int = 0
    mismatches: int = 0

    @property
    def passed(self) -> bool:
        statuses = [item.status for items in (self.tests, self.figures) for item in items]
        return "fail" not in statuses and not self.mismatches


def merge(records: Iterable[Record]) -> Record:
    whole = Record()
    for record in records:
        whole.figures += record.figures
        whole.tests += record.tests
        whole.contexts += [context for context in record.contexts if context not in whole.contexts]
        whole.replies_checked += record.replies_checked
        whole.mismatches += record.mismatches
    return whole


def write_record(path: Path, record: Record, headline: Mapping[str, Any] | None = None) -> None:
    content = {"format": FORMAT_VERSION, **(headline or {}), **asdict(record)}
    for figure in content["figures"]:  # defaults are left out, so that a baseline's diff is short
        for part in ("definition", "measured"):
            figure[part] = {
                key: value for key, value in figure[part].items() if value or _counts_at_zero(key, value)
            }
    write_atomically(path, json.dumps(content, indent=1).encode() + b"\n")


def read_record(path: Path) -> Record:
    """From a file, a report's folder, or the folder of baselines."""
    if path.is_dir():
        files = [path / SUMMARY_FILE] if (path / SUMMARY_FILE).exists() else sorted(path.glob("[!.]*.json"))
        return merge(map(read_record, files))
    if not path.exists():
        raise FacehilError(f"{path} does not exist.")
    try:
        content = json.loads(read_limited(path, MAX_FILE_BYTES))
        if content["format"] != FORMAT_VERSION:
            raise FacehilError(f"{path} has format {content['format']!r}, which needs a newer facehil.")
        return Record(
            [_figure(**figure) for figure in content["figures"]],
            [EndedTest(**test) for test in content["tests"]],
            [Context(**context) for context in content["contexts"]],
            content["replies_checked"],
            content["mismatches"],
        )
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise FacehilError(f"{path} is damaged, or is not a result of facehil's: {error!r}") from error


def _counts_at_zero(key: str, value: object) -> bool:
    return value is not None and key in ("value", "at_most", "at_least", "title")


def _figure(id: str, suite: str, context: Any, definition: Any, measured: Any) -> Figure:
    if not isinstance(measured["value"], int | float) or not math.isfinite(measured["value"]):
        raise TypeError(f"{id} has no number for a value")
    return Figure(id, suite, Context(**context), Definition(**definition), Measurement(**measured))
