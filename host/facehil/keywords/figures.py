"""Keywords that hold figures to their budgets and to the baseline."""

from typing import Literal

from robot.api import SkipExecution, logger
from robot.utils import is_truthy
from robotlibcore import keyword

from facehil.errors import FacehilError, NotMeasurableError
from facehil.keywords.recorder import suite_name, variable
from facehil.keywords.rig import Topic
from facehil.results.baseline import ACCEPT_COMMAND, read_baseline
from facehil.results.comparison import compare
from facehil.results.comparison_text import as_text, no_baseline_reason
from facehil.results.figure import Measurement


class FigureKeywords(Topic):
    tag = "gates"

    @keyword
    def check_figure(
        self,
        name: str,
        value: Measurement | float | None,
        at_most: float | None = None,
        at_least: float | None = None,
        better: Literal["lower", "higher"] | None = None,
        tolerance: float | None = None,
        title: str | None = None,
        unit: str | None = None,
    ) -> None:
        """Puts a figure in the report, and fails if it is outside its budget.

        The figure ``file.name`` is the table ``[name]`` of ``figures/file.toml`` beside the suite. The
        other arguments add to that table or stand in for it. With ``better``, the figure is also held to
        the baseline; ``tolerance`` is then a fraction of the accepted value. A value of ``None`` is one that
        could not be measured, and skips the test.

        | `Check Figure` | paper.rank1 | ${trial.rank1} |
        | `Check Figure` | boot time | ${ms} | at_most=20 | unit=ms | better=lower | tolerance=0.05 |
        """
        if value is None:
            raise NotMeasurableError(f"These faces or this target cannot give {name}.")
        budget = {"at_most": at_most, "at_least": at_least, "tolerance": tolerance}
        given = {**budget, "better": better, "title": title, "unit": unit}
        self.rig.check(name, value, **{key: setting for key, setting in given.items() if setting is not None})

    @keyword
    def get_figure(self, name: str) -> float:
        """The value of a figure that was checked earlier in this run. Skips the test if there is none."""
        for figure in reversed(self.rig.recorder.record.figures):
            if figure.id == name:
                return figure.measured.value
        raise SkipExecution(f"This needs the figure {name}, which this run has not measured.")

    @keyword
    def nothing_should_be_worse_than_the_baseline(self) -> None:
        """Compares this suite's figures so far with the accepted ones, so it belongs in the last test.

        A failure names the functions and symbols that grew, and the probes whose answer changed. With no
        baseline for this target, kernel, compiler and data, the test is skipped, or fails if
        ``REQUIRE_BASELINE`` is set.
        """
        recorder = self.rig.recorder
        gated = [f for f in recorder.record.figures if f.suite == suite_name() and f.definition.better]
        comparison = compare(read_baseline(recorder.places.reports), gated)
        if worse := comparison.regressions:
            pages = self.rig.point_to(*(change.new.measured.page for change in worse))
            raise FacehilError(
                "\n".join(["Worse than the baseline:", *map(str, worse), pages])
                + f"\nIf this is intended, run `{ACCEPT_COMMAND}` and commit the result."
            )
        if comparison.unmatched:
            required = is_truthy(variable("REQUIRE_BASELINE", False))
            raise (FacehilError if required else SkipExecution)(no_baseline_reason(comparison))
        if not gated:
            raise SkipExecution("This suite measured nothing to compare with the baseline.")
        logger.info(as_text(comparison))
