"""Targets run an image and move bytes. Nothing above them knows which one it has."""

from facehil.errors import FacehilError
from facehil.targets.base import Target


def open_target(name: str = "renode") -> Target:
    """`renode`, `pyrenode`, `qemu` or `serial:PORT`."""
    if name == "renode":
        from facehil.targets.renode import RenodeTarget

        return RenodeTarget()
    raise FacehilError(f"No target is called {name!r}. Use renode, pyrenode, qemu or serial:PORT.")
