"""The keywords of the face application. They import its packages only when they run."""

from functools import cache
from typing import TYPE_CHECKING

from facehil.keywords.rig import Rig, Topic

if TYPE_CHECKING:
    from facehil.keywords.faces.rig import FaceRig

# The data sets that the suites come with, which a table of budgets may name.
DATA_SETS = ("orl", "yaleb", "cmu", "scenes", "face3d-synthetic")


class FaceTopic(Topic):
    @property
    def faces(self) -> "FaceRig":
        return _face_rig(self.rig)


@cache
def _face_rig(rig: Rig) -> "FaceRig":
    from facehil.keywords.faces.rig import FaceRig

    return FaceRig(rig)
