"""Keywords for ``cbir``: clustered search, and pictures with several faces."""

from dataclasses import dataclass
from typing import Literal

from robotlibcore import keyword

from facehil.errors import NotMeasurableError
from facehil.evaluation.tally import outcomes_of
from facehil.frontends.inputs.research import research_folder
from facehil.keywords.faces import FaceTopic
from facehil.papers.group_photos import composed_photos, labelled_photos, search
from facehil.recognisers.classic.cbir import Cbir, FullSearch
from facehil.results.figure import Measurement
from facehil.util.parallel import map_in_threads


@dataclass(frozen=True, repr=False)
class GroupTrial:
    named: Measurement
    accepted: Measurement


@dataclass(frozen=True, repr=False)
class Detections:
    found: Measurement
    strays: Measurement


class RetrievalKeywords(FaceTopic):
    tag = "papers"

    @keyword
    def search_gallery_by(self, method: Literal["single", "complete", "average", "full"]) -> None:
        """Enrols the same faces again, clustered with this linkage or for a ``full`` search, and boots."""
        self.faces.start_on(self.faces.cast, FullSearch() if method == "full" else Cbir(method))

    @keyword
    def draw_dendrograms(self) -> Measurement:
        """Adds the enrolled faces' dendrograms to the report, and returns the number of faces."""
        from facehil.papers.dendrograms import write_dendrograms

        enrolled = self.faces.cast.enrolled
        path, link = self.rig.page("dendrograms.html")
        write_dendrograms(path, enrolled.faces, enrolled.names)
        return Measurement(len(enrolled.faces), page=link)

    @keyword
    def identify_composed_frames(self, faces: int, frames: int = 20) -> GroupTrial:
        """Pastes ``faces`` probes of enrolled people into each 640×480 frame, then detects and names them.

        ``named`` is the share of faces that are found and whose best match is right, and ``accepted`` the
        share that also pass the threshold.
        """
        session = self.faces.session
        recogniser, gallery = session.recogniser, session.gallery
        photos = list(composed_photos(self.faces.cast, faces, frames))
        searches = list(map_in_threads(lambda photo: search(photo, recogniser.detector), photos))
        found = [
            (face, name)
            for photo, result in zip(photos, searches, strict=True)
            for face, name in zip(result.faces, photo.names, strict=True)
            if face
        ]
        verdicts = session.identify(session.encode(face for face, _ in found), paced=False).verdicts
        outcomes = outcomes_of(gallery, [name for _, name in found], verdicts)
        count, strays = faces * frames, sum(result.strays for result in searches)
        remark = f"{len(found)} of {count} faces were found, with {strays} stray detections."
        return GroupTrial(
            Measurement(outcomes.right.sum() / count, remark=remark),
            Measurement((outcomes.right & outcomes.accepted).sum() / count),
        )

    @keyword
    def detect_faces_in_scenes(self, detector: str) -> Detections:
        """The share of labelled faces ``found``, and the ``strays``, in ``scenes`` of ``FACEHIL_DATA``."""
        folder = research_folder("scenes")
        searches = list(map_in_threads(lambda photo: search(photo, detector), labelled_photos(folder)))
        hits = [face is not None for result in searches for face in result.faces]
        if not hits:
            raise NotMeasurableError(f"No XML file in {folder} labels a face.")
        remark = f"{sum(hits)} of {len(hits)} faces in {len(searches)} photos, on the host."
        return Detections(
            Measurement(sum(hits) / len(hits), remark=remark), Measurement(sum(r.strays for r in searches))
        )
