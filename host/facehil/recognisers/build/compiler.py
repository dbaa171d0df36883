"""The C compilers that build stand-in images."""

import functools
import importlib.metadata
import importlib.util
import os
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from facehil.errors import FacehilError
from facehil.util.parallel import map_in_threads

_CORE_FLAGS = ("-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=soft")
C_FLAGS = (
    *_CORE_FLAGS,
    *("-std=gnu17", "-O2", "-g", "-ffreestanding", "-fomit-frame-pointer"),
    *("-ffunction-sections", "-fdata-sections", "-Wall", "-Wextra", "-Werror"),
)


@dataclass(frozen=True)
class Compiler:
    name: str  # with its version: budgets and baselines are kept for each
    compile_command: tuple[str, ...]
    link_command: tuple[str, ...]
    link_tail: tuple[str, ...] = ()

    def build(self, sources: Sequence[Path], flags: Sequence[str], linker_script: Path, elf: Path) -> None:
        objects = [elf.with_name(f"{number}-{source.stem}.o") for number, source in enumerate(sources)]
        commands = (
            [*self.compile_command, *C_FLAGS, *flags, "-c", source, "-o", output]
            for source, output in zip(sources, objects, strict=True)
        )
        list(map_in_threads(run_tool, commands))
        run_tool([*self.link_command, "-T", linker_script, *objects, *self.link_tail, "-o", elf])
        for output in objects:
            output.unlink()


def find_compiler() -> Compiler:
    """The arm-none-eabi-gcc named in FACEHIL_CC, or the pinned clang of the ziglang package."""
    own = os.environ.get("FACEHIL_CC")
    return _gcc(own) if own else _zig()


def run_tool(command: Sequence[object]) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise FacehilError(f"The firmware does not build:\n{(done.stdout + done.stderr).strip()[-4000:]}")
    return done.stdout


@functools.cache
def _zig() -> Compiler:
    # Not `zig cc`: that would keep every gallery's templates in a cache of its own.
    spec = importlib.util.find_spec("ziglang")
    if spec is None or spec.origin is None:
        raise FacehilError("The ziglang package is missing. Install facehil again, with its dependencies.")
    folder = Path(spec.origin).parent
    zig = str(folder / "zig")
    # A GNU environment has clang call memcpy itself, and not the run-time ABI's aliases of it.
    target = ("--target=thumbv7em-none-eabi", "-meabi", "gnu")
    return Compiler(
        f"ziglang {importlib.metadata.version('ziglang')}",
        (zig, "clang", *target, "-nostdinc", "-isystem", str(folder / "lib" / "include")),
        (zig, "ld.lld", "--gc-sections", "--nmagic"),
    )


@functools.cache
def _gcc(program: str) -> Compiler:
    if not (gcc := shutil.which(program)):
        raise FacehilError(f"FACEHIL_CC names {program}, which is not a program that can be run.")
    return Compiler(
        f"gcc {run_tool([gcc, '-dumpversion']).strip()}",
        (gcc, "-fno-tree-loop-distribute-patterns"),  # or memset's own loop becomes a call to memset
        (gcc, *_CORE_FLAGS, "-nostdlib", "-Wl,--gc-sections,--nmagic"),
        ("-lgcc",),
    )
