"""The two ways to build the application: on the stand-in kernel, or on Zephyr through west."""

import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from facehil.errors import FacehilError
from facehil.recognisers.build.compiler import C_FLAGS, find_compiler, run_tool

_ZEPHYR_BOARDS = {"netduinoplus2": "mps2/an386"}
_TOOLCHAIN_SETTINGS = ("ZEPHYR_", "GNUARMEMB_")


@dataclass(frozen=True)
class Job:
    firmware_dir: Path
    board: str
    recogniser_sources: Sequence[Path]
    defines: Sequence[str]


class Kernel(ABC):
    name: str
    fingerprint: str  # what else decides the image, beside the job and its files

    @abstractmethod
    def build(self, job: Job, elf: Path) -> None:
        """gallery.h and gallery.c lie beside `elf`."""

    @abstractmethod
    def compiler(self, elf: Path) -> str:
        """The name and version of the compiler that built it."""


class StandIn(Kernel):
    name = "stand-in"

    def __init__(self) -> None:
        self._compiler = find_compiler()
        self.fingerprint = repr((self._compiler, C_FLAGS))

    def build(self, job: Job, elf: Path) -> None:
        root = job.firmware_dir
        sources = [
            elf.with_name("gallery.c"),
            *job.recogniser_sources,
            root / f"standin/boards/{job.board}.c",
        ]
        sources += [
            file for folder in ("core", "src", "standin") for file in sorted(root.glob(f"{folder}/*.c"))
        ]
        includes = (elf.parent, root / "core", root / "recognisers", root / "standin" / "include")
        flags = [f"-I{folder}" for folder in includes] + [f"-D{define}" for define in job.defines]
        self._compiler.build(sources, flags, root / "standin" / "link.ld", elf)

    def compiler(self, elf: Path) -> str:
        return self._compiler.name


class Zephyr(Kernel):
    name = "zephyr"

    def __init__(self) -> None:
        base = os.environ.get("ZEPHYR_BASE")
        if not base or not shutil.which("west"):
            raise FacehilError("A Zephyr build needs west on the PATH, and ZEPHYR_BASE set to its checkout.")
        if not (version := Path(base) / "VERSION").is_file():
            raise FacehilError(f"ZEPHYR_BASE is {base}, which is not Zephyr's checkout: it has no VERSION.")
        settings = sorted(item for item in os.environ.items() if item[0].startswith(_TOOLCHAIN_SETTINGS))
        # Zephyr finds its SDK through CMake's registry, unless a setting names one.
        sdks = sorted(entry.read_text() for entry in Path.home().glob(".cmake/packages/Zephyr-sdk/*"))
        self.fingerprint = repr((version.read_text(), settings, sdks))

    def build(self, job: Job, elf: Path) -> None:
        def cmake_list(name: str, items: Sequence[object]) -> str:
            return f"set({name} {' '.join(f'[==[{item}]==]' for item in items)})\n"

        folder = elf.parent
        (folder / "recogniser.cmake").write_text(
            cmake_list("RECOGNISER_SOURCES", job.recogniser_sources)
            + cmake_list("RECOGNISER_DEFINES", job.defines)
        )
        board = _ZEPHYR_BOARDS.get(job.board, job.board)
        west = ["west", "build", "-b", board, "-d", folder / "west", job.firmware_dir]
        run_tool([*west, "--", f"-DFACEHIL_GENERATED={folder}"])
        shutil.copy(folder / "west" / "zephyr" / "zephyr.elf", elf)
        shutil.rmtree(folder / "west")

    def compiler(self, elf: Path) -> str:
        family = "clang" if "llvm" in os.environ.get("ZEPHYR_TOOLCHAIN_VARIANT", "") else "gcc"
        return f"{family} {elf.with_name('compiler-version.txt').read_text().strip()}"


def find_kernel() -> Kernel:
    """The one named in FACEHIL_KERNEL; otherwise Zephyr if a workspace is set up, and the stand-in if not."""
    has_workspace = "ZEPHYR_BASE" in os.environ and shutil.which("west")
    name = os.environ.get("FACEHIL_KERNEL") or (Zephyr.name if has_workspace else StandIn.name)
    if name == Zephyr.name:
        return Zephyr()
    if name == StandIn.name:
        return StandIn()
    raise FacehilError(f"FACEHIL_KERNEL is {name!r}. Use {StandIn.name} or {Zephyr.name}.")
