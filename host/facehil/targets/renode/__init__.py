"""Renode, in virtual time and over a private Unix socket."""

from facehil.targets.renode.channel import quote
from facehil.targets.renode.process import DEFAULT_PLATFORM
from facehil.targets.renode.target import RenodeTarget

__all__ = ["DEFAULT_PLATFORM", "RenodeTarget", "quote"]
