"""The Python API, on C programs that know nothing of our protocol."""

import re
import subprocess
import zlib

import pytest

from board_programs import build_program
from facehil import BudgetError, Firmware
from facehil.elf.image_file import read_content
from facehil.errors import FacehilError, FirmwareError, NotMeasurableError
from facehil.recognisers.session import Session
from own_images import checksum_elf, mischief_elf
from small_images import link, needs_gcc
from toy_recogniser import Toy


def started(image, renode, **options):
    firmware = Firmware(image, target=renode, **options)
    firmware.expect_line("ready")
    return firmware


@pytest.fixture
def checksum(renode):
    return started(checksum_elf(), renode)


@pytest.fixture
def mischief(renode):
    return started(mischief_elf(), renode)


def test_every_byte_value_arrives(checksum):
    data = bytes(value for value in range(256) if value != 10)
    for half in (data[:128], data[128:]):
        checksum.send(half + b"\n")
        assert checksum.read(10) == b"%08x\r\n" % zlib.crc32(half)


def test_lines_are_matched_whole_or_by_pattern_and_earlier_ones_are_skipped(checksum):
    for line in ("a", "123456789", "b"):
        checksum.send_line(line)
        checksum.run_for(0.002)  # it reads nothing while it prints
    with pytest.raises(
        FirmwareError, match=r"Expected the line 'cbf4' .* got 'e8b7be43.*asleep at .* in reset"
    ):
        checksum.expect_line("cbf4", timeout_s=0.01)
    assert checksum.expect_line(re.compile("f4(.*)"))[1] == "3926"
    assert checksum.expect(b"\r\n") == b"71beeff9\r\n"


def test_a_reset_restarts_it_and_drops_unread_bytes(checksum):
    checksum.send_line("a")
    checksum.run_for(0.001)
    assert checksum.read_symbol("lines_answered") == 1
    checksum.reset()
    assert checksum.read(7) == b"ready\r\n"
    assert checksum.read_symbol("lines_answered") == 0


@pytest.mark.parametrize("letter", [b"j", b"o"])
def test_a_reset_revives_a_core_that_had_stopped(mischief, letter):
    for _ in range(5):  # whether Renode would wait for a stopped core is a race
        with pytest.raises(FirmwareError):
            mischief.send(letter)
            mischief.run_for(0.01)
        mischief.reset()
        mischief.expect_line("ready")


def test_it_runs_for_as_long_as_it_is_told(checksum):
    before_s = checksum.target.state().virtual_time_s
    checksum.run_for(0.5)
    assert checksum.target.state().virtual_time_s - before_s == pytest.approx(0.5, rel=0.01)


def test_symbols(mischief):
    assert mischief.read_symbol("temperature", signed=True) == -40
    assert mischief.read_bytes("samples", 2) == b"\1\0"
    with pytest.raises(FacehilError, match="8,192 bytes, so it is no integer"):
        mischief.read_symbol("samples")
    with pytest.raises(FacehilError, match="Did you mean temperature"):
        mischief.read_symbol("temperatur")


@needs_gcc
def test_sizes_equal_binutils_and_a_failure_names_the_largest(checksum):
    sizes = subprocess.check_output(["arm-none-eabi-size", checksum_elf()], text=True).splitlines()[1]
    text, data, bss = map(int, sizes.split()[:3])
    assert (checksum.flash().at_most(text + data).value, checksum.sram().value) == (text + data, data + bss)
    with pytest.raises(
        BudgetError, match=rf"at most 2,000, but it is {bss:,} bytes.*crc_table 1,024.*footprint"
    ):
        checksum.sram().at_most(2000)


def test_the_stack_mark_follows_the_deepest_call(mischief):
    idle_bytes = mischief.stack().value
    mischief.send(b"e")
    mischief.expect_line("done")
    assert 6 * 64 <= mischief.stack().value - idle_bytes <= 6 * 96


def test_a_stack_that_start_up_clears_is_not_measured(renode, tmp_path):
    source = """
        unsigned stack[128];
        void reset(void) { for (;;) __asm__ volatile("wfi"); }
        __attribute__((used, section(".vectors"))) const void *const vectors[] = {stack + 128, reset};
    """
    with pytest.raises(NotMeasurableError, match="not painted"):
        Firmware(link(tmp_path, {"main.c": source}), target=renode).stack()


def test_a_threads_stack_and_a_call_that_waits_for_other_threads(renode):
    session = Session(renode, Toy(), Toy.GALLERY)
    firmware = Firmware(session.image.elf, target=renode, boot=False)
    with firmware.measure("port_score_in_threads") as lap:
        session.identify(Toy.FRAMES)
    assert lap.cost.runs == len(Toy.FRAMES)
    assert {"front", "left", "right"} <= lap.cost.profile.thread_cycles.keys()
    assert firmware.stack("_k_thread_stack_left").value == session.device.status().stacks["left"].used_bytes


def test_both_ways_to_time_a_call_agree(checksum):
    first = checksum.measure_first_call("fill_crc_table")
    with checksum.measure("fill_crc_table") as lap:
        checksum.expect_line("ready")
    assert (lap.cost.cycles, lap.cost.instructions) == (first.cycles, first.instructions)
    with pytest.raises(
        BudgetError, match=r"fill_crc_table: expected at most 100, but it is .* modelled cycles"
    ):
        first.at_most(100)


