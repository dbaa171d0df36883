"""What facehil asks of west. A script plays west, so this says nothing of Zephyr itself."""

import pytest

from facehil.errors import FacehilError
from facehil.recognisers.build import build_image
from own_images import checksum_elf
from toy_recogniser import Toy

WEST = """#!/bin/sh
echo "$@" >> "$ZEPHYR_BASE/calls"
mkdir -p "$5/zephyr" && cp "$ELF" "$5/zephyr/zephyr.elf"
echo "$GCC_VERSION" > "${8#-DFACEHIL_GENERATED=}/compiler-version.txt"
"""


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    monkeypatch.setenv("ELF", str(checksum_elf()))
    (tmp_path / "west").write_text(WEST)
    (tmp_path / "west").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    for name in ("ZEPHYR_BASE", "FACEHIL_CACHE"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("FACEHIL_KERNEL", "zephyr")
    return tmp_path


def test_an_image_names_the_compiler_that_built_it_and_a_new_sdk_builds_again(workspace, monkeypatch):
    (workspace / "VERSION").write_text("VERSION_MAJOR = 4\n")
    compilers = []
    for sdk, version in (("old", "14.3.0"), ("old", "unused"), ("new", "15.1.0")):
        monkeypatch.setenv("ZEPHYR_SDK_INSTALL_DIR", sdk)
        monkeypatch.setenv("GCC_VERSION", version)
        compilers.append(build_image(Toy(), Toy.GALLERY, board="netduinoplus2").compiler)
    assert compilers == ["gcc 14.3.0", "gcc 14.3.0", "gcc 15.1.0"]
    assert (workspace / "calls").read_text().count("build -b mps2/an386 -d") == 2


def test_a_zephyr_base_that_is_not_zephyr(workspace):
    with pytest.raises(FacehilError, match="not Zephyr's checkout"):
        build_image(Toy(), Toy.GALLERY)
