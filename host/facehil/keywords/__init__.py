"""The Robot Framework library. No other package imports Robot."""

import pkgutil
from importlib.metadata import version
from typing import Any

from robot.api import Failure, SkipExecution
from robotlibcore import DynamicCore

from facehil.errors import FacehilError, NotMeasurableError
from facehil.keywords.rig import Rig

TOPICS = (
    "figures:FigureKeywords",
    "recognition:RecognitionKeywords",
    "latency:LatencyKeywords",
    "size:SizeKeywords",
    "robust:LearningKeywords",
    "robust:ContestKeywords",
    "classic:ClassicKeywords",
    "retrieval:RetrievalKeywords",
    "cascade:CascadeKeywords",
    "range_images:RangeImageKeywords",
    "own_faces:OwnFaceKeywords",
    "link_faults:LinkFaultKeywords",
    "firmware:FirmwareKeywords",
    "firmware_budgets:FirmwareBudgetKeywords",
)


class FaceHil(DynamicCore):
    """Tests Cortex-M firmware without a board, and gates its accuracy, cycles and size.

    = Variables =

    | =Variable= | =Meaning= | =Default= |
    | TARGET | ``renode``, ``pyrenode``, ``qemu`` or ``serial:PORT`` | ``renode`` |
    | FACES | a folder with one folder of photos for each person | the ORL faces |
    | REPORTS | holds ``baseline/`` and ``latest/`` | ``reports`` |
    | FIRMWARE_DIR | the face application's source | the one that comes with facehil |
    | REQUIRE_BASELINE | fail, and do not skip, when there is no baseline | ``False`` |

    = What every keyword does =

    Each reply from the face application is compared with the NumPy reference, and the keyword fails if one
    differs. A keyword that needs something that the target cannot measure skips its test, with the reason.
    Faces and templates are never logged.
    """

    ROBOT_LIBRARY_SCOPE = "GLOBAL"
    ROBOT_LIBRARY_VERSION = version("facehil")

    def __init__(self) -> None:
        self.rig = Rig()
        super().__init__([pkgutil.resolve_name(f"{__name__}.{topic}")(self.rig) for topic in TOPICS])
        self.ROBOT_LIBRARY_LISTENER = self.rig.recorder

    def run_keyword(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any] | None = None) -> Any:
        try:
            try:
                return super().run_keyword(name, args, kwargs)
            finally:
                self.rig.check_replies()
        except NotMeasurableError as error:
            raise SkipExecution(str(error)) from error
        except FacehilError as error:
            # Robot would show the rest as markup if a name made the message begin so.
            raise Failure(str(error).replace("*HTML*", "* HTML *")) from error
