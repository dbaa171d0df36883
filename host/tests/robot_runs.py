"""Runs the suites as a user does, in a process of their own."""

import json
import subprocess
import sys
from pathlib import Path

from facehil.util.paths import SUITES_DIR


class RobotRun:
    """Starts at once. Reading its results waits for its end."""

    def __init__(self, folder, *options, suites=SUITES_DIR, program="robot", prefix=(), **variables):
        self.output = folder / "output"
        self.report = self.output / "facehil"
        folder.mkdir(exist_ok=True)
        settings = [
            f"--variable={name}:{value}"
            for name, value in ({"REPORTS": folder / "reports"} | variables).items()
        ]
        command = [
            *prefix,
            Path(sys.executable).with_name(program),
            *options,
            *settings,
            "-d",
            self.output,
            suites,
        ]
        self.process = subprocess.Popen(
            command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        self.console = None

    @property
    def exit_code(self):
        if self.console is None:
            self.console = self.process.communicate(timeout=900)[0]
            print(self.console)
        return self.process.returncode

    @property
    def summary(self):
        assert self.exit_code < 250
        return json.loads((self.report / "summary.json").read_text())

    def messages(self, status):
        """By suite and test."""
        return {(t["suite"], t["name"]): t["message"] for t in self.summary["tests"] if t["status"] == status}

    @property
    def figures(self):
        return {figure["id"]: figure["measured"] for figure in self.summary["figures"]}
