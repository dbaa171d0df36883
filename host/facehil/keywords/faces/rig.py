"""What the face keywords share: the running session and its probes."""

from collections.abc import Sequence
from pathlib import Path

from facehil.errors import FacehilError
from facehil.evaluation.calibration import calibrated_gallery
from facehil.evaluation.cast import Cast
from facehil.evaluation.trial import Trial
from facehil.keywords.recorder import variable
from facehil.keywords.rig import Rig
from facehil.link.messages import Frame
from facehil.recognisers.base import Recogniser
from facehil.recognisers.gallery import Gallery
from facehil.recognisers.session import Session
from facehil.util.paths import FIRMWARE_DIR


class FaceRig:
    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._session: Session | None = None
        self._cast: Cast | None = None
        self._frames: dict[tuple[str | None, bool], list[Frame]] = {}
        self._counted = (0, 0)  # the session's replies and mismatches that the record has already
        rig.after_keyword.append(self.check_replies)

    @property
    def session(self) -> Session:
        if self._session is None:
            raise FacehilError("No recogniser is running. Use `Start Recogniser` first.")
        return self._session

    @property
    def cast(self) -> Cast:
        """The probes of the recogniser that `Start Recogniser` started."""
        if self._cast is None:
            raise FacehilError("There are no probes. Use `Start Recogniser` first.")
        return self._cast

    def start_on(self, cast: Cast, recogniser: Recogniser, gallery: Gallery | None = None) -> None:
        """Boot for these probes. By default the cast is enrolled, with a calibrated threshold."""
        gallery = gallery or calibrated_gallery(recogniser, cast.enrolled.faces, cast.enrolled.names)
        self.start_session(recogniser, gallery, cast.data)
        self._cast = cast

    def trial(self, frames: Sequence[Frame], paced: bool = False, cast: Cast | None = None) -> Trial:
        """Send the frames of the probes of `cast`, by default the running one."""
        session = self.session
        verdicts = session.identify(frames, all_scores=True, paced=paced).verdicts
        return Trial(cast or self.cast, session.gallery, session.recogniser.full_score, verdicts)

    def probe_frames(self, size: str | None = None, resized: bool = False) -> list[Frame]:
        """The cast's probes, encoded once. `size` is ROWSxCOLUMNS, for the recognisers that take any size."""
        if (size, resized) not in self._frames:
            session = self.session
            self._frames[size, resized] = self.cast.encode(session.recogniser, session.gallery, size, resized)
        return self._frames[size, resized]

    def start_session(
        self, recogniser: Recogniser, gallery: Gallery, data: str, defines: Sequence[str] = ()
    ) -> Session:
        """Build and boot. `data` names the faces, such as "orl"; figures compare only on the same ones."""
        self.check_replies()
        self._session, self._counted, self._frames = None, (0, 0), {}
        self._rig.firmware = None
        firmware_dir = Path(variable("FIRMWARE_DIR", FIRMWARE_DIR))
        self._session = session = Session(self._rig.target, recogniser, gallery, defines, firmware_dir)
        self._rig.run_on(None, session.device.hello.kernel, session.image.compiler, data)
        return session

    def check_replies(self) -> None:
        if (session := self._session) is None:
            return
        replies, mismatches = (
            session.frame_count - self._counted[0],
            session.mismatch_count - self._counted[1],
        )
        self._counted = (session.frame_count, session.mismatch_count)
        self._rig.count_replies(replies, mismatches)
        if mismatches:
            kernel = ", ".join(map(str, session.recogniser.sources))
            raise FacehilError(
                f"{mismatches} of {replies} replies differ from the NumPy reference. The first was "
                f"{session.first_mismatch}. Look at the {session.recogniser.name} kernel: {kernel}."
            )
