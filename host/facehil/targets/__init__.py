"""Targets run an image and move bytes. Nothing above them knows which one it has."""

import re

from facehil.chip import DEFAULT_BAUD
from facehil.errors import FacehilError
from facehil.targets.base import Target

_SERIAL = re.compile(r"serial:(?P<port>.+?)(@(?P<baud>[1-9]\d*))?")


def open_target(name: str = "renode", baud: int | None = None) -> Target:
    """`renode`, `pyrenode`, `qemu`, `serial:PORT` or `serial:PORT@BAUD`. `baud` is for a serial port."""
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

        if baud and board["baud"] and int(board["baud"]) != baud:
            raise FacehilError(f"The target {name} names one baud rate, and {baud} was asked for. Give one.")
        return SerialTarget(board["port"], int(board["baud"] or baud or DEFAULT_BAUD))
    raise FacehilError(f"No target is called {name!r}. Use renode, pyrenode, qemu or serial:PORT.")
