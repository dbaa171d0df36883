"""QEMU, in wall time and over socket pairs."""

from facehil.targets.qemu.process import INSTALL_HINT, PROGRAM
from facehil.targets.qemu.target import QemuTarget

__all__ = ["INSTALL_HINT", "PROGRAM", "QemuTarget"]
