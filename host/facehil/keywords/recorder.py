"""Gathers a run's figures and test results, and writes the report when the run ends."""

import os
import shutil
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock
from robot.api import logger
from robot.libraries.BuiltIn import BuiltIn

from facehil.results.baseline import read_baseline
from facehil.results.record import EndedTest, Record, merge, read_record, write_record
from facehil.results.report import DETAILS_DIR, write_report

_STAGING_DIR = ".facehil-run"


def variable(name: str, default: Any = None) -> Any:
    return BuiltIn().get_variable_value(f"${{{name}}}", default)


def suite_name() -> str:
    """Its own name, so that it is the same whether the run started at its file or at a folder above."""
    return variable("SUITE_NAME").rpartition(".")[2]


class Places:
    """A run gathers its results in a folder of its own, and copies the finished report out of it."""

    def __init__(self) -> None:
        started_in = Path(variable("EXECDIR"))
        output = Path(variable("OUTPUT_DIR"))
        # pabot gives each child a folder under pabot_results, which it empties before a run.
        self.queue_index = variable("PABOTQUEUEINDEX")
        shared = [folder for folder in output.parents if folder.name == "pabot_results"]
        self.shared = shared[0] if shared and self.queue_index is not None else None
        self.staging = output / _STAGING_DIR
        self.output = self.shared.parent if self.shared else output
        self.reports = (started_in / variable("REPORTS", "reports")).resolve()
        self.latest = self.reports / "latest"
        has_own_folder = self.output.resolve() not in (started_in.resolve(), self.latest)
        self.report = self.output / "facehil" if has_own_folder else self.latest
        shutil.rmtree(self.staging, ignore_errors=True)

    def finished_records(self) -> list[Path]:
        """This process's, and under pabot those of every other child that has ended, in the suites' order."""
        found = self.shared.glob(f"**/{_STAGING_DIR}/*.json") if self.shared else self.staging.glob("*.json")
        return sorted(found, key=lambda path: path.name)


class Recorder:
    """Robot calls this listener."""

    ROBOT_LISTENER_API_VERSION = 3

    def __init__(self, on_close: Callable[[], None]) -> None:
        self.record = Record()
        self._on_close = on_close

    @cached_property
    def places(self) -> Places:
        return Places()

    def page(self, name: str) -> tuple[Path, str]:
        """Where to write a page of details, and its link from the report."""
        path = self.places.staging / DETAILS_DIR / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path, f"{DETAILS_DIR}/{name}"

    def href(self, link: str) -> str:
        """The way from Robot's log to a page of the report."""
        return os.path.relpath(self.places.report / link, self.places.output)

    def end_test(self, _: Any, result: Any) -> None:
        self.places  # noqa: B018  (Robot's variables are gone by the time that the run closes)
        status = "skip" if result.status == "NOT RUN" else result.status.lower()
        self.record.tests.append(EndedTest(suite_name(), result.name, status, result.message))

    def close(self) -> None:
        self._on_close()
        if not self.record.tests:
            return
        places = self.places
        write_record(places.staging / f"{int(places.queue_index or 0):05}.json", self.record)
        places.latest.mkdir(parents=True, exist_ok=True)
        # Under pabot every child publishes all that is there, so the last to end publishes the whole run.
        with FileLock(places.latest / ".lock"):
            records = places.finished_records()
            run, details = merge(map(read_record, records)), [path.parent / DETAILS_DIR for path in records]
            for folder in {places.report, places.latest}:
                write_report(folder, run, read_baseline(places.reports), details)
        if not places.shared:
            shutil.rmtree(places.staging)
        logger.console(f"facehil: {places.report / 'index.html'}")
