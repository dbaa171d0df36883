import json
import subprocess

import pytest
from typer.testing import CliRunner

from facehil.cli import app
from facehil.errors import FacehilError
from facehil.footprint import measure_footprint
from facehil.footprint.model import PADDING, TITLES, UNKNOWN_FILE, UNNAMED
from facehil.footprint.views import footprint_text, write_footprint_page
from small_images import link, needs_gcc

pytestmark = needs_gcc
both_compilers = pytest.mark.parametrize("compiler", ["gcc", "clang"])

MAIN = """
extern const char table[];
extern int lookup(int);
int counters[25] = {1};
char odd_bytes[3];
long long aligned[2];
const char *volatile greeting;
void reset(void) {
    greeting = "a string literal has no symbol";
    counters[odd_bytes[0]] = lookup(aligned[0]++);
}
void other_name(void) __attribute__((weak, alias("reset")));
__attribute__((used, section(".vectors"))) void *const vectors[] = {0, reset};
"""
TABLE = """
const char table[2001] = {1, 2, 3};
int lookup(int i) { static volatile char scratch[300]; return table[i] + scratch[i]; }
"""
SOURCES = {"main.c": MAIN, "lib/table.c": TABLE}


def binutils_size(image):
    output = subprocess.check_output(["arm-none-eabi-size", image], text=True)
    return [int(column) for column in output.splitlines()[1].split()[:3]]


@both_compilers
@pytest.mark.parametrize(
    ("flash", "ram"),
    [(0x0800_0000, 0x2000_0000), (0, 0x1000_0000), (0x1000_0000, 0x2000_0000), (0x6000_0000, 0x2020_0000)],
    ids=["stm32", "lpc17xx", "rp2040", "imxrt"],
)
def test_totals_agree_with_binutils(tmp_path, compiler, flash, ram):
    image = link(tmp_path, SOURCES, compiler, flash=flash, ram=ram)
    text, data, bss = binutils_size(image)
    subprocess.run(["arm-none-eabi-objcopy", "-O", "binary", image, tmp_path / "image.bin"], check=True)

    footprint = measure_footprint(image)

    assert (footprint.flash_bytes, footprint.sram_bytes) == (text + data, data + bss)
    assert footprint.binutils == {"text": text, "data": data, "bss": bss}
    in_flash, in_sram = footprint.regions
    assert (in_flash.address, in_sram.address) == (flash, ram)
    assert in_flash.used_bytes + in_flash.gap_bytes == (tmp_path / "image.bin").stat().st_size
    assert footprint.notes == []


@both_compilers
def test_default_linker_script(tmp_path, compiler):
    image = link(tmp_path, SOURCES, compiler, flash=None)
    text, data, bss = binutils_size(image)
    footprint = measure_footprint(image)
    assert (footprint.flash_bytes, footprint.sram_bytes) == (text + data, data + bss)


@both_compilers
def test_every_view_adds_up(tmp_path, compiler):
    footprint = measure_footprint(link(tmp_path, SOURCES, compiler))
    report = footprint.as_json()
    for memory in TITLES:
        key = f"{memory}_bytes"
        for view in ("sections", "files", "symbols"):
            assert sum(row[key] for row in report[view]) == report[key]
        assert sum(row["used_bytes"] for row in report["regions"] if row["memory"] == memory) == report[key]
        assert sum(footprint.symbol_bytes(memory).values()) == report[key]
    symbol_lines = footprint_text(footprint, top=2).split("Symbol\n")[1].splitlines()
    assert len(symbol_lines) == 3
    assert sum(int(line.split()[0].replace(",", "")) for line in symbol_lines) == footprint.flash_bytes


def test_symbols_padding_and_unnamed_bytes(tmp_path):
    footprint = measure_footprint(link(tmp_path, SOURCES, "gcc", flags=["-g", "-fno-toplevel-reorder"]))
    flash, sram = map(footprint.symbol_bytes, TITLES)

    assert flash["counters"] == sram["counters"] == 100
    assert (flash["table"], sram["scratch"]) == (2001, 300)
    assert "table" not in sram and "scratch" not in flash and "other_name" not in flash
    assert flash[UNNAMED] >= len("a string literal has no symbol")
    assert sram[UNNAMED] == 2048
    assert sram[PADDING] >= 1


