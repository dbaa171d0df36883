"""`facehil patterns`."""

from pathlib import Path
from typing import Annotated

import typer

from facehil.cli import options


def patterns(
    folder: Annotated[Path, typer.Argument(help="One folder of photos a person, or one photo or video.")],
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="A new folder for the patterns.")],
    detector: options.Detector = None,
    cropped: options.Cropped = False,
    as_json: options.AsJson = False,
) -> None:
    """Write faces as the paper's text matrices of 0 and 1."""
    from facehil.evaluation.patterns import write_patterns

    written, skipped = write_patterns(folder, out, options.front_end(detector, cropped) or "haar")
    result = {"patterns": len(written), **skipped.as_json()}
    options.print_result(result, f"Patterns written to {out}: {len(written):,}.", skipped.lines(), as_json)
