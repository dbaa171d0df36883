"""Keywords that probe under worse light than the enrolled photos had."""

from typing import TYPE_CHECKING

from robotlibcore import keyword

from facehil.keywords.faces import FaceTopic

if TYPE_CHECKING:
    from facehil.evaluation.split import Split
    from facehil.evaluation.trial import Trial


class LightingKeywords(FaceTopic):
    tag = "papers"

    @keyword
    def start_recogniser_on_yale_b(self, name: str, enrolled_degrees: int = 12) -> None:
        """Enrols the Extended Yale B photos whose light is within this angle of the camera.

        The other photos are the probes. The set is the folder ``yaleb`` in ``FACEHIL_DATA``.
        """
        from facehil.papers.lighting import yale_split
        from facehil.recognisers import load_recogniser

        self.faces.start_on(yale_split(enrolled_degrees), load_recogniser(name))

    @keyword
    def identify_probes_lit_between(self, above_degrees: int, up_to_degrees: int) -> "Trial":
        """`Identify Probes`, for the Yale B probes with the light at these angles."""
        from facehil.papers.lighting import lit_between

        return self._trial(lit_between(self.faces.split, above_degrees, up_to_degrees))

    @keyword
    def identify_probes_in_dim_light(self, stops: float) -> "Trial":
        """`Identify Probes`, with each probe ``stops`` darker, given sensor noise and detected afresh."""
        from facehil.papers.lighting import in_dim_light

        return self._trial(in_dim_light(self.faces.split, stops, self.faces.session.recogniser.detector))

    def _trial(self, split: "Split") -> "Trial":
        from facehil.evaluation.trial import Trial

        return Trial.run(split, self.faces.matcher)
