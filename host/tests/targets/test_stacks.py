"""Where the main stack ends, in the layouts that vendors' linker scripts use."""

import subprocess

import pytest

from facehil.chip import Region
from facehil.elf import read_elf
from facehil.elf.stacks import main_stack
from small_images import COMPILERS

SOURCE = """
extern char top[];
char variables[256];
void reset(void) { variables[0] = 1; }
__attribute__((used, section(".vectors"))) const void *const vectors[] = {top, reset};
"""
SCRIPT = """
SECTIONS {{
  .text 0x08000000 : {{ KEEP(*(.vectors)) *(.text*) }}
  .bss 0x20000000 (NOLOAD) : {{ *(.bss*) }}
  {}
  /DISCARD/ : {{ *(.ARM.exidx*) }}
}}
"""
ST = "_Min_Stack_Size = 0x400; ._user_heap_stack (NOLOAD) : { . += 0x200; . += _Min_Stack_Size; }"


@pytest.mark.parametrize(
    ("layout", "bottom", "top"),
    [
        ("top = 0x20018000;", 0x2000_0100, 0x2001_8000),
        ("top = 0x20018000; __StackLimit = top - 0x800;", 0x2001_7800, 0x2001_8000),
        (f"top = 0x20018000; {ST}", 0x2000_0300, 0x2001_8000),
        (
            ".heap (NOLOAD) : { . += 0x100; } .stack (NOLOAD) : { . += 0x400; top = .; }",
            0x2000_0200,
            0x2000_0600,
        ),
    ],
    ids=["top of SRAM", "CMSIS", "ST", "own section"],
)
def test_main_stack(tmp_path, layout, bottom, top):
    (tmp_path / "main.c").write_text(SOURCE)
    (tmp_path / "link.ld").write_text(SCRIPT.format(layout))
    options = ["-O2", "-nostdlib", "-Wl,-e,reset", "-T", "link.ld", "main.c", "-o", "image.elf", "-g"]
    subprocess.run([*COMPILERS["clang"], *options], cwd=tmp_path, check=True)
    assert main_stack(read_elf(tmp_path / "image.elf")) == Region(bottom, top - bottom)
