"""Code and variables that the compiler has copied or changed, and calls that do not return."""

import numpy as np
import pytest

from board_programs import NEWLIB, build_program
from facehil import Firmware, compare_images
from facehil.elf import read_elf
from facehil.errors import FacehilError
from facehil.footprint import measure_footprint
from small_images import link, needs_gcc

pytestmark = needs_gcc

MAIN = r"""
#define CALLED __attribute__((noinline))
extern char stack_top[];
int other(void);
volatile int numbers[400], out, error;
volatile float celsius;
static volatile int level;
CALLED int sum(int count, int gain) { int s = 0; while (count--) s += numbers[count] * gain; return s; }
CALLED static int join(int unused, int tens, int ones) { return tens * 10 + ones; }
CALLED int length(const char *text) { int n = 0; while (text[n]) n++; return n; }
CALLED int is_two(const int *number) { return number[1] == 2; }
CALLED int tick(void) { static int ticks; ticks = 7; return *(volatile int *)&ticks; }
void *volatile kept[3];
void reset(void) {
    kept[0] = length, kept[1] = is_two, kept[2] = sum;
    error = -5, celsius = 1.5f, level = 1, out = 2;
    for (int i = 0; i < 50; i++) numbers[0] = sum(400, 1);
    numbers[0] = sum(out, out) + join(out, out, error) + join(error, level, out) + other() + tick();
    for (;;) __asm__ volatile("wfi");
}
__attribute__((used, section(".vectors"))) void *const vectors[] = {stack_top, reset};
"""
OTHER = "static volatile int level; int other(void) { level = 2; return level; }"
SOURCES = {"main.c": MAIN, "other.c": OTHER}


@pytest.fixture(scope="module", params=["gcc", "clang"])
def image(request, tmp_path_factory):
    return link(tmp_path_factory.mktemp("image"), SOURCES, request.param, ["-g", "-O3"])


@pytest.fixture
def firmware(image, renode):
    return Firmware(image, target=renode)


def test_a_function_s_calls_include_those_of_the_compiler_s_copies(tmp_path, renode):
    image = link(tmp_path, SOURCES, "gcc", ["-g", "-O3"])
    assert {"sum", "sum.constprop.0"} <= {symbol.name for symbol in read_elf(image).symbols}
    firmware = Firmware(image, target=renode)
    assert firmware.measure_first_call("sum").instructions > 1200
    with firmware.measure("sum") as lap:
        firmware.run_for(0.05)
    assert lap.cost.runs == 51 and lap.cost.instructions > 1200


def test_a_function_whose_arguments_were_changed_is_not_called(firmware):
    with pytest.raises(FacehilError, match="compiler's own variant"):
        firmware.call("join", 1, 2, 3)


def test_buffers_reach_a_function_as_it_expects_them(firmware):
    assert [firmware.call("length", b"x" * size).value for size in (24, 16, 8, 3)] == [24, 16, 8, 3]
    assert firmware.call("is_two", np.array([1, 2], np.uint32)).value == 1
    with pytest.raises(FacehilError, match="points to int, and the array holds int64"):
        firmware.call("is_two", np.array([1, 2]))


def test_variables_are_read_by_their_types_and_source_names(firmware):
    firmware.run_for(0.05)
    names = ("error", "celsius", "ticks", "main.c:level", "other.c:level")
    assert [firmware.read_symbol(name, signed=True) for name in names] == [-5, 1.5, 7, 1, 2]
    assert firmware.read_symbol("error") == 2**32 - 5
    with pytest.raises(FacehilError, match=r"level does not pick one symbol\. Name main\.c:level or"):
        firmware.write_symbol("level", 3)


def test_a_function_that_the_compiler_renamed_is_not_blamed_as_new(tmp_path):
    grown = MAIN.replace("numbers[400]", "numbers[400] = {1}")
    old = link(tmp_path / "old", SOURCES, "gcc", ["-g", "-fno-ipa-sra", "-fno-ipa-cp"])
    new = link(tmp_path / "new", SOURCES | {"main.c": grown}, "gcc")
    assert not read_elf(new).find_symbol("join")
    assert not [
        c.text for c in compare_images(old, new).changes[0].causes if "join" in c.text and "new" in c.text
    ]


@pytest.mark.parametrize("flag", ["-flto", "-gsplit-dwarf"])
def test_symbols_keep_their_files(tmp_path, flag):
    parts = measure_footprint(link(tmp_path, SOURCES, "gcc", ["-g", flag])).parts
    files = {part.symbol: part.file for part in parts}
    assert files["length"] == str(tmp_path / "main.c")
    assert flag != "-flto" or files["numbers"] == files["length"]


def test_a_heap_that_lld_stores_at_its_place_in_sram_takes_no_flash(tmp_path):
    heap = ".heap : { LONG(0) . += 508; } > RAM AT > RAM"
    plain = measure_footprint(link(tmp_path / "plain", SOURCES))
    reserved = measure_footprint(link(tmp_path / "heap", SOURCES, sections=heap))
    assert (reserved.flash_bytes, reserved.sram_bytes) == (plain.flash_bytes, plain.sram_bytes + 512)


LEAVES = """
#include <setjmp.h>
jmp_buf way_out;
volatile int turns;
__attribute__((noipa)) void spin(int count) { while (count--) turns++; }
__attribute__((noipa)) void parse(int size) { spin(size); if (size > 100) longjmp(way_out, 1); }
__attribute__((noipa)) void attempt(int size) { if (!setjmp(way_out)) parse(size); spin(500); }
int main(void) { attempt(200); spin(5000); attempt(10); }
"""


@pytest.mark.parametrize(("function", "turns"), [("parse", 200), ("attempt", 700)])
def test_a_call_ends_where_longjmp_leaves_it(tmp_path, renode, function, turns):
    firmware = Firmware(build_program(tmp_path, LEAVES, *NEWLIB), target=renode)
    with firmware.measure(function) as lap:
        firmware.run_for(0.02)
    assert lap.cost.runs == 2 and 4 * turns < lap.cost.instructions < 7 * turns
