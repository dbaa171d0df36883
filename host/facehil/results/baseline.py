"""The accepted figures, in one file for each target, kernel, compiler and data set."""

import re
from dataclasses import astuple, replace
from pathlib import Path

from facehil.errors import FacehilError
from facehil.results.figure import Context, Figure
from facehil.results.record import Record, read_record, write_record

ACCEPT_COMMAND = "facehil accept"


def baseline_dir(reports: Path) -> Path:
    return reports / "baseline"


def read_baseline(reports: Path) -> list[Figure]:
    return read_record(baseline_dir(reports)).figures if baseline_dir(reports).is_dir() else []


def accept(run: Record, reports: Path) -> list[Path]:
    """Make the run's figures the baseline. Those that it did not measure keep their accepted values."""
    if run.mismatches:
        raise FacehilError(
            f"That run had {run.mismatches} replies unlike the reference's, so it cannot be accepted."
        )
    if not run.figures:
        raise FacehilError("That run has no figures to accept.")
    by_file: dict[Path, list[Figure]] = {}
    for figure in run.figures:
        by_file.setdefault(baseline_dir(reports) / _file_name(figure.context), []).append(_bare(figure))
    for path, figures in by_file.items():
        accepted = read_record(path).figures if path.exists() else []
        latest = {(figure.id, astuple(figure.context)): figure for figure in (*accepted, *figures)}
        write_record(path, Record([latest[key] for key in sorted(latest)]))
    return list(by_file)


def _bare(figure: Figure) -> Figure:
    """Without the prose, which lives in the catalogue."""
    definition = replace(figure.definition, published="", note="", headline=0, summary="")
    return replace(figure, definition=definition, measured=replace(figure.measured, page="", remark=""))


def _file_name(context: Context) -> str:
    return "_".join(re.sub(r"[^\w.]+", "-", part)[:40] for part in astuple(context)) + ".json"
