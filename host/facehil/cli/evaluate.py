from pathlib import Path
from typing import Annotated

import typer

from facehil.cli import face_options as options
from facehil.errors import FacehilError


def evaluate(
    folder: Annotated[Path, typer.Argument(help="One folder of photos a person.")],
    recogniser: options.Recogniser = "robust",
    enrol: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Enrol each person's first N photos.  [default: half]"),
    ] = None,
    enrol_list: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Enrol these paths, one a line, relative to the folder."),
    ] = None,
    detector: options.Detector = None,
    cropped: options.Cropped = False,
    far: options.Far = 0.01,
    target: options.Target = "renode",
    html: Annotated[
        Path | None,
        typer.Option(metavar="FILE.html", help="Write a page with curves, confusions and sweeps."),
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Measure a recogniser on your faces: enrol some of the photos, and probe with the rest."""
    from facehil import evaluation
    from facehil.evaluation.page import write_evaluation_page

    if html and html.suffix.lower() not in (".html", ".htm"):
        raise FacehilError(f"The page's name must end in .html, which {html} does not.")
    result = evaluation.evaluate(
        folder,
        recogniser,
        enrol=enrol,
        enrol_list=enrol_list,
        detector=options.front_end(detector, cropped),
        target=target,
        far=far,
        sweeps=html is not None,
    )
    options.print_result(result.as_json(), result.as_text(), result.omissions.lines(), as_json)
    if html:
        write_evaluation_page(result, html)
    options.exit_on_mismatches(result.run.mismatches, result.run.first_mismatch)
