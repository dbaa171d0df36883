"""Finds the baseline of some tests, wherever their run starts. Every pytest run uses this."""

import json
from pathlib import Path


def find_reports(started_in: Path, tests: Path) -> Path:
    """Where the run starts, unless that has no baseline and a folder above the tests has theirs."""
    folder = tests if tests.is_dir() else tests.parent
    projects = () if (started_in / "reports/baseline").is_dir() else (folder, *folder.parents)
    return next((each for each in projects if _has_baseline_of(each, folder)), started_in) / "reports"


def _has_baseline_of(project: Path, tests: Path) -> bool:
    """By the text, so that one with conflict markers counts too."""
    top = json.dumps("".join(f"{name}/" for name in tests.relative_to(project).parts[:1]))[:-1]
    return any(
        f'"source": {top}'.encode() in file.read_bytes() for file in project.glob("reports/baseline/*.json")
    )
