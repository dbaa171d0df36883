"""Calling functions, writing memory, and requests."""

import re
import zlib

import numpy as np
import pytest

from facehil import Firmware
from facehil.errors import FacehilError, FirmwareError
from own_images import checksum_elf, run
from small_images import link, needs_gcc

PROGRAM = r"""
#include <stdarg.h>
#include <stdint.h>
#define REGISTER(address) (*(volatile uint32_t *)(address))
#define KEPT __attribute__((noinline, section(".text.kept")))
extern uint32_t stack_top[];
volatile uint32_t ticks, turns, wrong_turns;
volatile int16_t offset;
volatile float gain;
struct pair { int a, b; };
KEPT int32_t add(int8_t a, int32_t b) { return a + b + offset; }
KEPT int64_t spill(int32_t a, int64_t b, int32_t c, int64_t d, uint8_t e) { return a - b + 3 * c - d + e; }
KEPT float scale(int32_t a, float x, float y) { return (x - y) * gain + (float)a; }
KEPT double last(float a, double b, float c, double d) { return a < c ? d : b; }
KEPT void reverse(uint8_t *to, const uint8_t *from, int n) { while (n--) *to++ = from[n]; }
KEPT int first(struct pair p) { return p.a; }
KEPT void count(uint32_t n) { while (n--) __asm__ volatile(""); }
KEPT void hang(void) { for (;;) {} }
KEPT void crash(void) { __asm__ volatile("udf 0"); }
void on_tick(void) { ticks++; }
void on_fault(void) { for (;;) {} }
void reset(void) {
    REGISTER(0xE000ED88) |= 15 << 20;
    __asm__ volatile("dsb; isb");
    offset = 100; ticks = turns = wrong_turns = 0;
    __asm__ volatile("" : : "r"(add)); /* or the linker drops their section */
    REGISTER(0xE000E014) = 15999; REGISTER(0xE000E010) = 7;
    for (uint32_t mine = 0;; mine++) { wrong_turns += turns++ != mine; __asm__ volatile("wfi"); }
}
__attribute__((used, section(".vectors"))) const void *const vectors[] = {
    stack_top, reset, on_fault, on_fault, on_fault, on_fault, on_fault, [15] = on_tick,
};
"""
FPU = ("-g", "-mfpu=fpv4-sp-d16")
BUILDS = {
    "hard": ("gcc", (*FPU, "-mfloat-abi=hard")),
    "softfp": ("gcc", (*FPU, "-mfloat-abi=softfp")),
    "clang": ("clang", ("-g", "-target", "thumb-freestanding-eabihf", "-mcpu=cortex_m4+vfp4d16sp")),
}


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    built = {}

    def image(name):
        if name not in built:
            built[name] = link(tmp_path_factory.mktemp(name), {"main.c": PROGRAM}, *BUILDS[name])
        return built[name]

    return image


@pytest.fixture
def firmware(build, renode):
    return Firmware(build("clang"), target=renode)


@pytest.mark.parametrize("name", ["clang", *(pytest.param(n, marks=needs_gcc) for n in ("hard", "softfp"))])
def test_arguments_and_results_follow_the_procedure_call_standard(build, renode, name):
    firmware = Firmware(build(name), target=renode)
    assert firmware.call("add", -3, -1000).value == -903  # start-up has set the offset
    assert firmware.call("spill", 1, 2**40, -5, -(2**33), 200).value == 1 - 2**40 - 15 + 2**33 + 200
    firmware.write_symbol("gain", 0.5)
    assert firmware.call("scale", 2, 7.5, 1).value == 5.25
    assert firmware.call("last", 1.0, 0.1, 2.0, 0.7).value == 0.7
    assert firmware.call("last", 3.0, 0.1, 2.0, 0.7, timed=False).value == 0.1
    result, array = bytearray(3), np.zeros(2, np.uint8)
    assert firmware.call("reverse", result, b"abc", 3).value is None
    firmware.call("reverse", array, "offset", 2)
    assert (result, list(array)) == (b"cba", [0, 100])


