"""Keywords for users' own photos: the commands `enrol`, `identify` and `evaluate`."""

import re
from functools import partial
from pathlib import Path

from robot.api import logger
from robot.utils import DotDict
from robotlibcore import keyword

from facehil import evaluation
from facehil.evaluation.calibration import DEFAULT_FAR
from facehil.evaluation.enrolment import DEFAULT_RECOGNISER
from facehil.evaluation.omissions import Omissions
from facehil.evaluation.page import write_evaluation_page
from facehil.evaluation.sightings import UNKNOWN
from facehil.frontends.downloads.orl import orl_folder
from facehil.frontends.inputs.folders import data_name, list_folder
from facehil.frontends.inputs.research import research_folder
from facehil.keywords.faces import FaceTopic
from facehil.keywords.recorder import variable
from facehil.papers.paper_protocol import ProtocolFigures, run_protocol
from facehil.results.figure import Measurement
from facehil.util.files import UnreadableError


class OwnFaceKeywords(FaceTopic):
    tag = "own faces"

    @keyword
    def enrol_faces(
        self,
        source: Path,
        gallery: Path,
        recogniser: str = DEFAULT_RECOGNISER,
        name: str | None = None,
        detector: str | None = None,
        far: float = DEFAULT_FAR,
        overwrite: bool = False,
    ) -> None:
        """Writes a gallery file from a folder a person, as ``facehil enrol`` does.

        With ``name``, everything in ``source`` is that one person. Fails if the gallery does not fit the
        chip. ``detector=cropped`` skips detection.
        """
        made = evaluation.enrol(
            source, gallery, recogniser, name=name, detector=detector, far=far, overwrite=overwrite
        )
        _log(made.omissions)

    @keyword
    def identify_faces(
        self,
        gallery: Path,
        source: Path,
        draw: Path | None = None,
        attendance: Path | None = None,
        every: int = 1,
        frames: int | None = None,
        recogniser: str | None = None,
        detector: str | None = None,
        overwrite: bool = False,
    ) -> list[str]:
        """Returns the name, or ``unknown``, of each face in a photo, video or folder, from left to right.

        The arguments are those of ``facehil identify``.

        | ${names}= | `Identify Faces` | team.gallery | meeting.jpg |
        | Should Be Equal | ${names} | ['Ada', 'unknown'] | type=list |
        """
        result = evaluation.identify(
            gallery,
            source,
            target=partial(self.faces.start_session, data=gallery.name),
            recogniser=recogniser,
            detector=detector,
            draw=draw,
            attendance=attendance,
            every=every,
            frames=frames,
            overwrite=overwrite,
        )
        _log(result.omissions)
        if source in result.omissions.unreadable:
            raise UnreadableError(source, result.omissions.unreadable[source])
        return [sighting.person or UNKNOWN for sighting in result.sightings]

    @keyword
    def evaluate_faces(
        self,
        folder: Path | None = None,
        recogniser: str = DEFAULT_RECOGNISER,
        enrol: int | None = None,
        enrol_list: Path | None = None,
        detector: str | None = None,
        far: float = DEFAULT_FAR,
        page: str | None = None,
    ) -> DotDict:
        """Does what ``facehil evaluate`` does, and returns figures for `Check Figure`.

        ``folder`` is by default that of ``FACES``. The figures are ``probes``, ``rank1``, ``eer``, ``auc``,
        ``precision``, ``recall``, ``macro_f1``, ``frr``, ``far``, ``open_set_rate``,
        ``open_set_rate_at_1_percent`` and ``cycles_worst``; one that cannot be measured is ``None``.
        ``page`` adds a page of that name to the report, with curves, sweeps and people's names.

        | ${result}= | `Evaluate Faces` | photos | enrol=3 | page=photos |
        | `Check Figure` | named | ${result.rank1} | at_least=0.9 | unit=share | better=higher |
        """
        folder = Path(folder or variable("FACES") or orl_folder())
        data = data_name(folder, (entry.path for entry in list_folder(folder).entries))
        result = evaluation.evaluate(
            folder,
            recogniser,
            enrol=enrol,
            enrol_list=enrol_list,
            detector=detector,
            target=partial(self.faces.start_session, data=data),
            far=far,
            sweeps=page is not None,
        )
        _log(result.omissions)
        logger.info(result.as_text())
        link = ""
        if page is not None:
            path, link = self.rig.page("evaluation-" + re.sub(r"\W", "-", page) + ".html")
            write_evaluation_page(result, path)
        figures = {
            key: figure
            and Measurement(
                figure.value, page=link, remark=f"95% interval: {figure.low:.1%} to {figure.high:.1%}."
            )
            for key, figure in result.figures.items()
        }
        cycles, source = result.run.cycles_worst, result.run.cycles_source
        cycles_worst = cycles and Measurement(cycles, unit=f"{source} cycles")
        return DotDict(figures, probes=result.probes, cycles_worst=cycles_worst)

    @keyword
    def run_the_papers_protocol(self) -> ProtocolFigures:
        """Enrols each person of the CMU set alone, in three poses, and probes with everyone.

        Returns figures for `Check Figure`: ``people``, ``probes``, ``faces_found``, ``best_genuine_score``,
        ``stranger_front_score``, ``stranger_side_score``, ``pose_told``, ``eer``, ``frr`` and ``far``.
        """
        return run_protocol(research_folder("cmu"), partial(self.faces.start_session, data="cmu"))


def _log(omissions: Omissions) -> None:
    for line in omissions.lines():
        logger.info(line)
