"""Builds the programs of cases/, and others that start from its board.h, as a firmware engineer would."""

import subprocess
from pathlib import Path

CASES = Path(__file__).with_name("cases")
NEWLIB = ("--specs=nano.specs", "--specs=nosys.specs")
_GCC = (
    "arm-none-eabi-gcc",
    "-mcpu=cortex-m4",
    "-mthumb",
    "-mfpu=fpv4-sp-d16",
    "-mfloat-abi=hard",
    "-O1",
    "-g",
)


def build_case(folder, name, *flags):
    script = CASES / f"{name}.ld"
    return _build(CASES / f"{name}.c", script if script.exists() else CASES / "link.ld", folder, flags)


def build_program(folder, text, *flags, script_edits=()):
    """`script_edits` are pairs of old and new text for the linker script."""
    (folder / "main.c").write_text(f'#include "board.h"\n{text}')
    script = (CASES / "link.ld").read_text()
    for old, new in script_edits:
        assert old in script
        script = script.replace(old, new)
    (folder / "main.ld").write_text(script)
    return _build(folder / "main.c", folder / "main.ld", folder, flags)


def _build(source, script, folder, flags):
    elf = folder / f"{source.stem}.elf"
    subprocess.run([*_GCC, "-nostartfiles", "-I", CASES, "-T", script, source, *flags, "-o", elf], check=True)
    return elf
