"""Targets run an image and move bytes. Nothing above them knows which one it has."""

import re

from facehil.chip import DEFAULT_BAUD
from facehil.errors import FacehilError
from facehil.targets.base import Target

_SERIAL = re.compile(r"serial:(?P<port>.+?)(@(?P<baud>[1-9]\d*))?")


def open_target(name: str = "renode") -> Target:
    """`renode`, `pyrenode`, `qemu`, `serial:PORT` or `serial:PORT@BAUD`."""
    if name == "renode":
        from facehil.targets.renode import RenodeTarget

        return RenodeTarget()
    if name == "pyrenode":
        from facehil.targets.renode.in_process import PyrenodeTarget

        return PyrenodeTarget()
    if name == "qemu":
        from facehil.targets.qemu import QemuTarget

        return QemuTarget()
    if board := _SERIAL.fullmatch(name):
        from facehil.targets.serial_port import SerialTarget

        return SerialTarget(board["port"], int(board["baud"] or DEFAULT_BAUD))
    raise FacehilError(f"No target is called {name!r}. Use renode, pyrenode, qemu or serial:PORT.")