@both_compilers
@pytest.mark.parametrize("dwarf", ["-gdwarf-4", "-gdwarf-5"])
def test_code_and_data_go_to_their_source_file(tmp_path, compiler, dwarf):
    image = link(tmp_path, SOURCES, compiler, flags=["-g", dwarf])
    files = {part.symbol: part.file for part in measure_footprint(image).parts}
    assert files["table"] == files["lookup"] and files["table"].endswith("/lib/table.c")
    assert files["counters"] == files["aligned"] == files["reset"] and files["reset"].endswith("/main.c")
    assert UNKNOWN_FILE not in files.values()


def test_sections_that_binutils_misplaces_are_explained(tmp_path):
    extra = """
    __attribute__((section(".fast"))) int fast(int i) { return i + 1; }
    __attribute__((section(".hooks"))) void *hooks[4] = {fast};
    """
    sections = """.fast : { *(.fast) } > RAM AT > FLASH
    .hooks : { *(.hooks) } > FLASH
    .store (NOLOAD) : { . += 4096; } > FLASH"""
    footprint = measure_footprint(link(tmp_path, SOURCES | {"extra.c": extra}, "gcc", sections=sections))

    sizes = {name: (flash, sram) for (name,), flash, sram in footprint.rows("section")}
    assert (sizes[".fast"], sizes[".hooks"], sizes[".store"]) == ((4, 4), (16, 0), (4096, 0))
    assert [note.split()[0] for note in footprint.notes] == [".fast", ".hooks", ".store"]


def test_assembly_without_sizes(tmp_path):
    assembly = """.syntax unified
    .thumb_func
    spin: nop
    again: b again
    .section .rodata.model, "a"
    .global model_start, model_end
    model_start: .fill 5000, 1, 7
    model_end:
    """
    flash = measure_footprint(link(tmp_path, SOURCES | {"model.S": assembly}, "gcc")).symbol_bytes("flash")
    assert (flash["spin"], flash["(unnamed after model_start)"]) == (4, 5000)


def test_stripped_image_keeps_its_totals(tmp_path):
    image = link(tmp_path, SOURCES, "gcc")
    before = measure_footprint(image)
    subprocess.run(["arm-none-eabi-strip", image], check=True)
    after = measure_footprint(image)
    assert after.symbol_bytes("flash") == {UNNAMED: before.flash_bytes}
    assert "stripped" in after.notes[0]


def test_damaged_debug_information_costs_only_the_files(tmp_path):
    image = link(tmp_path, SOURCES, "gcc")
    before = measure_footprint(image)
    (tmp_path / "noise").write_bytes(b"\x20\0\0\0" + b"\xee" * 60)
    subprocess.run(
        ["arm-none-eabi-objcopy", f"--update-section=.debug_info={tmp_path}/noise", image], check=True
    )
    after = measure_footprint(image)
    assert after.symbol_bytes("flash") == before.symbol_bytes("flash")
    assert "cannot be read" in after.notes[0]


def test_names_are_demangled_and_stay_text_in_the_page(tmp_path):
    source = 'int tag __asm__("_ZN2ns3BoxIiE5valueE") = 1;'
    footprint = measure_footprint(link(tmp_path, SOURCES | {"<b>.c": source}, "gcc"))
    write_footprint_page(footprint, tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert footprint.symbol_bytes("sram")["ns::Box<int>::value"] == 4
    assert "ns::Box&lt;int&gt;::value" in page
    assert "<int>" not in page and "<b>.c" not in page


def test_command_prints_one_object_and_spares_the_image(tmp_path):
    image = link(tmp_path, SOURCES, "gcc")
    text, data, bss = binutils_size(image)
    result = CliRunner().invoke(app, ["footprint", str(image), "--json", "--html", str(tmp_path / "a.html")])
    report = json.loads(result.stdout)
    assert (report["flash_bytes"], report["sram_bytes"]) == (text + data, data + bss)
    assert (tmp_path / "a.html").is_file()

    refused = CliRunner().invoke(app, ["footprint", str(image), "--html", str(image)])
    assert isinstance(refused.exception, FacehilError)
    assert image.read_bytes().startswith(b"\x7fELF")


def test_a_fault_in_reading_dwarf_is_not_passed_off_as_damage(tmp_path, monkeypatch):
    monkeypatch.delattr("facehil.elf.dwarf._Abbreviations.get_abbrev")
    with pytest.raises(AttributeError, match="get_abbrev"):
        measure_footprint(link(tmp_path, SOURCES, "gcc"))