def test_wait_states_cost_cycles(renode):
    fast, slow = (
        Firmware(checksum_elf(), target=renode, wait_states=count).measure_first_call("fill_crc_table")
        for count in (0, 5)
    )
    assert fast.instructions == slow.instructions
    assert fast.cycles < slow.cycles


@pytest.mark.parametrize(
    ("function", "letter", "runs", "least_instructions", "most_instructions"),
    [
        ("leaf", b"t", 3, 3000, 6000),
        ("via_tail_call", b"t", 3, 3000, 6000),
        ("descend", b"e", 1, 96, 300),
        ("on_tick", b"i", 1, 4, 12),
    ],
)
def test_the_costliest_call_counts(mischief, function, letter, runs, least_instructions, most_instructions):
    with mischief.measure(function) as lap:
        mischief.send(letter)
        mischief.expect_line("done")
    assert lap.cost.runs == runs
    assert least_instructions <= lap.cost.instructions <= most_instructions


def test_a_reply_holds_the_span_which_holds_the_call(checksum):
    costs = []
    for symbols in (("checksum",), ("checksum", "print")):
        with checksum.measure(*symbols) as lap:
            checksum.send_line("123456789")
            checksum.expect_line("cbf43926")
        costs.append(lap.cost.instructions)
    costs.append(checksum.measure_reply(b"123456789\n").instructions)
    checksum.expect_line("cbf43926")
    assert costs[0] < costs[1] < costs[2] < costs[0] + 150


def test_an_earlier_reply_that_nobody_read_is_not_the_one_timed(checksum):
    alone = checksum.measure_reply(b"123456789\n").instructions
    assert checksum.measure_reply(b"123456789\n").instructions == alone


def test_code_that_never_ran_is_no_cost_of_zero(checksum):
    with (
        pytest.raises(FirmwareError, match="Call of checksum: it did not start and end"),
        checksum.measure("checksum"),
    ):
        checksum.run_for(0.001)
    with pytest.raises(FirmwareError, match="No reply came to 'abc'"):
        checksum.measure_reply(b"abc", timeout_s=0.01)
    with pytest.raises(FacehilError, match="at least one byte"):
        checksum.measure_reply(b"")
    with pytest.raises(FacehilError, match="no symbol named '0xZZ'"), checksum.measure("0xZZ"):
        pass


def test_a_hex_file_has_flash_but_no_symbols(renode, tmp_path):
    read_content(checksum_elf()).write_hex_file(str(tmp_path / "IMAGE.HEX"), eolstyle="CRLF")
    (tmp_path / "IMAGE.HEX").write_bytes(
        (tmp_path / "IMAGE.HEX").read_bytes().replace(b"\r", b" \r") + b"\r\n"
    )
    firmware = started(tmp_path / "IMAGE.HEX", renode)
    assert firmware.flash().value == Firmware(checksum_elf(), target=renode).flash().value
    for reading in (firmware.sram, firmware.stack):
        with pytest.raises(NotMeasurableError, match="Give the ELF"):
            reading()


@pytest.mark.parametrize("platform", ["stm32f4", "STM32F4_Discovery", "@platforms/cpus/stm32f4.repl"])
def test_renodes_own_platforms_by_name(renode, platform):
    firmware = started(checksum_elf(), renode, platform=platform, uart="usart2")
    firmware.send_line("123456789")
    firmware.expect_line("cbf43926")
    assert started(checksum_elf(), renode).board.name == "nucleo_f401re"


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"platform": "nrf5284"}, r"no platform called nrf5284.*such as nrf52840"),
        ({"platform": "nrf52840"}, "needs memory at 0x08000000"),
        ({"uart": "uart9"}, "no UART called uart9. It has: usart1, usart2"),
        ({"platform": "cortex_m4"}, "No UART was named"),
        ({"baud": 0}, "baud rate"),
    ],
)
def test_wrong_settings(renode, options, error):
    with pytest.raises(FacehilError, match=error):
        started(checksum_elf(), renode, **options)


@pytest.mark.parametrize(
    ("name", "content"), [("a.elf", b"\x7fELF"), ("a.bin", bytes(9)), ("a.hex", b":zz"), ("a.hex", b"")]
)
def test_a_file_that_is_no_image(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(FacehilError, match=name):
        Firmware(tmp_path / name)


@needs_gcc
def test_a_call_that_hangs_is_the_costliest(renode, tmp_path):
    program = """volatile int calls, is_stuck;
    __attribute__((noipa)) void step(void) { is_stuck = ++calls == 3; while (is_stuck) {} }
    int main(void) { for (;;) step(); }"""
    firmware = Firmware(build_program(tmp_path, program), target=renode)
    with firmware.measure("step") as lap:
        firmware.run_for(0.002)
    assert lap.cost.runs == 3 and "had not returned" in lap.cost.remark
    assert max(lap.cost.run_cycles[:2]) < 100 and lap.cost.cycles > 25_000
