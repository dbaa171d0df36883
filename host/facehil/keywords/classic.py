"""Keywords that set a recogniser beside its peers, beside its plain C, and under worse light."""

from dataclasses import replace
from typing import Literal

from robotlibcore import keyword

from facehil.evaluation.cast import Cast
from facehil.evaluation.trial import Trial
from facehil.keywords.rig import Topic
from facehil.latency import measure_latency
from facehil.recognisers import load_recogniser
from facehil.results.figure import Measurement
from facehil.session import Run
from facehil.studies import peers
from facehil.studies.attendance_counts import Counts, verification_auc
from facehil.studies.lighting import in_dim_light, lit_between, yale_cast


class ClassicKeywords(Topic):
    @keyword
    def start_recogniser_on_yale_b(self, name: str, enrolled_degrees: int = 12) -> None:
        """Enrols the Extended Yale B photos whose light is within this angle of the camera.

        The other photos are the probes. The set is the folder ``yaleb`` in ``FACEHIL_DATA``.
        """
        self.rig.start_on(yale_cast(enrolled_degrees), load_recogniser(name))

    @keyword
    def identify_probes_lit_between(self, above_degrees: int, up_to_degrees: int) -> Trial:
        """`Identify Probes`, for the Yale B probes with the light at these angles."""
        return self._trial(lit_between(self.rig.cast, above_degrees, up_to_degrees))

    @keyword
    def identify_probes_in_dim_light(self, stops: float) -> Trial:
        """`Identify Probes`, with each probe ``stops`` darker, given sensor noise and detected afresh."""
        return self._trial(in_dim_light(self.rig.cast, stops, self.rig.session.recogniser.detector))

    @keyword
    def count_outcomes(self, trial: Trial, threshold: float | None = None) -> Counts:
        """The ``precision``, ``recall``, ``f1`` and ``accuracy`` of a trial.

        ``threshold`` is a fraction of the full score. By default it is the gallery's own.
        """
        return Counts.of(
            trial, trial.gallery.threshold if threshold is None else round(threshold * trial.full_score)
        )

    @keyword
    def get_verification_auc(self, trial: Trial) -> Measurement:
        """The area under the ROC curve, when every probe claims in turn to be every enrolled person."""
        return verification_auc(trial)

    @keyword
    def get_rank1_of_peer(self, peer: Literal["opencv", "orb", "network"]) -> Measurement:
        """Rank-1 of another matcher, run on the host with the same enrolled faces and probes.

        ``opencv`` is OpenCV's version of the running ``lbph``, ``eigen`` or ``fisher``. ``network`` skips
        the test if no network is installed.
        """
        if peer == "opencv":
            return peers.opencv_rank1(self.rig.session.recogniser.name, self.rig.cast)
        return (peers.orb_rank1 if peer == "orb" else peers.network_rank1)(self.rig.cast)

    @keyword
    def get_share_of_plain_c_cycles(self, run: Run) -> Measurement:
        """The cycles of the run's first decision, over those of a build with ``FACEHIL_PLAIN_C``."""
        session, data = self.rig.session, self.rig.context.data
        recogniser, gallery = session.recogniser, session.gallery
        first = replace(run, frames=run.frames[:1], responses=run.responses[:1])
        plain = measure_latency(self.rig.start_session(recogniser, gallery, data, ["FACEHIL_PLAIN_C"]), first)
        tuned = measure_latency(self.rig.start_session(recogniser, gallery, data), first)
        remark = f"{tuned.cycles_worst:,} against {plain.cycles_worst:,} {tuned.source} cycles."
        return Measurement(tuned.cycles_worst / plain.cycles_worst, remark=remark)

    def _trial(self, cast: Cast) -> Trial:
        return self.rig.trial(self.rig.session.encode(cast.probes.faces), cast=cast)
