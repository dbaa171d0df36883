"""`facehil profile`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from facehil.cli import options


def profile(
    elf: Annotated[Path, typer.Argument(help="A linked Cortex-M4 image.")],
    function: Annotated[str, typer.Option(metavar="NAME", help="Its first call after reset is profiled.")],
    wait_states: Annotated[
        int | None, typer.Option(min=0, max=15, help="Flash wait states, in place of the firmware's own.")
    ] = None,
    accelerator: Annotated[
        bool | None,
        typer.Option(help="Prefetch and both flash caches, in place of the firmware's own choice."),
    ] = None,
    as_json: options.AsJson = False,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Write a page, and exports for Perfetto and speedscope."),
    ] = None,
    top: Annotated[int, typer.Option(min=1, help="Rows in each table of the text.")] = 10,
    platform: Annotated[
        Path | None, typer.Option(metavar="REPL", help="The Renode platform, if not the NUCLEO-F401RE.")
    ] = None,
    chip: Annotated[
        str, typer.Option(metavar="NAME|TOML", help="The chip whose clock and flash are modelled.")
    ] = "stm32f401re",
    limit_instructions: Annotated[
        int, typer.Option(min=1, help="Give up if the call has not returned this long after reset.")
    ] = 1_000_000_000,
) -> None:
    """Model the cycles of one call, and show where they go."""
    from facehil.chip import load_chip
    from facehil.elf import read_elf
    from facehil.elf.lookup import find_function
    from facehil.errors import FirmwareError
    from facehil.targets.renode import DEFAULT_PLATFORM, RenodeTarget

    address, facts = find_function(read_elf(elf), function).address, load_chip(chip)
    if out:
        out.mkdir(parents=True, exist_ok=True)
    with RenodeTarget(platform or DEFAULT_PLATFORM, uart=None) as target, target.scratch() as folder:
        # Imported while Renode starts.
        from facehil.profile.traced import flash_settings, profile_span
        from facehil.profile.views import describe_flash, profile_text, write_profile
        from facehil.timing import capture_call

        try:
            call = capture_call(target, elf, address, folder / "trace", limit_instructions, facts)
        except FirmwareError as error:
            raise FirmwareError(f"Cannot profile {function}. {error}") from error
        measured = profile_span(elf, call.trace, call.span, facts, wait_states, accelerator)
        conditions = f"Run in Renode. {describe_flash(wait_states, accelerator)}"
        if out:
            settings = flash_settings(call.trace, call.span, facts)
            page = write_profile(measured, out, f"Profile of {function} in {elf.name}", conditions, settings)
            options.say_where(page)
    if as_json:
        asked = {"function": function, "wait_states": wait_states, "accelerator": accelerator}
        print(json.dumps(asked | measured.as_json()))
    else:
        print(profile_text(measured, function, conditions, top))
