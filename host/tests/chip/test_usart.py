import pytest

from facehil.errors import FirmwareError
from small_images import needs_gcc

pytestmark = needs_gcc


def test_polled_bytes_take_their_wire_time(case):
    assert 52_800 <= case("uart-wait").measure_first_call("report").cycles <= 55_700


@pytest.mark.parametrize(
    ("name", "line"), [("uart-overrun", "overrun 00000001"), ("uart-idle-line", "frame 00000005")]
)
def test_the_receivers_flags(case, name, line):
    firmware = case(name)
    firmware.expect_line("ready")
    firmware.send(b"hello")
    assert firmware.expect(b"\r\n", 0.02).decode().strip() == line


def test_a_wrong_rate_is_not_understood(case):
    with pytest.raises(FirmwareError, match=r"got nothing.*9,598 baud.*115,200 baud"):
        case("wrong-baud").expect(b"\r\n", 0.02)


def test_at_a_wrong_rate_bytes_arrive_garbled(boot):
    firmware = boot("R(0x40004408) = 278; while (!(SR & 0x20)) {} keep(SR & 2); keep(DR == 'a');")
    firmware.run_for(0.001)
    firmware.send(b"a")
    assert firmware.kept() == [2, 0]


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ('PA(0) &= ~0xF0u; say("ok");', "USART2_TX reaches no pin"),
        ('CR1 = 0x2004; say("ok");', "transmitter was off"),
        ("DR = 'o'; DR = 'k';", "DR was written again before TXE was set"),
    ],
)
def test_bytes_that_would_not_leave_the_chip_do_not(boot, mistake, cause):
    with pytest.raises(FirmwareError, match=cause):
        boot(mistake).expect(b"ok", 0.002)


@pytest.mark.parametrize(
    ("form", "cycles"),
    [
        ("", 1390),
        ("CR1 |= 0x1400; R(0x40004410) = 0x2000;", 12 * 139),
        ("CR1 |= 0x8000; R(0x40004408) = 0x113;", 1390),
    ],
)
def test_tc_comes_when_the_frame_has_left(boot, form, cycles):
    main = "spin(2000); %s (void)SR; uint32_t t = CYCLES; DR = 'a'; while (!(SR & 0x40)) {} keep(CYCLES - t);"
    firmware = boot(main % form)
    assert firmware.kept() == [pytest.approx(cycles + 10, abs=10)]
    assert firmware.read(1) == b"a"


@pytest.mark.parametrize(
    ("uart", "origin", "bit", "pins"),
    [("usart1", 0x40011000, 4, "0x770"), ("usart6", 0x40011400, 5, "0x88000")],
)
def test_the_other_usarts_follow_apb2(boot, uart, origin, bit, pins):
    firmware = boot(
        f"use_pll(2, PLL(16, 336, 4), APB1_HALF); RCC(0x44) = 1 << {bit}; PA(0x24) = {pins};"
        f"PA(0) |= 0xAA << 18;"
        f"R({origin + 8}) = 729; R({origin + 12}) = 0x200C; while (!(R({origin}) & 0x20)) {{}}"
        f"R({origin + 4}) = R({origin + 4}) + 1;",
        uart=uart,
    )
    firmware.run_for(0.001)
    firmware.send(b"a")
    assert firmware.read(1, 0.002) == b"b"
