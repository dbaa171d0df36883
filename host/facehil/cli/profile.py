"""`facehil profile`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from facehil.cli import options


def profile(
    elf: Annotated[Path, typer.Argument(help="A linked Cortex-M image.")],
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
    platform: options.Platform = None,
    chip: Annotated[
        str | None, typer.Option(metavar="NAME|TOML", help="The chip to model, in place of the board's.")
    ] = None,
    limit_instructions: Annotated[
        int, typer.Option(min=1, help="Give up if the call has not returned this long after reset.")
    ] = 1_000_000_000,
    vector_table: options.VectorTable = None,
) -> None:
    """Model the cycles of one call, and show where they go."""
    from facehil.elf import read_elf
    from facehil.elf.lookup import find_function
    from facehil.errors import FirmwareError
    from facehil.targets import open_target

    find_function(read_elf(elf), function)  # a wrong name is refused before an emulator starts
    with open_target() as target:
        # Imported while Renode starts.
        from facehil.firmware import Firmware
        from facehil.profile.views import check_profile_folder, describe_flash, profile_text, write_profile

        if out:
            check_profile_folder(out)
        try:
            cost = Firmware.first_call_in(
                elf,
                function,
                limit_instructions,
                "flash settings" if out else "other chips",
                platform=platform,
                target=target,
                chip=chip,
                wait_states=wait_states,
                accelerator=accelerator,
                vector_table=vector_table,
            )
        except FirmwareError as error:
            raise FirmwareError(f"Cannot profile {error}") from error
    assert cost.profile
    conditions = f"Run in Renode. {describe_flash(wait_states, accelerator)}"
    if out:
        title = f"Profile of {function} in {elf.name}"
        options.say_where(write_profile(cost.profile, out, title, conditions, cost.settings))
    if as_json:
        asked = {"function": function, "wait_states": wait_states, "accelerator": accelerator}
        asked["own_cycles"] = cost.own_cycles
        print(json.dumps(asked | cost.profile.as_json()))
    else:
        print(profile_text(cost.profile, function, conditions, top))
