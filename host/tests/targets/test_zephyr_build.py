"""What facehil asks of west. A script plays west, so this says nothing of Zephyr itself."""

import pytest

from facehil.errors import FacehilError
from facehil.recognisers.build import build_image
from own_images import checksum_elf
from toy_recogniser import Toy

WEST = """#!/bin/sh
echo "$CCACHE_DISABLE $@" >> "$ZEPHYR_BASE/calls"
case "$*" in *--no-sysbuild*) image="$5/zephyr" ;; *) image="$5/firmware/zephyr" ;; esac
mkdir -p "$image" && cp "$ELF" "$image/zephyr.elf"
echo "$GCC_VERSION" > "${9#-DFACEHIL_GENERATED=}/compiler-version.txt"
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


def test_an_image_is_built_afresh_with_no_sysbuild_and_no_compiler_cache(workspace, monkeypatch):
    (workspace / "VERSION").write_text("VERSION_MAJOR = 4\n")
    for version in ("14.3.0", "15.1.0"):
        monkeypatch.setenv("GCC_VERSION", version)
        image = build_image(Toy(), Toy.GALLERY, board="netduinoplus2")
        assert image.compiler == f"gcc {version}"
        assert f"IMAGE_DIGEST {image.digest:#010x}" in image.elf.with_name("gallery.h").read_text()
    for call in (workspace / "calls").read_text().splitlines():
        assert call.startswith("1 build -b mps2/an386 -d")
        assert "-DUSE_CCACHE=0" in call
    assert not list(workspace.glob("images/**/zephyr.elf"))


def test_a_zephyr_base_that_is_not_zephyr(workspace):
    with pytest.raises(FacehilError, match="not Zephyr's checkout"):
        build_image(Toy(), Toy.GALLERY)
