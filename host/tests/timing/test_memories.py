"""The flash interface, code in SRAM, and slow buses."""

import pytest

from facehil.errors import FacehilError
from facehil.timing import Cause, Flag
from sequences import Case, run_cases

ACR = 0x4002_3C00
WIDE_LINES = ".rept {}; add.w r5, r5, r3; add.w r5, r5, r3; add.w r5, r5, r3; add.w r5, r5, r3; .endr"
LOOP = "1: {}; subs r4, #1; bne.w 1b"
PASSES = 10


def at(control, body, before=""):
    """The caches start empty."""
    return Case(
        body, f"poke {ACR}, 0x1800; poke {ACR}, {control}; put r6, table; movs r4, #{PASSES}; {before}"
    )


def reading(lines):
    return LOOP.format("; ".join(f"ldr.w r5, [r6, #{16 * line}]" for line in range(lines)))


CASES = {
    "no accelerator": at(0x002, WIDE_LINES.format(20)),
    "prefetch": at(0x102, WIDE_LINES.format(20)),
    "prefetch falls behind": at(0x105, WIDE_LINES.format(20)),
    "loop in the cache": at(0x202, LOOP.format(WIDE_LINES.format(60))),
    "loop beyond the cache": at(0x202, LOOP.format(WIDE_LINES.format(70))),
    "table in the cache": at(0x702, reading(8)),
    "table beyond the cache": at(0x702, reading(9)),
    "no data cache": at(0x302, reading(1)),
    "wide ldm": at(0x602, "ldm r6!, {r0-r5, r7-r12}; ldrd r0, r1, [r6]; ldr r2, [r6, #16]"),
    "ldrd across lines": at(0x602, "ldrd r0, r1, [r6, #12]"),
    "word across lines": at(0x602, "ldr.w r0, [r6, #13]"),
    "one byte written": at(0x602, f"put r7, {ACR}; strb r5, [r7]; {reading(1)}", "movs r5, #7"),
    "cache reset": at(
        0x602, f"ldr r5, [r6]; mov r0, r6; poke {ACR}, 0x1202; poke {ACR}, 0x602; ldr r5, [r0]"
    ),
    "uart": at(0, "ldr r5, [r7]", "put r7, 0x40004400"),
    **{
        (name, n): at(0, "blx r7", f"put r7, {name}_{n} + 1")
        for name in ("multiplies", "loads", "pairs")
        for n in (4, 12)
    },
}
IN_SRAM = {
    "multiplies": ("mul r4, r3, r3", 2),
    "loads": ("ldr r4, [r0]", 1.5),
    "pairs": ("ldrd r4, r5, [r0]", 4),
}
COPY_TO_SRAM = """
    put r4, image; put r5, 0x20008000; put r6, image_end
    1: ldr r7, [r4], #4; str r7, [r5], #4; cmp r4, r6; blo 1b
"""
ELSEWHERE = "table: .fill 64, 4, 0; image:\n" + "".join(
    f".balign 4; .set {name}_{n}, 0x20008000 + . - image; .rept {n}; {text}; .endr; bx lr\n"
    for name, (text, _) in IN_SRAM.items()
    for n in (4, 12)
)


@pytest.fixture(scope="module")
def run(renode_process, tmp_path_factory):
    cases = {"copy": Case(COPY_TO_SRAM), **CASES}
    return run_cases(renode_process, tmp_path_factory.mktemp("memories"), cases, ELSEWHERE + "image_end:")


def stalls(run, name, cause):
    return int(run.rows(name)["by_cause"][:, cause].sum())


@pytest.mark.parametrize(
    ("name", "cycles"), [("no accelerator", 6), ("prefetch", 4), ("prefetch falls behind", 6)]
)
def test_cycles_for_a_line_of_straight_code(run, name, cycles):
    assert run.rows(name)["cycles"][-40:].sum() == 10 * cycles


def test_a_loop_misses_once_if_it_fits_the_cache_and_always_if_not(run):
    assert stalls(run, "loop in the cache", Cause.FLASH_CODE) == pytest.approx(2 * 60, abs=4)
    assert stalls(run, "loop beyond the cache", Cause.FLASH_CODE) == pytest.approx(2 * 70 * PASSES, rel=0.02)


@pytest.mark.parametrize(
    ("name", "misses"),
    [("table in the cache", 8), ("table beyond the cache", 9 * PASSES), ("no data cache", PASSES)],
)
def test_each_data_miss_waits(run, name, misses):
    waits = run.rows(name)["by_cause"][:, Cause.FLASH_DATA]
    assert (waits > 0).sum() == misses
    assert waits[waits > 0].min() == 2


def test_wide_transfers_and_later_loads_keep_their_addresses(run):
    rows = run.rows("wide ldm")
    assert (rows["address"] - run.addresses["table"]).tolist() == [0, 48, 64]
    assert (rows["flags"] == Flag.READ).all()
    assert (rows["by_cause"][:, Cause.FLASH_DATA] // 2).tolist() == [3, 1, 1]


@pytest.mark.parametrize("name", ["ldrd across lines", "word across lines"])
def test_a_read_across_two_lines_misses_twice(run, name):
    assert stalls(run, name, Cause.FLASH_DATA) == 4


def test_a_byte_written_to_the_control_register_sets_the_wait_states_and_keeps_the_caches(run):
    waits = run.rows("one byte written")["by_cause"][:, Cause.FLASH_DATA]
    assert (waits > 0).sum() == 1
    assert waits.sum() >= 7


def test_resetting_the_data_cache_empties_it(run):
    assert (run.rows("cache reset")["by_cause"][:, Cause.FLASH_DATA] > 0).sum() == 2


def test_overrides_win_over_the_firmware(run):
    assert run.cycles("no accelerator", wait_states=0) == 80
    assert run.rows("no accelerator", accelerator=True)["cycles"][-40:].sum() == 40
    assert run.rows("prefetch", accelerator=False, wait_states=5)["cycles"][-40:].sum() == 90
    with pytest.raises(FacehilError, match="0 to 15 wait states"):
        run.cycles("prefetch", wait_states=16)


@pytest.mark.parametrize("name", IN_SRAM)
def test_code_in_sram_shares_the_system_bus(run, name):
    assert (run.cycles((name, 12)) - run.cycles((name, 4))) / 8 == IN_SRAM[name][1]


def test_a_peripheral_read_is_a_range(run):
    (row,) = run.rows("uart")
    assert (row["cycles_low"], row["cycles"]) == (2, 5)  # APB1 is undivided after reset
