"""`facehil footprint`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from facehil.cli import options


def footprint(
    elf: Annotated[Path, typer.Argument(help="A linked Cortex-M image, from gcc or clang.")],
    as_json: options.AsJson = False,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write a page with a treemap.")
    ] = None,
    top: Annotated[int, typer.Option(min=1, help="Rows in each table of the text.")] = 15,
) -> None:
    """Show what fills flash and SRAM, by section, file and symbol."""
    from facehil.footprint import measure_footprint
    from facehil.footprint.views import footprint_text, write_footprint_page

    options.check_page_name(html)
    measured = measure_footprint(elf)
    if html:
        write_footprint_page(measured, html)
        options.say_where(html)
    print(json.dumps(measured.as_json()) if as_json else footprint_text(measured, top))
