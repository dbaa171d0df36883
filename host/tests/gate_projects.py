"""A user's project, with the commands that a team would run in it."""

import functools
import io
import json
import os
import re
import subprocess
import sys
import tempfile
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path

from typer.testing import CliRunner

from facehil.cli import app
from own_images import EXAMPLES, run

LAST_TEST = "Every figure meets the baseline"
SLOW_LOOP = ("while (count--) {", "while (count--) {\n\t\tfor (volatile int i = 0; i < 2; i++) {}")
NEW_TABLE = (
    "static size_t line_length;",
    "static size_t line_length;\n__attribute__((used, retain)) const uint8_t secret[200] = {0x5e, 0xc2};",
)


@functools.cache
def _folder():
    return tempfile.TemporaryDirectory(prefix="facehil-test-")


def build_checksum(folder, *edits):
    """The example, edited, as main.c and app.elf in `folder`."""
    source = (EXAMPLES / "checksum" / "main.c").read_text()
    for old, new in edits:
        assert source.count(old) == 1
        source = source.replace(old, new)
    folder.mkdir(exist_ok=True)
    (folder / "main.c").write_text(source)
    for name in ("build.sh", "link.ld"):
        (folder / name).write_bytes((EXAMPLES / "checksum" / name).read_bytes())
    command = ["sh", folder / "build.sh", folder / "app.elf"]
    subprocess.run(command, env=os.environ | {"PYTHON": sys.executable}, check=True)
    return folder / "app.elf"


@functools.cache
def checksum_bytes(*edits):
    return build_checksum(Path(tempfile.mkdtemp(dir=_folder().name)), *edits).read_bytes()


def suite(*tests, settings=""):
    """Each test is its name and its steps."""
    cases = "".join("\n    ".join(test) + "\n" for test in tests)
    return f"*** Settings ***\nLibrary    FaceHil\n{settings}\n*** Test Cases ***\n{cases}"


def figure(name, value, more=""):
    return f"Check Figure    {name}    {value}    better=lower    tolerance=0.01    {more}"


class Project:
    def __init__(self, folder, target=None):
        """With a `target`, Robot runs in this process and on it, which saves the emulator's start."""
        self.folder, self.target, self.console = folder, target, ""

    def write(self, name, content):
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)

    def robot(self, *arguments):
        from unittest.mock import patch

        import robot

        output = io.StringIO()
        with (
            chdir(self.folder),
            redirect_stdout(output),
            redirect_stderr(output),
            patch("facehil.keywords.rig.open_target", lambda *_: self.target),
            patch.object(self.target or Project(None), "close", create=True),
        ):
            options = [
                "--log=NONE",
                "--report=NONE",
                "--console=quiet",
                "-d",
                str(self.folder),
                *(arguments or ["robot"]),
            ]
            return robot.run_cli(options, exit=False)

    def run(self, *command):
        done = run(*command, cwd=self.folder)
        print(console := done.stdout + done.stderr)
        self.console = console
        return done.returncode

    def facehil(self, *arguments):
        with chdir(self.folder):
            result = CliRunner().invoke(app, arguments)
        self.console = result.output + str(result.exception or "")
        return result.exit_code

    def accept_a_run(self, *arguments):
        assert self.robot(*arguments) == 0, self.failures
        assert self.facehil("accept") == 0, self.console

    def commit(self, message):
        git = ["git", "-C", self.folder, "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", message]):
            subprocess.run([*git, *command], check=True)

    @property
    def summary(self):
        return json.loads((self.folder / "reports/latest/summary.json").read_text())

    @property
    def failures(self):
        return {test["name"]: test["message"] for test in self.summary["tests"] if test["status"] == "fail"}

    @property
    def page(self):
        return re.sub(r"\s+", " ", (self.folder / "reports/latest/index.html").read_text())
