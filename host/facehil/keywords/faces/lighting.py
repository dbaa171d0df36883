"""Keywords that probe under worse light than the enrolled photos had."""

from robotlibcore import keyword

from facehil.evaluation.cast import Cast
from facehil.evaluation.trial import Trial
from facehil.keywords.faces import FaceTopic
from facehil.papers.lighting import in_dim_light, lit_between, yale_cast
from facehil.recognisers import load_recogniser


class LightingKeywords(FaceTopic):
    tag = "papers"

    @keyword
    def start_recogniser_on_yale_b(self, name: str, enrolled_degrees: int = 12) -> None:
        """Enrols the Extended Yale B photos whose light is within this angle of the camera.

        The other photos are the probes. The set is the folder ``yaleb`` in ``FACEHIL_DATA``.
        """
        self.faces.start_on(yale_cast(enrolled_degrees), load_recogniser(name))

    @keyword
    def identify_probes_lit_between(self, above_degrees: int, up_to_degrees: int) -> Trial:
        """`Identify Probes`, for the Yale B probes with the light at these angles."""
        return self._trial(lit_between(self.faces.cast, above_degrees, up_to_degrees))

    @keyword
    def identify_probes_in_dim_light(self, stops: float) -> Trial:
        """`Identify Probes`, with each probe ``stops`` darker, given sensor noise and detected afresh."""
        return self._trial(in_dim_light(self.faces.cast, stops, self.faces.session.recogniser.detector))

    def _trial(self, cast: Cast) -> Trial:
        return self.faces.trial(self.faces.session.encode(cast.probes.faces), cast=cast)
