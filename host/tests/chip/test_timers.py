import itertools

import pytest

from small_images import needs_gcc

pytestmark = needs_gcc

ON = "RCC(0x40) |= 1;"
TIMES = (
    "count_cycles(); TIM2(0x10) = 0; TIM2(0) |= 1; uint32_t t = CYCLES; for (int i = 0; i < 3;"
    "i++) { while (!(TIM2(0x10) & %d)) {} keep(CYCLES - t); TIM2(0x10) = 0; }"
)


def test_the_update_interrupt(case):
    assert case("timer-tim2").expect(b"\r\n", 0.02) == b"timer\r\n"


@pytest.mark.parametrize(
    ("set_up", "flag", "cycles"),
    [
        ("TIM2(0x28) = 3;", 1, [1000, 5000, 9000]),  # the prescaler waits for an update
        ("TIM2(0x28) = 3; TIM2(0x14) = 1;", 1, [4000, 8000, 12000]),
        ("TIM2(0) = 0x10; TIM2(0x14) = 1;", 1, [1000, 2000, 3000]),
        ("TIM2(0) = 0x20;", 1, [999, 1998, 2997]),
        ("TIM2(0) = 0x60; TIM2(0x34) = 300;", 2, [300, 1698, 2298]),
        ("TIM2(0) = 0x20; TIM2(0x34) = 300;", 2, [1698, 3696, 5694]),
        ("TIM2(0x38) = 250;", 4, [250, 1250, 2250]),
        ("TIM2(0) = 0x80; TIM2(0x2C) = 499;", 1, [1000, 1500, 2000]),
        ("TIM2(0) = 8;", 1, [1000]),
        ("RCC(8) = 0x1000;", 1, [1000, 2000, 3000]),  # twice APB1
        ("RCC(8) = 0x1400;", 1, [2000, 4000, 6000]),
    ],
)
def test_when_its_flags_rise(boot, set_up, flag, cycles):
    assert boot(f"{ON} TIM2(0x2C) = 999; {set_up} {TIMES % flag}").kept() == pytest.approx(cycles, abs=20)


def test_the_count_is_exact_after_many_periods_and_stops_with_its_clock(boot):
    first, second, third = boot(
        f"{ON} count_cycles(); TIM2(0x2C) = 996; TIM2(0) = 1; keep((CYCLES - TIM2(0x24)) % 997);"
        f"spin(1000000);"
        "keep((CYCLES - TIM2(0x24)) % 997); TIM2(0x24) = 0; RCC(0x40) &= ~1; spin(500);"
        "RCC(0x40) |= 1; keep(TIM2(0x24));"
    ).kept(0.07)
    assert abs(first - second) <= 2
    assert third < 40


def test_tim1_repeats_and_a_16_bit_timer_wraps(boot):
    assert boot(
        "RCC(0x44) = 1; RCC(0x40) |= 2; R(0x40000424) = 0x1FFF0; R(0x40000400) = 1; count_cycles();"
        "R(0x4001002C) = 99; R(0x40010030) = 4; R(0x40010014) = 1; R(0x40010010) = 0; R(0x40010000) = 1;"
        "uint32_t t = CYCLES; while (!(R(0x40010010) & 1)) {} keep((CYCLES - t + 20) / 100);"
        "keep(R(0x40000424) / 1000);"
    ).kept() == [5, 0]


def test_pwm_reaches_its_pin(boot):
    firmware = boot(
        f"{ON} PA(0x20) |= 1 << 20; PA(0) |= 2 << 10; TIM2(0x2C) = 1599; TIM2(0x34) = 400; TIM2(0x18) = 0x60;"
        "TIM2(0x20) = 1; TIM2(0) = 1;"
    )
    firmware.run_for(0.001)
    edges = firmware.pin_edges("PA5", since_s=0.0005)
    lengths = {(one.level, round(1e9 * (two.time_s - one.time_s))) for one, two in itertools.pairwise(edges)}
    assert lengths == {(True, 25_000), (False, 75_000)}


def test_an_edge_is_captured(boot):
    firmware = boot(
        f"{ON} PA(0x20) |= 1; PA(0) |= 2; TIM2(0x18) = 1; TIM2(0x20) = 0xB; TIM2(0) = 1;"
        "for (;;) { while (!(TIM2(0x10) & 2)) {} keep(TIM2(0x34)); }"
    )
    for level in (True, False):
        firmware.run_for(0.001)
        firmware.drive_pin("PA0", level)
    rise, fall = firmware.kept()
    assert fall - rise == pytest.approx(16_000, abs=4)


PINS = "PA(0x20) |= 0x11; PA(0) |= 0xA; TIM2(0x18) = 0x101;"


@pytest.mark.parametrize(("mode", "polarity", "count"), [(3, 0, 4), (1, 0, 2), (2, 0, 2), (3, 2, 96)])
def test_an_encoder_counts_both_ways(boot, mode, polarity, count):
    firmware = boot(f"{ON} {PINS} TIM2(0x2C) = 99; TIM2(0x20) = {polarity}; TIM2(8) = {mode}; TIM2(0) = 1;")
    firmware.run_for(0.001)
    forwards = [("PA0", True), ("PA1", True), ("PA0", False), ("PA1", False)]
    backwards = [("PA1", True), ("PA0", True), ("PA1", False), ("PA0", False)]
    for pin, level in backwards + 2 * forwards:
        firmware.drive_pin(pin, level)
        firmware.run_for(0.0001)
    assert firmware.read_bytes(0x4000_0024, 4)[0] == count and not firmware.notes()


def pulse_twice(firmware):
    """Each is high for 16,000 cycles of 48,000."""
    firmware.run_for(0.001)
    for level, duration_s in 2 * [(True, 0.001), (False, 0.002)]:
        firmware.drive_pin("PA0", level)
        firmware.run_for(duration_s)


def test_a_pwm_input_gives_its_period_and_width(boot):
    firmware = boot(
        f"{ON} {PINS} TIM2(0x18) = 0x201; TIM2(0x20) = 0x31; TIM2(8) = 0x54; TIM2(0) = 1;"
        "spin(120000); keep(TIM2(0x34)); keep(TIM2(0x38));"
    )
    pulse_twice(firmware)
    assert firmware.kept() == pytest.approx([48_000, 16_000], abs=20)


@pytest.mark.parametrize(("smcr", "count"), [(0x55, 32_000), (0x56, 104_000), (0x57, 2), (0x47, 4)])
def test_a_pin_gates_starts_or_clocks_the_count(boot, smcr, count):
    firmware = boot(
        f"{ON} {PINS} TIM2(8) = {smcr}; TIM2(0) = {int(smcr != 0x56)}; spin(120000); keep(TIM2(0x24));"
    )
    pulse_twice(firmware)
    assert firmware.kept() == [pytest.approx(count, rel=0.02)]


def test_one_timer_clocks_another(boot):
    firmware = boot(
        "RCC(0x40) |= 3; TIM2(0x2C) = 999; TIM2(4) = 0x20; R(0x40000408) = 0x17; R(0x40000400) = 1;"
        "TIM2(0) = 1; spin(10500); keep(R(0x40000424));"
    )
    assert firmware.kept() == [10]


def test_a_mode_with_no_model_is_named(boot):
    firmware = boot(f"{ON} TIM2(8) = 0x77;")
    firmware.run_for(0.001)
    assert "TIM2 was set up for this trigger" in firmware.diagnose()