def test_the_firmware_goes_on_as_it_would_have_and_takes_interrupts_meanwhile(firmware):
    firmware.run_for(0.01)
    ticks, turns = firmware.read_symbol("ticks"), firmware.read_symbol("turns")
    firmware.call("count", 100_000)
    assert firmware.read_symbol("ticks") > ticks + 10 and firmware.read_symbol("turns") == turns
    firmware.run_for(0.01)
    assert firmware.read_symbol("turns") >= turns + 9 and firmware.read_symbol("wrong_turns") == 0


def test_cycles_are_those_of_the_profile_and_an_untimed_call_has_none(renode):
    firmware = Firmware(checksum_elf(), target=renode)
    firmware.write_bytes("line", b"123456789")
    timed, untimed = (firmware.call("checksum", "line", 9, timed=timed) for timed in (True, False))
    assert timed.value == untimed.value == zlib.crc32(b"123456789")
    assert untimed.cycles is None and untimed.instructions == timed.instructions
    cost = firmware.measure_call("checksum", "line", 9)
    assert (cost.cycles, cost.instructions) == (timed.cycles, timed.instructions)
    assert dict(cost.parts) == {"checksum": timed.cycles}
    firmware.request("a", re.compile("."))
    assert firmware.measure_call("checksum", "line", 9).cycles == timed.cycles


@pytest.mark.parametrize("timed", [True, False])
@pytest.mark.parametrize(("function", "said"), [("hang", "hang"), ("crash", "(?i)fault")])
def test_a_call_that_does_not_return_says_where_the_core_is(firmware, function, said, timed):
    firmware.run_for(0.002)
    with pytest.raises(FirmwareError, match="did not return") as error:
        firmware.call(function, timed=timed, limit_instructions=100_000)
    assert re.search(said, str(error.value).partition("instructions.")[2])


def test_what_does_not_fit_is_refused(firmware):
    firmware.run_for(0.002)
    for attempt, said in [
        (lambda: firmware.call("add", 1), r"takes 2 arguments \(int8_t, int32_t\), and 1"),
        (lambda: firmware.call("add", 128, 0), "int8_t, which cannot hold 128"),
        (lambda: firmware.call("add", 1.5, 0), "cannot be a float"),
        (lambda: firmware.call("first", 1), "pair by value"),
        (lambda: firmware.call("reverse", bytes(4000), b"", 0), "the stack has"),
        (lambda: firmware.write_symbol("offset", 40_000), "int16_t, which cannot hold"),
        (lambda: firmware.write_bytes("offset", b"abc"), "has 2 bytes"),
        (lambda: firmware.write_bytes(0x3000_0000, b"a"), "No memory"),
    ]:
        with pytest.raises(FacehilError, match=said):
            attempt()


def test_a_request_matches_only_what_comes_after_it(renode):
    firmware = Firmware(checksum_elf(), target=renode)
    firmware.expect_line("ready")
    firmware.send_line("stale")
    assert firmware.request("a", re.compile("^[0-9a-f]{8}$"))[0] == f"{zlib.crc32(b'a'):08x}"
    firmware.send_line("a")
    with pytest.raises(FirmwareError, match="Expected"):
        firmware.request(b"b\n", b"%08x" % zlib.crc32(b"a"), 0.01)


def test_the_keywords(tmp_path):
    (tmp_path / "calls.robot").write_text(f"""*** Settings ***
Library    FaceHil
*** Test Cases ***
Calls
    Boot Firmware    {checksum_elf()}
    Write Memory    line    61 62
    ${{crc}} =    Call Function    checksum    line    0x1
    Should Be Equal    ${{crc}}    ${{{zlib.crc32(b"a")}}}
    ${{cost}} =    Measure Call    checksum    line    2
    Cycles Should Be At Most    ${{cost}}    100
    Write Symbol    lines_answered    40
    ${{digits}} =    Request Line    a    ^(.{{4}})
    Should Be Equal    ${{digits}}    e8b7
    Request Bytes    0a    30 30 0d 0a
    Symbol Should Be    lines_answered    42
""")
    result = run("robot", "calls.robot", cwd=tmp_path)
    assert result.returncode == 0, result.stdout
