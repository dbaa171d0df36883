"""The example controller, with or without one of its faults."""

import functools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from own_images import EXAMPLES

CONTROLLER = EXAMPLES / "controller"
_FOLDER = tempfile.TemporaryDirectory(prefix="facehil-test-")


@functools.cache
def controller_elf(fault="NO_FAULT"):
    elf = Path(_FOLDER.name) / f"{fault}.elf"
    environment = os.environ | {"PYTHON": sys.executable}
    subprocess.run(["sh", CONTROLLER / "build.sh", elf, f"-D{fault}"], env=environment, check=True)
    return elf
