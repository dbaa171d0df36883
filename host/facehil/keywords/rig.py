"""What the keyword classes share: the target, the running session and the record of figures."""

import html
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from urllib.parse import quote

from robot.api import logger

from facehil.errors import FacehilError
from facehil.evaluation.calibration import calibrated_gallery
from facehil.evaluation.cast import Cast
from facehil.evaluation.trial import Trial
from facehil.firmware import Firmware
from facehil.keywords.recorder import Recorder, suite_name, variable
from facehil.link.messages import Frame
from facehil.paths import FIRMWARE_DIR
from facehil.recognisers.base import Recogniser
from facehil.recognisers.gallery import Gallery
from facehil.results.catalogue import define, read_catalogue
from facehil.results.figure import Context, Figure, Measurement, name_the_largest
from facehil.session import Session
from facehil.targets import open_target
from facehil.targets.base import Target

HOST_ONLY = Context("host", "none", "none", "none")


class Rig:
    def __init__(self) -> None:
        self.recorder = Recorder(on_close=self.close_target)
        self._target: Target | None = None
        self._session: Session | None = None
        self._cast: Cast | None = None
        self._firmware: Firmware | None = None
        self.recording = ExitStack()  # the trace between `Start Measuring` and `Stop Measuring`
        self._frames: dict[tuple[str | None, bool], list[Frame]] = {}
        self._catalogues: dict[Path, dict[str, dict[str, Any]]] = {}  # by the suites' folder
        self.context = HOST_ONLY
        self._counted = (0, 0)  # the session's replies and mismatches that the record has already

    @property
    def target(self) -> Target:
        """One for the whole run. Ask for it before slow work, so that an emulator starts meanwhile."""
        if self._target is None:
            self._target = open_target(variable("TARGET", "renode"))
        return self._target

    def close_target(self) -> None:
        self.firmware = None
        if self._target:
            self._target.close()
        self._target = self._session = None

    @property
    def firmware(self) -> Firmware:
        if self._firmware is None:
            raise FacehilError("No firmware is running. Use `Boot Firmware` first.")
        return self._firmware

    @firmware.setter
    def firmware(self, firmware: Firmware | None) -> None:
        self.abandon_recording()
        self._firmware = firmware

    def abandon_recording(self) -> None:
        """A test that fails while it measures leaves the trace running."""
        self.recording.__exit__(GeneratorExit, GeneratorExit(), None)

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
        self.firmware = None
        firmware_dir = Path(variable("FIRMWARE_DIR", FIRMWARE_DIR))
        self._session = session = Session(self.target, recogniser, gallery, defines, firmware_dir)
        self.set_context(Context(self.target.name, session.device.hello.kernel, session.image.compiler, data))
        return session

    def set_context(self, context: Context) -> None:
        """What the figures from here on were measured on."""
        self.context = context
        if context not in self.recorder.record.contexts:
            self.recorder.record.contexts.append(context)

    def check_replies(self) -> None:
        if (session := self._session) is None:
            return
        replies, mismatches = (
            session.frame_count - self._counted[0],
            session.mismatch_count - self._counted[1],
        )
        self._counted = (session.frame_count, session.mismatch_count)
        self.recorder.record.replies_checked += replies
        self.recorder.record.mismatches += mismatches
        if mismatches:
            kernel = ", ".join(map(str, session.recogniser.sources))
            raise FacehilError(
                f"{mismatches} of {replies} replies differ from the NumPy reference. The first was "
                f"{session.first_mismatch}. Look at the {session.recogniser.name} kernel: {kernel}."
            )

    def record(self, figure_id: str, value: Measurement | float, **overrides: Any) -> Figure:
        """Put a figure in the report. Its definition comes from figures/*.toml and from `overrides`."""
        folder = Path(variable("SUITE_SOURCE")).parent
        if folder not in self._catalogues:
            self._catalogues[folder] = read_catalogue([folder.parent / "figures", folder / "figures"])
        catalogue = self._catalogues[folder]
        if figure_id not in catalogue and not overrides:
            raise FacehilError(
                f"No figure is called {figure_id}. Define it in figures/, or give it a budget."
            )
        definition = define(figure_id, catalogue.get(figure_id, {}) | overrides, self.context)
        measured = value if isinstance(value, Measurement) else Measurement(value)
        figure = Figure(figure_id, suite_name(), self.context, definition, measured)
        others = (f for f in self.recorder.record.figures if (f.id, f.context) != (figure_id, figure.context))
        self.recorder.record.figures = [*others, figure]
        logger.info(f"{definition.title}: {figure.text}")
        return figure

    def check(self, figure_id: str, value: Measurement | float, **overrides: Any) -> Figure:
        """`record`, and fail if the figure is outside its budget."""
        figure = self.record(figure_id, value, **overrides)
        if figure.status == "fail":
            raise FacehilError(
                f"{figure.definition.title}: expected {figure.budget}, but it is {figure.text}."
                f"{name_the_largest(figure.measured.parts)} {self.point_to(figure.measured.page)}"
            )
        return figure

    def point_to(self, *pages: str) -> str:
        """Links these pages of the report from Robot's log, and says where they are."""
        links = list(dict.fromkeys(page or "index.html" for page in pages))
        for link in links:
            logger.info(f'<a href="{quote(self.recorder.href(link))}">{html.escape(link)}</a>', html=True)
        return f"See {', '.join(str(self.recorder.places.report / link) for link in links)}"


class Topic:
    """A class of keywords. List it in TOPICS."""

    tag: str  # groups them in the keyword reference

    def __init__(self, rig: Rig) -> None:
        self.rig = rig
