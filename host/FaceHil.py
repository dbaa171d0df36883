"""Lets a suite say `Library    FaceHil`."""

from facehil.keywords import FaceHil

__all__ = ["FaceHil"]
