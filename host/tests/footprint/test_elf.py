import contextlib
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from facehil.elf import read_elf
from facehil.elf.dwarf import short_names
from facehil.errors import FacehilError
from facehil.footprint import measure_footprint
from small_images import link, needs_gcc

pytestmark = needs_gcc

SOURCES = {
    "main.c": """volatile int sink;
void spin(void);
void discarded(void) { for (int i = 0; i < 9; i++) sink = sink * 3; }
void reset(void) {
    for (int i = 0; i < sink; i++)
        sink = i;
    spin();
}
__attribute__((used, section(".vectors"))) void *const vectors[] = {0, reset};
""",
    "spin.S": ".syntax unified\n.thumb\n.global spin\n.thumb_func\nspin: nop\nnop\nb spin\n",
}


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    return link(tmp_path_factory.mktemp("elf"), SOURCES, "gcc")


def test_symbols_and_functions(image):
    elf = read_elf(image)
    reset = elf.symbol("reset")
    assert elf.entry == reset.address
    assert elf.read(0x0800_0004, 4) == (reset.address + 1).to_bytes(4, "little")
    assert elf.function_at(reset.address + reset.size_bytes - 1) == reset
    assert elf.function_at(elf.symbol("sink").address) is None
    assert elf.describe(elf.symbol("spin").address + 3) == "spin+0x2 (spin.S:6)"
    with pytest.raises(FacehilError, match="Did you mean reset"):
        elf.symbol("rest")


@pytest.mark.parametrize("dwarf", ["-gdwarf-4", "-gdwarf-5"])
def test_lines_agree_with_addr2line(tmp_path, dwarf):
    image = link(tmp_path, SOURCES, "gcc", flags=[dwarf, "-Wl,--gc-sections"], flash=0)
    elf = read_elf(image)
    reset = elf.symbol("reset")
    # Flash starts at 0, where the linker also puts the lines of the function that it discarded.
    assert elf.debug.line_at(4) is None
    assert {elf.debug.line_at(reset.address + offset).number for offset in range(0, 16, 2)} <= {4, 5, 6, 7}

    image = link(tmp_path, SOURCES, "gcc", flags=[dwarf])
    elf = read_elf(image)
    reset = elf.symbol("reset")
    addresses = range(reset.address, reset.address + reset.size_bytes, 2)
    expected = subprocess.check_output(
        ["arm-none-eabi-addr2line", "-e", image, *map(hex, addresses)], text=True
    )
    found = ["{}:{}".format(*elf.debug.line_at(address)) for address in addresses]
    assert found == [line.split(" (")[0] for line in expected.splitlines()]


def test_wrong_files_are_named(image, tmp_path):
    (tmp_path / "image.hex").write_text(":00000001FF\n")
    (tmp_path / "short.elf").write_bytes(image.read_bytes()[:500])
    subprocess.run(["arm-none-eabi-gcc", "-c", image.with_name("main.c")], cwd=tmp_path, check=True)
    for path, cause in [
        (tmp_path / "absent.elf", "no ELF file"),
        (tmp_path, "no ELF file"),
        (tmp_path / "image.hex", "not an ELF"),
        (tmp_path / "short.elf", "damaged"),
        (tmp_path / "main.o", "object file"),
        (Path(sys.executable), "not for little-endian 32-bit Arm"),
    ]:
        with pytest.raises(FacehilError, match=cause):
            read_elf(path)


@given(st.lists(st.tuples(st.integers(-2500, 120), st.integers(0, 255)), min_size=5, max_size=30))
def test_damage_gives_an_error_or_parts_that_add_up(image, changes):
    content = bytearray(image.read_bytes())
    for offset, value in changes:
        content[offset] = value
    damaged = image.with_name("damaged.elf")
    damaged.write_bytes(content)
    with contextlib.suppress(FacehilError):
        footprint = measure_footprint(damaged)
        assert sum(footprint.symbol_bytes("flash").values()) == footprint.flash_bytes


def test_short_names_stay_distinct():
    names = short_names(["/a/x/util.c", "/a/y/util.c", "/a/main.c", "util.c"])
    assert list(map(names.get, sorted(names))) == ["main.c", "x/util.c", "y/util.c", "util.c"]
