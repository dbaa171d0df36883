"""An image starts from its vector table, in memory that holds what a programmer would have written."""

import struct
import subprocess

import pytest
from elftools.elf.elffile import ELFFile

from board_programs import build_case, build_program
from facehil import Firmware
from facehil.elf import read_elf
from facehil.elf.image_file import read_blocks, read_content
from facehil.elf.toolchain import compiler_of
from facehil.elf.vectors import find_vector_table
from facehil.errors import FacehilError
from facehil.footprint import measure_footprint
from own_images import run
from small_images import needs_gcc

pytestmark = needs_gcc
HELLO = 'int main(void) { say("hello\\r\\n"); }'


def as_hex(elf):
    subprocess.run(["arm-none-eabi-objcopy", "-O", "ihex", elf, elf.with_suffix(".hex")], check=True)
    return elf.with_suffix(".hex")


@pytest.mark.parametrize("form", [lambda elf: elf, as_hex], ids=["elf", "hex"])
@pytest.mark.parametrize(
    ("case", "line"),
    [
        ("header-before-vectors", "hello"),
        ("noload-at-zero", "hello"),
        ("qemu-offset-application", "hello"),
        ("bss-zeroes-flash", "settings page ffffffff"),
    ],
)
def test_it_boots_and_again_after_a_reset(emulator, tmp_path, case, line, form):
    firmware = Firmware(form(build_case(tmp_path, case)), target=emulator)
    firmware.expect_line(line)
    firmware.reset()
    firmware.expect_line(line)


def test_a_long_start_up_log(emulator, tmp_path):
    firmware = Firmware(build_case(tmp_path, "qemu-chatty"), target=emulator)
    assert firmware.expect(b"ready\r\n", 20).count(b"\n") == 201


def test_a_uicr_word_is_programmed(renode, tmp_path):
    firmware = Firmware(build_case(tmp_path, "uicr-section"), "nrf52840", "uart0", target=renode)
    assert firmware.read_bytes(0x1000_1208, 4) == b"\x5a\0\0\0"


def test_option_bytes_do_not_stop_a_boot(emulator, tmp_path):
    edit = ("  .bss (NOLOAD)", "  .options 0x1FFFC000 : { LONG(0xAAEC) }\n  .bss (NOLOAD)")
    Firmware(build_program(tmp_path, HELLO, script_edits=[edit]), target=emulator).expect_line("hello")


def test_external_flash_that_is_only_reserved(renode, tmp_path):
    elf = build_case(tmp_path, "external-flash-noload")
    assert measure_footprint(elf).sram_bytes == 8
    Firmware(elf, target=renode).run_for(0.001)


def test_elf_headers_in_a_segment_are_not_loaded(emulator, tmp_path):
    program = 'int main(void) { show("before", R(0x08000000)); }'
    elf = build_program(
        tmp_path, program, script_edits=[("0x08000000, LENGTH = 512K", "0x08000200, LENGTH = 64K")]
    )
    with elf.open("rb") as file:
        assert ELFFile(file).get_segment(0)["p_paddr"] == 0x0800_0000
    Firmware(elf, target=emulator).expect_line("before ffffffff")


def test_sram_is_not_programmed(emulator, tmp_path):
    program = """__attribute__((section(".lost"))) volatile uint32_t lost = 0x12345678;
        int main(void) { show("kept", lost == 0x12345678); }"""
    edit = ("  .bss (NOLOAD)", "  .lost 0x20008000 : AT(0x20008000) { *(.lost) }\n  .bss 0x20009000 (NOLOAD)")
    Firmware(build_program(tmp_path, program, script_edits=[edit]), target=emulator).expect_line(
        "kept 00000000"
    )


def test_a_program_that_lies_wholly_in_sram(emulator, tmp_path):
    edit = ("0x08000000, LENGTH = 512K", "0x20010000, LENGTH = 4K")
    Firmware(build_program(tmp_path, HELLO, script_edits=[edit]), target=emulator).expect_line("hello")


@pytest.fixture
def two_programs(tmp_path):
    """A bootloader and an application, joined as with cat."""
    boot = as_hex(build_program(tmp_path, 'int main(void) { say("bootloader\\r\\n"); }'))
    application = as_hex(build_case(tmp_path, "qemu-offset-application"))
    (tmp_path / "both.hex").write_text(boot.read_text() + application.read_text())
    return tmp_path / "both.hex"


def test_the_bootloader_starts_unless_another_table_is_named(emulator, two_programs):
    Firmware(two_programs, target=emulator).expect_line("bootloader")
    Firmware(two_programs, target=emulator, vector_table=0x0800_8000).expect_line("hello")


def test_init_and_its_suite_take_a_named_table(two_programs, tmp_path):
    run(
        "facehil", "init", "--firmware", two_programs, "--vector-table", "0x08008000", cwd=tmp_path
    ).check_returncode()
    assert "Expect Line    hello" in (tmp_path / "robot/firmware.robot").read_text()
    run("robot", "robot", cwd=tmp_path).check_returncode()


