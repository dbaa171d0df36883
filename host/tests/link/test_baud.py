"""The link at other rates than 115,200."""

import os

import numpy as np
import pytest

from bit_faces import paper_groups, random_frames, random_gallery
from facehil.errors import FacehilError, FirmwareError, NotMeasurableError
from facehil.recognisers import load_recogniser
from facehil.recognisers.latency import compare_counter
from facehil.recognisers.session import Session
from facehil.targets import open_target
from facehil.targets.base import wire_time_s

FRAMES = random_frames(np.random.default_rng(2), [(60, 60)] * 3)


def start(target, **options):
    recogniser = load_recogniser("paper")
    return Session(
        target, recogniser, random_gallery(recogniser, np.random.default_rng(1), paper_groups()), **options
    )


@pytest.mark.parametrize("baud", [9600, 2_000_000, 3_000_000])
def test_a_frame_takes_its_wire_time_and_its_decision(renode, baud):
    session = start(renode, baud=baud)
    run = session.identify(FRAMES)
    assert not run.mismatches and not renode.findings()
    for response, time_s in zip(run.responses, run.end_to_end_s, strict=True):
        wire_s = wire_time_s(response.request_bytes + len(response.answer.received), baud)
        assert time_s == pytest.approx(wire_s + response.cycles / 84e6, rel=0.01)
    counted, modelled = compare_counter(session, FRAMES[0], run.variant)
    assert counted == pytest.approx(modelled, rel=0.002)


def test_the_largest_frames_keep_up_with_2_mbaud(renode):
    frames = random_frames(np.random.default_rng(2), [(128, 128), (128, 60), (60, 128)])
    assert not start(renode, baud=2_000_000).identify(frames).mismatches


def test_a_rate_too_high_for_the_interrupt_is_named_as_an_overrun(renode, edited_firmware):
    assert not start(renode, baud=5_250_000).identify(FRAMES).mismatches
    slower = edited_firmware(
        ("src/uart_link.c", "uart_irq_update(device);", '__asm__(".rept 90; nop; .endr");')
    )
    with pytest.raises(FirmwareError, match="overrun"):
        start(renode, baud=5_250_000, firmware_dir=slower).identify(FRAMES)


@pytest.mark.parametrize(
    ("baud", "nearest"), [(0, "641"), (300, "641"), (4_000_000, "3,818,182"), (10**7, "5,250,000")]
)
def test_a_rate_that_the_uart_cannot_make_is_refused(renode, baud, nearest):
    with pytest.raises(FacehilError, match=f"cannot make {baud:,} baud. The nearest is {nearest}"):
        start(renode, baud=baud)


def test_firmware_that_ignores_the_setting_is_told_both_rates(renode, edited_firmware):
    firmware_dir = edited_firmware(("src/uart_link.c", "= FACEHIL_BAUD", "= 115200"))
    with pytest.raises(FirmwareError, match=r"115,068 baud, and the host to 2,000,000"):
        start(renode, baud=2_000_000, firmware_dir=firmware_dir)


def test_a_serial_port_has_one_rate():
    master, slave = os.openpty()
    name = f"serial:{os.ttyname(slave)}"
    with pytest.raises(FacehilError, match="Give one"):
        open_target(f"{name}@9600", 19200)
    with open_target(name, 19200) as target, pytest.raises(NotMeasurableError, match="open at 19,200"):
        start(target, baud=9600)
    os.close(master)
    os.close(slave)
