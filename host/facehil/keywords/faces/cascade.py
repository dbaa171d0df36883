"""Keywords for the cascade's experiment on Extended Yale B, and for a soak."""

from typing import TYPE_CHECKING, Literal

from robotlibcore import keyword

from facehil.errors import NotMeasurableError
from facehil.keywords.faces import FaceTopic

if TYPE_CHECKING:
    from facehil.embedding import Matcher
    from facehil.evaluation.split import Split
    from facehil.papers.cascade_protocol import Answers, Case
    from facehil.papers.soak import Soak
    from facehil.recognisers.cascade.recogniser import Cascade
    from facehil.recognisers.session import Run


class CascadeKeywords(FaceTopic):
    tag = "papers"

    @keyword
    def start_cascade_on_yale_b(self, seed: int = 20260302) -> None:
        """Enrols 25 photos each of 8 people drawn from Extended Yale B, without the network.

        Their other photos are the probes, with 60 strangers from the rest of Yale B and 60 from ORL. The
        set is the folder ``yaleb`` in ``FACEHIL_DATA``.
        """
        from facehil.papers.cascade_protocol import draw_split
        from facehil.recognisers.cascade.recogniser import Cascade

        self._start(Cascade(), draw_split(seed))

    @keyword
    def run_cascade(self) -> "Case":
        """Sends every probe to the device, and returns figures for `Check Figure`.

        They are ``accuracy``, ``macro_f1``, ``far``, ``frr``, ``auc``, ``eer`` and ``stressed``, and the
        dictionaries ``accuracy_by_light`` and ``settled_by``.
        """
        from facehil.papers.cascade_protocol import Case

        trial = self.faces.trial()
        return Case(trial.split, trial.outcomes, "", trial.gallery, trial.verdicts)

    @keyword
    def run_one_stage_of_the_cascade(self, stage: Literal["lbph", "eigen", "fisher"]) -> "Case":
        """Like `Run Cascade`, with only the stage ``lbph``, ``eigen`` or ``fisher``, which stays booted."""
        from facehil.recognisers.cascade.recogniser import Cascade
        from facehil.recognisers.cascade.stages import Stage

        self._start(Cascade([Stage[stage.upper()]]), self.faces.split)
        return self.run_cascade()

    @keyword
    def run_decision_settled_by(
        self, case: "Case", stage: Literal["lbph", "eigen", "fisher", "nothing"]
    ) -> "Run":
        """Sends the first probe that this stage settled without stress, paced, for `Count Cycles`."""
        from facehil.papers.cascade_protocol import DETAILS

        for frame, verdict in zip(self.faces.probe_frames(), case.verdicts, strict=True):
            if verdict.detail == DETAILS[stage]:
                return self.faces.session.identify([frame])
        raise NotMeasurableError(f"No probe without stress was settled by {stage}.")

    @keyword
    def enrol_the_network(self) -> "Matcher":
        """Enrols the same faces on the host's network. Skips the test if no network is installed."""
        from facehil.papers.peers import enrolled_network

        return enrolled_network(self.faces.split)

    @keyword
    def run_network_alone(self, network: "Matcher") -> "Answers":
        """Like `Run Cascade`, with the result of `Enrol The Network` answering every probe."""
        from facehil.papers.cascade_protocol import Answers

        return Answers.of_network(self.faces.split, network)

    @keyword
    def ask_the_network_last(self, case: "Case", network: "Matcher") -> "Case":
        """The case, after the network has had the probes that the device left open."""
        return case.then_network(network)

    @keyword
    def soak(self, minutes: float, probes: int = 50) -> "Soak":
        """Has the running recogniser name the same probes over and over, for this much wall time.

        Fails if an answer changes. Returns ``frames``, ``device_slowdown``, ``host_slowdown`` and
        ``memory_growth_mib``, for `Check Figure`.
        """
        from facehil.papers.soak import soak

        faces = self.faces.split.probes.faces
        return soak(self.faces.session, faces[:: -(-len(faces) // probes)], minutes)

    def _start(self, cascade: "Cascade", split: "Split") -> None:
        self.faces.start_on(split, cascade, cascade.enrol_device(split.enrolled.faces, split.enrolled.names))
