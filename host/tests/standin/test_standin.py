"""The stand-in kernel keeps Zephyr's order of events and return codes, under both compilers."""

from pathlib import Path

import pytest

from facehil.recognisers.build.compiler import find_compiler
from facehil.targets.base import Exchange
from facehil.util.paths import FIRMWARE_DIR
from small_images import needs_gcc

STANDIN = FIRMWARE_DIR / "standin"


@pytest.mark.parametrize("compiler", ["", pytest.param("arm-none-eabi-gcc", marks=needs_gcc)])
def test_scheduling_queues_and_semaphores(renode, tmp_path, monkeypatch, compiler):
    monkeypatch.setenv("FACEHIL_CC", compiler)
    sources = [
        Path(__file__).with_name("kernel_checks.c"),
        *STANDIN.glob("*.c"),
        STANDIN / "boards/nucleo_f401re.c",
    ]
    find_compiler().build(sources, [f"-I{STANDIN / 'include'}"], STANDIN / "link.ld", tmp_path / "checks.elf")
    renode.boot(tmp_path / "checks.elf")
    assert renode.listen(0.01) == b"....... xx12345 UmabCU "
    assert renode.exchange([Exchange(b"?", b"\n")])[0].received == b"Um..\n"
