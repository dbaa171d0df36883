"""What the keyword classes share: the target, the running session and the record of figures."""

import html
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

from robot.api import logger

from facehil.errors import FacehilError
from facehil.firmware import Firmware
from facehil.keywords.recorder import Recorder, suite_name, variable
from facehil.results.catalogue import define, read_catalogue
from facehil.results.figure import Context, Figure, Measurement, name_the_largest
from facehil.targets import open_target
from facehil.targets.base import Target

Method = TypeVar("Method", bound=Callable[..., Any])
HOST_ONLY = Context("host", "none", "none", "none")


class Rig:
    def __init__(self) -> None:
        self.recorder = Recorder(on_close=self.close_target)
        self._target: Target | None = None
        self._firmware: Firmware | None = None
        self.recording = ExitStack()  # the trace between `Start Measuring` and `Stop Measuring`
        self._catalogues: dict[Path, dict[str, dict[str, Any]]] = {}  # by the suites' folder
        self.context = HOST_ONLY
        self.after_keyword: list[Callable[[], None]] = []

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
        self._target = None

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

    def run_on(
        self, firmware: Firmware | None, kernel: str, compiler: str, data: str, data_version: str = ""
    ) -> None:
        """An application has booted its own image, and the figures from here on are of that and of `data`."""
        self.firmware = firmware
        self.set_context(
            Context(self.target.name, kernel, compiler, "-".join(filter(None, (data, data_version))))
        )

    def run_on_host(self, data: str) -> None:
        self.set_context(Context("host", "none", "none", data))

    def count_replies(self, replies: int, mismatches: int) -> None:
        self.recorder.record.replies_checked += replies
        self.recorder.record.mismatches += mismatches

    def page(self, name: str) -> tuple[Path, str]:
        """Where to write a page of details, and its link from the report."""
        return self.recorder.page(name)

    def set_context(self, context: Context) -> None:
        """What the figures from here on were measured on."""
        self.context = context
        if context not in self.recorder.record.contexts:
            self.recorder.record.contexts.append(context)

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


def measures(method: Method) -> Method:
    """Marks a keyword that only measures or checks. If the target cannot, the rest of the test still runs."""
    method.measures = True  # type: ignore[attr-defined]
    return method


class Topic:
    """A class of keywords. List it in TOPICS."""

    tag: str  # groups them in the keyword reference

    def __init__(self, rig: Rig) -> None:
        self.rig = rig
