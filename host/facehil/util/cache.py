"""Cache entries that survive interrupted and concurrent first runs."""

import platform
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from facehil.errors import FacehilError
from facehil.util.paths import cache_dir

_DONE_MARK = ".complete"


def require_linux() -> None:
    if sys.platform != "linux":
        raise FacehilError(
            f"facehil runs on Linux, and this is {platform.system()}. "
            "Use WSL, a container or a virtual machine."
        )


def is_cached(name: str) -> bool:
    return (cache_dir() / name / _DONE_MARK).exists()


def cached(name: str, fill: Callable[[Path], object]) -> Path:
    """The cache folder `name`, which `fill` populates unless an earlier call ran to its end.

    The folder is filled in place, not renamed into place, because conda packages record their own path.
    """
    require_linux()
    folder = cache_dir() / name
    if is_cached(name):
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_name(folder.name + ".lock")):
        if not is_cached(name):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fill(folder)
            (folder / _DONE_MARK).touch()
    return folder
