"""Each core says what it is, and lacks what the real one lacks."""

import struct

import pytest

from facehil import Firmware
from small_images import link, needs_gcc

pytestmark = needs_gcc

PROGRAM = """
#define R(address) (*(volatile unsigned *)(address))
extern char stack_top[];
unsigned seen[5];
void reset(void) {
    R(0xE000EDFC) = 1 << 24; R(0xE0001000) = 1; R(0xE000ED08) = 0x20000400;
    seen[0] = R(0xE000ED00); seen[1] = R(0xE000EF40); seen[2] = R(0xE000ED08);
    seen[3] = R(0xE000ED90) != 0; seen[4] = R(0xE0001004) != 0;
    for (;;) __asm__("wfi");
}
__attribute__((section(".vectors"))) const void *const vectors[] = {stack_top, reset};
"""


@pytest.mark.parametrize(
    ("platform", "cpuid", "mvfr0", "vtor", "has_mpu", "counts_cycles"),
    [
        ("cortex_m0", 0x410CC200, 0, 0, False, False),
        ("cortex_m0plus", 0x410CC601, 0, 0x20000400, True, False),
        ("cortex_m3", 0x412FC231, 0, 0x20000400, True, True),
        ("nucleo_f401re", 0x410FC241, 0x10110021, 0x20000400, True, True),
    ],
)
def test_a_cores_registers(renode, tmp_path, platform, cpuid, mvfr0, vtor, has_mpu, counts_cycles):
    image = link(tmp_path, {"main.c": PROGRAM}, "gcc", ["-mcpu=cortex-m0"])
    firmware = Firmware(image, platform, target=renode)
    firmware.run_for(0.001)
    assert struct.unpack("<5I", firmware.read_bytes("seen", 20)) == (
        cpuid,
        mvfr0,
        vtor,
        has_mpu,
        counts_cycles,
    )
    notes = " ".join(note.text for note in firmware.notes())
    assert ("VTOR changed nothing" in notes, "no cycle counter" in notes) == (not vtor, not counts_cycles)
