"""The application on the UART that a Zephyr build gets in QEMU, with the stand-in for its kernel."""

import shutil
from pathlib import Path

import pytest

from facehil.link import protocol
from facehil.link.messages import Frame, Variant
from facehil.recognisers.session import Session
from facehil.targets import open_target
from facehil.targets.base import Exchange
from own_images import needs_qemu
from toy_recogniser import Toy


@pytest.fixture
def on_mps2(edited_firmware):
    folder = edited_firmware(
        ("standin/link.ld", "ORIGIN = 0x08000000", "ORIGIN = 0"),
        ("standin/scheduler.h", "USART2_IRQ 38", "USART2_IRQ 0"),
    )
    shutil.copy(Path(__file__).with_name("cmsdk_uart.c"), folder / "standin" / "stm32_uart.c")
    return folder


@needs_qemu
def test_a_byte_that_came_while_the_interrupt_was_off_does_not_stop_the_link(on_mps2):
    """It is off at the start, and whenever the buffer has filled during a long decision."""
    with open_target("qemu") as qemu:
        device = Session(qemu, Toy(), Toy.GALLERY, firmware_dir=on_mps2).device
        frames = [Frame(1, 1, bytes([Toy.DAWDLE])), Toy.FRAMES[1]] * 2
        requests = [protocol.identify_request(frame, Variant.ONE_THREAD, False) for frame in frames]
        for _ in range(4):
            wire = b"".join(map(device.next_packet, requests))
            answers = qemu.exchange([Exchange(wire, b"\0"), *[Exchange(until=b"\0")] * 3])
            assert [answer.complete for answer in answers] == [True] * 4
