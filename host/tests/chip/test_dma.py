import pytest

from small_images import needs_gcc

pytestmark = needs_gcc

ON = "RCC(0x30) |= 3 << 21;"
BUFFERS = (
    "volatile uint8_t from[16] __attribute__((aligned(4))) = {1, 2, 3, 4, 5, 6, 7, 8};"
    "volatile uint32_t to[4];"
)


def start(dma, stream, peripheral, memory, items, control):
    values = {8: f"(uint32_t){peripheral}", 12: f"(uint32_t){memory}", 4: items, 0: f"{control} | 1"}
    return "".join(f"STREAM({dma}, {stream}, {offset}) = {value};" for offset, value in values.items())


def test_a_usart_sends(case):
    assert case("uart-dma").expect(b"\r\n", 0.02) == b"by dma\r\n"


def test_a_usart_receives_in_a_circle(boot):
    firmware = boot(
        ON + start(1, 5, "&DR", "to", 4, "4 << 25 | 0x500") + "CR3 = 0x40;"
        "for (;;) if (R(0x40026004)) { keep(R(0x40026004)); keep(STREAM(1, 5, 4)); R(0x4002600C) = ~0u; }",
        BUFFERS,
    )
    firmware.run_for(0.001)
    firmware.send(b"abcdef")
    assert firmware.kept() == [0x400, 2, 0x800, 4, 0x400, 2]
    assert firmware.read_bytes("to", 4) == b"efcd"


@pytest.mark.parametrize(("dma", "flags", "words"), [(2, 0x30, [0x04030201, 0x08070605]), (1, 8, [0, 0])])
def test_only_dma2_copies_memory(boot, dma, flags, words):
    assert boot(
        ON + start(dma, 0, "from", "to", 8, "0x4690") + f"while (STREAM({dma}, 0, 0) & 1) {{}}"
        f"keep(R({0x40025C00 + 0x400 * dma})); keep(to[0]); keep(to[1]); keep(R(0xE000E204) >> 24 & 1);",
        BUFFERS,
    ).kept() == [flags, *words, dma == 2]


def test_the_wrong_channel_moves_nothing_and_is_named(boot):
    firmware = boot(ON + start(1, 6, "&DR", "from", 4, "0x440") + "CR3 = 0x80;", BUFFERS)
    assert firmware.listen(0.002) == b""
    assert "DMA1 stream 6 has no request on channel 0" in firmware.diagnose()


def test_a_timer_paces_a_scan_of_the_adc(boot):
    firmware = boot(
        ON + "RCC(0x44) = 1 << 8; RCC(0x40) |= 1;" + start(2, 0, "0x4001204C", "to", 4, "0x5400")
        + "R(0x40012004) = 0x100; R(0x4001202C) = 1 << 20; R(0x40012034) = 1 << 5;"
        "R(0x40012008) = 0x16000101;"
        "TIM2(0x2C) = 15999; TIM2(4) = 0x20; TIM2(0) = 1;",
        BUFFERS,
    )  # fmt: skip
    firmware.set_voltage("PA0", 1.1)
    firmware.set_voltage("PA1", 3.3)
    firmware.run_for(0.0015)
    firmware.set_voltage("PA0", 2.2)
    firmware.run_for(0.003)
    assert list(memoryview(firmware.read_bytes("to")).cast("I")) == [1365, 4095, 2730, 4095]
