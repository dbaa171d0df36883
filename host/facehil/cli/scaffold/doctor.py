"""What this machine has of the things that facehil uses. Nothing is downloaded."""

import ctypes
import importlib.metadata
import importlib.util
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from facehil.errors import FacehilError
from facehil.util.cache import is_cached, require_linux
from facehil.util.paths import cache_dir

# "fetched later" needs the network once; "optional" is absent, and serves only the use that it names.
Status = Literal["ok", "missing", "fetched later", "optional"]
Result = tuple[Status, str]

_RENODE_INSTALL_BYTES = 1_500_000_000


class Finding(NamedTuple):
    name: str
    status: Status
    detail: str


def examine() -> Iterator[Finding]:
    checks: dict[str, Callable[[], Result]] = {
        "System": _system,
        "Python packages": _packages,
        "OpenCV": _opencv,
        "Cache": _cache,
        "Renode": _renode,
        "libssl": _libssl,
        "C compiler": _compiler,
        "Kernel": _kernel,
        "LiteRT": _litert,
        "Default faces": lambda: _download("orl"),
        "Face models": lambda: _download("mediapipe"),
        "QEMU": _qemu,
        "pyrenode3": _pyrenode,
        "Serial ports": _serial_ports,
        "Network extra": _network,
    }
    for name, check in checks.items():
        try:
            yield Finding(name, *check())
        except (FacehilError, OSError) as error:
            yield Finding(name, "missing", str(error))
        except ImportError as error:
            yield Finding(name, "missing", f"{error}. Install facehil again, with its dependencies.")


def _system() -> Result:
    require_linux()
    return "ok", f"Linux, Python {sys.version.split()[0]}, facehil {importlib.metadata.version('facehil')}"


def _packages() -> Result:
    required = [line for line in importlib.metadata.requires("facehil") or () if ";" not in line]
    absent = [line for line in required if not _is_installed(re.split(r"[^\w.-]", line)[0])]
    if absent:
        return "missing", f"Run: pip install {' '.join(map(repr, absent))}"
    return "ok", f"all {len(required)}"


def _is_installed(distribution: str) -> bool:
    return any(True for _ in importlib.metadata.distributions(name=distribution))


def _opencv() -> Result:
    import cv2

    if not hasattr(cv2, "CascadeClassifier"):
        return "missing", (
            "Another OpenCV package has replaced the one with the face detector. "
            "Uninstall every opencv-* package, and install facehil again."
        )
    return "ok", cv2.__version__


def _litert() -> Result:
    if _is_installed("ai-edge-litert"):
        return "ok", "installed"
    return "optional", "For BlazeFace, run pip install ai-edge-litert, which needs Python 3.14 or older."


def _cache() -> Result:
    try:
        tempfile.TemporaryFile(dir=cache_dir()).close()
    except OSError as error:
        return "missing", f"It cannot be written ({error}). Name another folder in FACEHIL_CACHE."
    return "ok", str(cache_dir())


def _renode() -> Result:
    from facehil.targets.renode.install import RENODE_VERSION, cache_entry
    from facehil.targets.renode.process import renode_command

    if os.environ.get("FACEHIL_RENODE"):
        return "ok", f"{renode_command()[0]}, from FACEHIL_RENODE; facehil is tested with {RENODE_VERSION}"
    if is_cached(cache_entry()):
        return "ok", RENODE_VERSION
    if shutil.disk_usage(cache_dir()).free < _RENODE_INSTALL_BYTES:
        return (
            "missing",
            "Installing it takes 1.5 GB. Free some space, or name another folder in FACEHIL_CACHE.",
        )
    return (
        "fetched later",
        "The first run gets it from conda-forge (300 MB), or name your own in FACEHIL_RENODE.",
    )


def _libssl() -> Result:
    try:
        ctypes.CDLL("libssl.so.3")
    except OSError:
        return "missing", "Renode does not start without it. Run: sudo apt install libssl3"
    return "ok", "libssl.so.3"


def _compiler() -> Result:
    from facehil.recognisers.build.compiler import find_compiler

    return "ok", find_compiler().name


def _kernel() -> Result:
    from facehil.recognisers.build.kernels import StandIn, find_kernel

    if (name := find_kernel().name) == StandIn.name:
        return "ok", "the stand-in; real Zephyr needs west and ZEPHYR_BASE"
    return "ok", f"{name}, in {os.environ['ZEPHYR_BASE']}"


def _download(module: str) -> Result:
    if is_cached(importlib.import_module(f"facehil.frontends.downloads.{module}").CACHE_ENTRY):
        return "ok", "in the cache"
    return "fetched later", "The first run of the face suites gets it through pip's package index."


def _qemu() -> Result:
    from facehil.targets.qemu import INSTALL_HINT, PROGRAM

    found = shutil.which(PROGRAM)
    return ("ok", found) if found else ("optional", f"For the qemu target, run: {INSTALL_HINT}")


def _pyrenode() -> Result:
    from facehil.targets.renode.in_process import INSTALL_HINT

    found = importlib.util.find_spec("pyrenode3")
    return ("ok", str(found.origin)) if found else ("optional", f"For the pyrenode target, {INSTALL_HINT}")


def _serial_ports() -> Result:
    from serial.tools.list_ports import comports

    ports = [port.device for port in comports() if port.vid]
    if closed := [port for port in ports if not os.access(port, os.R_OK | os.W_OK)]:
        return (
            "optional",
            f"To use {', '.join(closed)}, run `sudo usermod -aG dialout $USER` and log in again.",
        )
    return ("ok", ", ".join(ports)) if ports else ("optional", "For the serial target, plug in a board.")


def _network() -> Result:
    if all(map(importlib.util.find_spec, ("huggingface_hub", "onnx", "safetensors"))):
        return "ok", "installed"
    return "optional", "For the cascade's last stage, run pip install -e '.[network]' in facehil's clone."
