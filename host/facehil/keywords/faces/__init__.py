"""The keywords of the face application. They import its packages only when they run."""

from enum import Enum
from functools import cache
from typing import TYPE_CHECKING, TypeVar

from facehil.keywords.rig import Rig, Topic

if TYPE_CHECKING:
    from facehil.keywords.faces.rig import FaceRig

# The data sets that the suites come with, which a table of budgets may name.
DATA_SETS = ("orl", "yaleb", "cmu", "face3d-synthetic")


Member = TypeVar("Member", bound=Enum)


def member(kind: type[Member], name_or_value: str | int) -> Member:
    """Keywords take a Literal in place of an enum, whose module would be imported with the library."""
    return (
        kind(name_or_value)
        if isinstance(name_or_value, int)
        else kind[name_or_value.upper().replace(" ", "_")]
    )


class FaceTopic(Topic):
    data_sets = DATA_SETS

    @property
    def faces(self) -> "FaceRig":
        return _face_rig(self.rig)


@cache
def _face_rig(rig: Rig) -> "FaceRig":
    from facehil.keywords.faces.rig import FaceRig

    return FaceRig(rig)
