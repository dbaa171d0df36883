"""Keywords that measure what a decision costs."""

from dataclasses import dataclass
from statistics import fmean

from robotlibcore import keyword

from facehil.chip import load_chip
from facehil.errors import FacehilError, NotMeasurableError
from facehil.keywords.faces import FaceTopic
from facehil.link.messages import Variant
from facehil.profile.model import Profile
from facehil.recognisers.bits.paper import PixelByPixel
from facehil.recognisers.latency import measure_latency, traced
from facehil.recognisers.session import Run
from facehil.results.figure import Measurement
from facehil.targets.base import wire_time_s

_STREAMED_FRAMES = 20


@dataclass(frozen=True, repr=False)
class Instructions:
    mean: Measurement
    worst: Measurement


@dataclass(frozen=True, repr=False)
class Cycles:
    mean: Measurement
    worst: Measurement

    @property
    def worst_ms(self) -> Measurement:
        return Measurement(
            load_chip().milliseconds(self.worst.value), unit=self.worst.unit.replace("cycles", "ms")
        )


@dataclass(frozen=True, repr=False)
class EndToEnd:
    total: Measurement
    wire: Measurement
    queueing: Measurement
    scoring: Measurement
    merge: Measurement


class LatencyKeywords(FaceTopic):
    """A decision runs from the last byte of a frame received to the first byte of the reply sent."""

    tag = "recogniser"

    @keyword
    def run_decisions(
        self, variant: Variant = Variant.THREE_THREADS, size: str | None = None, frames: int | None = None
    ) -> Run:
        """Sends the probes, or the first ``frames`` of them, at the baud rate.

        Pass the result to `Count Instructions` and `Count Cycles`. ``size`` is as in `Identify Probes`.
        """
        return self.faces.session.identify(self.faces.probe_frames(size)[:frames], variant)

    @keyword
    def count_instructions(self, run: Run) -> Instructions:
        """The ``mean`` and ``worst`` instructions of a decision, counted on every frame."""
        if (counts := run.instructions) is None:
            raise NotMeasurableError(f"The {self.rig.target.name} target cannot count instructions.")
        remark = f"Counted on {len(counts)} frames."
        return Instructions(Measurement(round(fmean(counts))), Measurement(max(counts), remark=remark))

    @keyword
    def count_cycles(self, run: Run, page: str | None = None) -> Cycles:
        """The ``mean``, ``worst`` and ``worst_ms`` of a decision: modelled in Renode, measured on a board.

        The model traces the frames with the most instructions and a seeded sample. ``worst`` carries its
        cycles by function, so that a regression can be named. With ``page``, the report gets a profile
        of that decision under this name.
        """
        session = self.faces.session
        latency = measure_latency(session, run)
        unit, timed = f"{latency.source} cycles", len(latency.cycles_by_frame)
        mean = Measurement(round(latency.cycles_mean), unit=unit)
        if latency.source == "measured":
            return Cycles(mean, Measurement(latency.cycles_worst, remark=f"On {timed} frames.", unit=unit))
        remark = f"{timed} of {len(run.frames)} frames traced."
        if latency.cycles_worst_low < latency.cycles_worst:
            remark += f" The model gives a range, from {latency.cycles_worst_low:,}."
        profile, link = self._profile(run, latency.worst_frame, page)
        worst = Measurement(
            latency.cycles_worst, profile.function_cycles, page=link, remark=remark, unit=unit
        )
        return Cycles(mean, worst)

    @keyword
    def split_end_to_end_latency(self, run: Run) -> EndToEnd:
        """The decision with the most instructions, and its bytes on the wire, in milliseconds.

        ``total`` is the sum of ``wire``, ``scoring`` (the recogniser's kernel), ``merge`` (finding each
        group's best and the winner) and ``queueing`` (the rest: the interrupt, the end of the parsing,
        queues, context switches and the start of the reply).
        """
        counts = run.instructions or [0]
        profile, _ = self._profile(run, counts.index(max(counts)), page=None)
        scoring = merge = 0
        for stack, own_cycles in profile.stacks.items():
            names = {step.name for step in stack}
            if names & {"recogniser_prepare", "recogniser_score"}:
                scoring += own_cycles
            elif names & {"decision_score_group", "merge", "recogniser_settle"}:
                merge += own_cycles
        wire_bytes = fmean(each.request_bytes + len(each.answer.received) for each in run.responses)
        parts_ms = [1000 * wire_time_s(wire_bytes)]
        parts_ms += map(load_chip().milliseconds, (profile.cycles - scoring - merge, scoring, merge))
        return EndToEnd(Measurement(sum(parts_ms)), *map(Measurement, parts_ms))

    @keyword
    def get_time_saved_by_sending_ahead(self, variant: Variant) -> Measurement:
        """Milliseconds of virtual time saved a frame when the next is sent while this one is scored."""
        frames = self.faces.probe_frames()[:_STREAMED_FRAMES]
        totals_s = []
        for back_to_back in (False, True):
            run = self.faces.session.identify(frames, variant, back_to_back=back_to_back)
            times_s = [r.answer.elapsed_s for r in run.responses if r.answer.elapsed_s is not None]
            if not times_s:
                raise NotMeasurableError(f"The {self.rig.target.name} target has no virtual time.")
            totals_s.append(sum(times_s))
        return Measurement(1000 * (totals_s[0] - totals_s[1]) / len(frames))

    @keyword
    def rebuild_pixel_by_pixel(self) -> None:
        """Boots the same ``paper`` gallery on the plainest kernel, as a yardstick."""
        gallery = self.faces.session.gallery
        if gallery.recogniser != PixelByPixel.name:
            raise FacehilError(f"There is no pixel-by-pixel kernel for {gallery.recogniser}.")
        self.faces.start_session(PixelByPixel(), gallery, self.faces.split.data)

    def _profile(self, run: Run, frame: int, page: str | None) -> tuple[Profile, str]:
        from facehil.profile.traced import flash_settings, profile_span
        from facehil.profile.views import write_profile

        session = self.faces.session
        with traced(session, [run.frames[frame]], run.variant) as (trace, (span,)):
            profile = profile_span(session.image.elf, trace, span)
            if page is None:
                return profile, ""
            settings = flash_settings(trace, span)
        folder, link = self.rig.page(page)
        title = f"The worst {session.recogniser.name} decision, {run.variant.name.lower().replace('_', ' ')}"
        written = write_profile(
            profile, folder, title, subtitle=f"Ran on {self.rig.context}.", settings=settings
        )
        return profile, f"{link}/{written.name}"
