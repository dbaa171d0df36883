"""Keywords for ``cbir``: clustered search, and pictures with several faces."""

from typing import TYPE_CHECKING, Literal

from robotlibcore import keyword

from facehil.keywords.faces import FaceTopic
from facehil.keywords.rig import measures
from facehil.results.figure import Measurement

if TYPE_CHECKING:
    from facehil.papers.group_photos import Detections, GroupTrial


class RetrievalKeywords(FaceTopic):
    tag = "papers"

    @keyword
    def search_gallery_by(self, method: Literal["single", "complete", "average", "full"]) -> None:
        """Enrols the same faces again, clustered with this linkage or for a ``full`` search, and boots."""
        from facehil.recognisers.classic.cbir import Cbir, FullSearch

        self.faces.start_on(self.faces.split, FullSearch() if method == "full" else Cbir(method))

    @keyword
    def draw_dendrograms(self) -> Measurement:
        """Adds the enrolled faces' dendrograms to the report, and returns the number of faces."""
        from facehil.papers.dendrograms import write_dendrograms

        enrolled = self.faces.split.enrolled
        path, link = self.rig.gate.folders.page("dendrograms.html")
        write_dendrograms(path, enrolled.faces, enrolled.names)
        return Measurement(len(enrolled.faces), page=link)

    @keyword
    @measures
    def identify_composed_frames(self, faces: int, frames: int = 20) -> "GroupTrial":
        """Pastes ``faces`` probes of enrolled people into each 640×480 frame, then detects and names them.

        ``named`` is the share of faces that are found and whose best match is right, and ``accepted`` the
        share that also pass the threshold.
        """
        from facehil.papers.group_photos import identify_composed

        return identify_composed(self.faces.split, self.faces.matcher, faces, frames)

    @keyword
    @measures
    def detect_faces_in_scenes(self, detector: str) -> "Detections":
        """The share of labelled faces ``found``, and the ``strays``, in ``scenes`` of ``FACEHIL_DATA``."""
        from facehil.frontends.inputs.research import research_folder
        from facehil.papers.group_photos import detect_labelled

        return detect_labelled(research_folder("scenes"), detector)
