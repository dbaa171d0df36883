"""Renode, in virtual time and over a private Unix socket."""

from facehil.targets.renode.channel import quote
from facehil.targets.renode.target import RenodeTarget

__all__ = ["RenodeTarget", "quote"]
