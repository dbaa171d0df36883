"""The readers of FreeRTOS and Zephyr, on a scheduler of ours that uses their names."""

from pathlib import Path

import pytest

from facehil import Firmware
from facehil.errors import NotMeasurableError
from small_images import link, needs_gcc

pytestmark = needs_gcc  # without -g, zig strips the symbols too
SOURCE = Path(__file__).with_name("lookalike.c").read_text()
TICK_CYCLES = 16_000
FREERTOS = {"fast": 2, "slow": 1, "IDLE": 0}


def started(renode, folder, *flags):
    firmware = Firmware(link(folder, {"main.c": SOURCE}, "gcc", flags), target=renode)
    firmware.run_for(0.0045)
    return firmware


def measured(firmware, duration_s=0.05):
    with firmware.measure() as lap:
        firmware.run_for(duration_s)
    return lap


@pytest.mark.parametrize(
    ("flags", "priorities"),
    [
        (["-g"], FREERTOS),
        ([], FREERTOS),
        (["-g", "-DUNUSUAL"], FREERTOS),
        (["-g", "-DUNUSUAL", "-DxStateListItem=xGenericListItem"], FREERTOS),  # before version 9
        (["-g", "-DZEPHYR"], {"fast": -1, "slow": 0, "idle": 1}),
    ],
)
def test_threads_stacks_jobs_and_a_polling_idle_thread(renode, tmp_path, flags, priorities):
    firmware = started(renode, tmp_path, *flags)
    lap, threads = measured(firmware), firmware.threads()
    assert {thread.name: thread.priority for thread in threads} == priorities
    assert {thread.stack.size_bytes for thread in threads} == {400}
    assert firmware.stack(thread="slow").value == pytest.approx(
        len(firmware.read_bytes("slow_stack").lstrip(b"\xa5\xaa")), abs=3
    )
    assert lap.period("fast").value == pytest.approx(TICK_CYCLES, abs=40)
    assert lap.period("slow").value == pytest.approx(5 * TICK_CYCLES, abs=40)
    assert lap.response_time("slow").parts.keys() >= {"slow", "fast", "SysTick"}
    by_trace = lap.cost.profile.thread_cycles
    busy = sum(cycles for name, cycles in by_trace.items() if name.lower() != "idle")
    assert lap.cpu_load == pytest.approx(busy / lap.cost.cycles, abs=0.001)
    assert 0.2 < lap.cpu_load < 0.5


def test_an_unusual_layout_without_dwarf_is_refused(renode, tmp_path):
    firmware = started(renode, tmp_path, "-DUNUSUAL")
    lap = measured(firmware)
    for ask in (firmware.threads, lap.load):
        with pytest.raises(NotMeasurableError, match="not laid out as expected"):
            ask()
    assert lap.latency("SysTick").value >= 12


def test_every_late_job_of_a_task_that_never_catches_up_counts(renode, tmp_path):
    firmware = started(renode, tmp_path, "-g")
    firmware.write_symbol("fast_steps", 3_000)
    lap = measured(firmware)
    jobs = 50 * TICK_CYCLES / lap.period("fast").value
    assert 20 < jobs < 50
    assert lap.deadlines_missed("fast", TICK_CYCLES).value >= jobs - 1
    assert lap.deadlines_missed("slow", 5 * TICK_CYCLES).value >= 8


def test_the_heap_is_the_rtoss_own_count(renode, tmp_path):
    firmware = started(renode, tmp_path, "-g")
    assert firmware.heap().value == len(firmware.read_bytes("ucHeap")) - 16
