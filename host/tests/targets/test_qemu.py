import os
import signal
import time

import pytest

from facehil import Firmware
from facehil.elf.image_file import read_content
from facehil.errors import FacehilError, NotMeasurableError
from facehil.link import protocol
from facehil.link.messages import Frame, Variant
from facehil.recognisers.latency import measure_latency
from facehil.recognisers.session import Session
from facehil.targets import open_target
from facehil.targets.base import Exchange
from facehil.timing import capture, capture_call
from own_images import checksum_elf, needs_qemu
from small_images import link
from toy_recogniser import Toy


@pytest.fixture
def qemu():
    with open_target("qemu") as target:
        yield target


@needs_qemu
def test_replies_equal_the_reference_before_and_after_a_reset(qemu):
    session = Session(qemu, Toy(), Toy.GALLERY)
    run = session.identify(Toy.FRAMES, all_scores=True)
    session.reset()
    assert session.identify(Toy.FRAMES, all_scores=True).verdicts == run.verdicts
    assert (session.mismatch_count, run.verdicts[-1].scores) == (0, (200, 400, 600))
    assert run.instructions is None
    with pytest.raises(NotMeasurableError, match="qemu target cannot count cycles"):
        measure_latency(session, run)


@needs_qemu
def test_a_trace_is_refused_by_name(qemu, tmp_path):
    with pytest.raises(NotMeasurableError, match="qemu target cannot record a trace"):
        capture(qemu, tmp_path / "trace").__enter__()
    with pytest.raises(NotMeasurableError, match="qemu target cannot record a trace"):
        capture_call(qemu, tmp_path / "image.elf", 0x0800_0000, tmp_path / "trace")


@needs_qemu
def test_bytes_that_come_while_the_firmware_is_busy_wait_for_it(qemu):
    device = Session(qemu, Toy(), Toy.GALLERY).device
    frames = [Frame(1, 1, bytes([Toy.DAWDLE])), Toy.FRAMES[1]] * 2
    packets = [device.next_packet(protocol.identify_request(f, Variant.ONE_THREAD, False)) for f in frames]
    for _ in range(8):  # whether the firmware's buffer fills depends on the host's scheduler
        answers = qemu.exchange([Exchange(b"".join(packets), b"\0"), *[Exchange(until=b"\0")] * 3])
        assert [answer.complete for answer in answers] == [True] * 4


@needs_qemu
def test_a_hex_file_in_a_folder_with_a_comma(qemu, tmp_path):
    (folder := tmp_path / "a, b").mkdir()
    read_content(checksum_elf()).write_hex_file(str(folder / "image.hex"))
    firmware = Firmware(folder / "image.hex", target=qemu)
    firmware.expect_line("ready")
    firmware.send_line("123456789")
    firmware.expect_line("cbf43926")


@needs_qemu
def test_an_image_linked_at_zero_runs_on_mps2(qemu, tmp_path):
    source = """
        extern char stack_top[];
        void reset(void) {
            volatile unsigned *uart = (void *)0x40004000;
            uart[4] = 16; uart[2] = 1; uart[0] = 'k';
            for (;;) __asm__ volatile("wfi");
        }
        __attribute__((used, section(".vectors"))) const void *const vectors[] = {stack_top, reset};
    """
    assert Firmware(link(tmp_path, {"main.c": source}, flash=0), target=qemu).read(1) == b"k"


@needs_qemu
def test_a_dead_emulator_is_named_at_once_and_the_next_boot_works(qemu):
    firmware = Firmware(checksum_elf(), target=qemu)
    os.kill(qemu.process.pid, signal.SIGKILL)
    started = time.monotonic()
    with pytest.raises(FacehilError, match="QEMU was ended by SIGKILL"):
        firmware.expect_line("never", timeout_s=60)
    assert time.monotonic() - started < 30
    firmware.power_cycle()
    firmware.expect_line("ready")


def test_without_qemu_the_error_says_how_to_get_it(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(FacehilError, match="apt install qemu-system-arm"):
        open_target("qemu")


@pytest.mark.parametrize("name", ["", "Renode", "serial:", "serial"])
def test_an_unknown_target(name):
    with pytest.raises(FacehilError, match="Use renode, pyrenode, qemu or serial:PORT"):
        open_target(name)