def test_a_header_that_copies_the_first_two_vectors(tmp_path):
    edit = ("  .isr_vector", "  .header : { LONG(_estack) LONG(main + 1) . = 0x200; } > FLASH\n  .isr_vector")
    elf = build_program(tmp_path, HELLO, script_edits=[edit])
    assert find_vector_table(elf).address == find_vector_table(elf, "vectors").address == 0x0800_0200


@pytest.mark.parametrize(
    ("named", "cause"),
    [
        ("vector", "Did you mean vectors"),
        ("0x08000004", "not aligned"),
        (0x0807_0000, "stores nothing there"),
    ],
)
def test_a_wrong_name_for_the_table(renode, tmp_path, named, cause):
    with pytest.raises(FacehilError, match=cause):
        Firmware(build_program(tmp_path, HELLO), target=renode, vector_table=named)


def test_an_image_whose_table_the_linker_dropped(emulator, tmp_path):
    edit = (".isr_vector : { KEEP(*(.isr_vector)) } > FLASH", "/DISCARD/ : { *(.isr_vector) }")
    with pytest.raises(FacehilError, match=r"main.elf has no vector table.*vector_table="):
        Firmware(build_program(tmp_path, HELLO, script_edits=[edit]), target=emulator)


def test_a_hex_file_that_is_cut_short(tmp_path):
    file = as_hex(build_program(tmp_path, HELLO))
    file.write_text("".join(file.read_text().splitlines(keepends=True)[:-4]))
    with pytest.raises(FacehilError, match="cut short"):
        Firmware(file)


def test_an_elf_file_with_no_section_headers(tmp_path):
    elf = build_program(tmp_path, HELLO)
    content = bytearray(elf.read_bytes())
    content[32:36], content[48:52] = bytes(4), bytes(4)
    (tmp_path / "bare.elf").write_bytes(content)
    assert read_content(tmp_path / "bare.elf").todict() == read_content(elf).todict()


def test_data_that_arms_linker_compressed(tmp_path):
    """Its section has the compressed size, and only the symbols show how large it becomes."""
    linker = "Component: ARM Compiler 5.06 update 6 (build 750) Tool: armlink"
    program = (
        f'char table[4000] = {{1}}; __asm__(".ident \\"{linker}\\""); int main(void) {{ put(table[0]); }}'
    )
    elf = build_program(tmp_path, program)
    whole, content = measure_footprint(elf), bytearray(elf.read_bytes())
    index = next(section.index for section in read_elf(elf).sections if section.name == ".data")
    struct.pack_into("<I", content, struct.unpack_from("<I", content, 32)[0] + 40 * index + 20, 40)
    elf.write_bytes(content)
    packed = measure_footprint(elf)
    assert (packed.sram_bytes, packed.symbol_bytes("sram")["table"]) == (whole.sram_bytes, 4000)
    assert (
        packed.flash_bytes == whole.flash_bytes - 3960 == sum(len(block.data) for block in read_blocks(elf))
    )
    assert compiler_of(elf) == "armcc 5.06 update 6"


@pytest.mark.parametrize(
    ("comment", "compiler"),
    [
        ("rustc version 1.96.1 (31fca3adb 2026-06-26)", "rustc 1.96.1"),
        ("IAR ELF Linker V9.10.2.313/W64 for ARM", "iar 9.10.2"),
        ("Component: Arm Compiler for Embedded 6.21 Tool: armlink [5ec1fa00]", "armclang 6.21"),
    ],
)
def test_the_compiler_wins_over_those_of_its_libraries(tmp_path, comment, compiler):
    assert compiler_of(build_program(tmp_path, f'__asm__(".ident \\"{comment}\\""); {HELLO}')) == compiler


@pytest.mark.parametrize("end", [r"\r", r"\n", r"\r\n", r"\n\r", r"\r\r\n"])
def test_line_ends(emulator, tmp_path, end):
    firmware = Firmware(
        build_program(tmp_path, f'int main(void) {{ say("one{end}two{end}"); }}'), target=emulator
    )
    firmware.expect_line("one")
    firmware.expect_line("two")
    assert b"\n" not in firmware.listen(0.005)


@pytest.mark.parametrize(("divisor", "baud"), [(1667, 9600), (200, 80000)])
def test_init_finds_the_baud_rate(tmp_path, divisor, baud):
    program = (
        f'int main(void) {{ R(0x40004408) = {divisor}; say("a line that outlasts the start-up\\r\\n"); }}'
    )
    run("facehil", "init", "--firmware", build_program(tmp_path, program), cwd=tmp_path).check_returncode()
    suite = (tmp_path / "robot/firmware.robot").read_text()
    assert f"baud={baud}\n" in suite
    assert "Expect Line    a line that outlasts the start-up" in suite
