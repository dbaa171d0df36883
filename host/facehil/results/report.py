"""A run's report: index.html, summary.json and the pages that they link to."""

import shutil
from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import Any

from facehil.results.comparison import compare
from facehil.results.comparison_text import no_baseline_reason
from facehil.results.figure import Figure
from facehil.results.page import write_page
from facehil.results.record import SUMMARY_FILE, Record, write_record

DETAILS_DIR = "details"
_CONTEXT_KEYS = ("target", "kernel", "compiler", "data")
_SUMMARY_KEYS = ("frames", "instructions_worst", "cycles_worst", "pattern_bytes", "flash_bytes", "sram_bytes")


def write_report(folder: Path, run: Record, baseline: list[Figure], details: list[Path]) -> None:
    """Replaces the report in `folder`, and leaves other files there alone."""
    shutil.rmtree(folder / DETAILS_DIR, ignore_errors=True)
    for pages in filter(Path.exists, details):
        shutil.copytree(pages, folder / DETAILS_DIR, dirs_exist_ok=True)
    write_record(folder / SUMMARY_FILE, run, _summary(run))
    comparison = compare(baseline, run.figures)
    headline = sorted((f for f in run.figures if f.definition.headline), key=lambda f: f.definition.headline)
    write_page(
        folder / "index.html",
        "index.html",
        run=run,
        time=datetime.now().astimezone().strftime("%Y-%m-%d %H:%M %Z"),
        counts=Counter(test.status for test in run.tests),
        headline=headline,
        suites=list(dict.fromkeys(item.suite for items in (run.tests, run.figures) for item in items)),
        changes={(change.new.id, change.new.context): change for change in comparison.changes},
        no_baseline=no_baseline_reason(comparison) if comparison.unmatched else "",
    )


def _summary(run: Record) -> dict[str, Any]:
    """A figure that the target could not measure is null."""
    summary: dict[str, Any] = {"passed": run.passed}
    summary |= {key: getattr(run.contexts[0], key) if run.contexts else None for key in _CONTEXT_KEYS}
    summary |= dict.fromkeys(_SUMMARY_KEYS) | {"mismatches": run.mismatches}
    return summary | {f.definition.summary: f.measured.value for f in run.figures if f.definition.summary}
