"""`infer` against stock Renode running the same function in a loop, and the memory that many samples take."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import numpy as np
import psutil
import pytest

from facehil import Firmware
from facehil.inference import infer
from small_images import link

# A layer of a million multiply-accumulates. Its weights and its input share slots of Renode's TLB, which is
# the hardest case for us.
PROGRAM = """
#include <stdint.h>
extern char stack_top[];
int8_t features[4096];
int32_t scores[8];
volatile uint32_t mode;
static const int8_t weights[4096] = {3, 1, 4, 1, 5, 9, 2, 6};
__attribute__((noinline)) void classify(void) {
    for (int row = 0; row < ROWS; row++) {
        int32_t sum = 0;
        for (int i = 0; i < 512; i++) sum += weights[i + row % 3000] * features[i + row % 8];
        ((volatile int32_t *)scores)[row % 8] = sum;
    }
}
void reset(void) { for (;;) classify(); }
__attribute__((used, section(".vectors"))) void *const vectors[] = {stack_top, reset};
"""
CALL = {"function": "classify", "input": "features", "output": "scores"}
SAMPLES = 800
ALL_CORES = sorted(os.sched_getaffinity(0))


def image(folder, rows):
    return link(folder, {"main.c": PROGRAM}, flags=("-g", f"-DROWS={rows}"))


def samples(count):
    return np.random.default_rng(0).integers(-128, 128, (count, 4096), np.int8), np.zeros(count, int)


@contextmanager
def on_cores(count):
    """This process and its children."""

    def pin(cores):
        for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
            with suppress(psutil.Error, ProcessLookupError):
                for thread in process.threads():
                    os.sched_setaffinity(thread.id, cores)

    pin(ALL_CORES[:count])
    try:
        yield
    finally:
        pin(ALL_CORES)


def cpu_s():
    """Of this process and its emulators. On one core it is the wall time, less what other programs take."""
    return sum(
        sum(each.cpu_times()[:2]) for each in (psutil.Process(), *psutil.Process().children(recursive=True))
    )


def instructions_per_s(firmware, count, jobs, clock):
    """All of the run counts: starting the firmware and any second emulator, and scoring."""
    data, started_s = samples(count), clock()
    result = infer(firmware, data, **CALL, timed=0, jobs=jobs)
    return result.outcomes["instructions"].sum() / (clock() - started_s)


def test_untimed_samples_against_the_bare_rate(renode, stock, ratios, tmp_path):
    firmware = Firmware(image(tmp_path, 2048), target=renode)
    stock.boot(firmware.image)
    stock.run_for(1)
    with on_cores(1):
        before, started_s = stock.instructions(), cpu_s()
        stock.run_for(20)
        bare = (stock.instructions() - before) / (cpu_s() - started_s)
        ratios["infer_instructions_per_s"] = instructions_per_s(firmware, SAMPLES, 1, cpu_s)
    ratios["infer_ratio"] = ratios["infer_instructions_per_s"] / bare
    assert ratios["infer_ratio"] >= 0.7


@pytest.mark.skipif(len(ALL_CORES) < 2, reason="There is only one core.")
def test_two_cores_against_one(renode, ratios, tmp_path):
    firmware, rates = Firmware(image(tmp_path, 2048), target=renode), []
    for cores, count in ((1, SAMPLES), (2, 6 * SAMPLES)):
        with on_cores(cores):
            rates.append(instructions_per_s(firmware, count, cores, time.perf_counter))
    ratios["infer_two_cores_ratio"] = rates[1] / rates[0]
    assert ratios["infer_two_cores_ratio"] >= 1.7


def peak_bytes(*arguments):
    """Of the command and of its emulator."""
    process = psutil.Popen(
        [sys.executable, "-c", "from facehil.cli import main; main()", *map(str, arguments)],
        stdout=subprocess.DEVNULL,
    )
    peak = 0
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(
                peak, sum(each.memory_info().rss for each in (process, *process.children(recursive=True)))
            )
        time.sleep(0.02)
    assert process.returncode == 0
    return peak


def test_memory_does_not_grow_with_the_samples(ratios, tmp_path):
    elf, peaks = image(tmp_path, 8), []
    for count in (1000, 10_000):
        x, y = samples(count)
        np.savez(tmp_path / "data.npz", x=x, y=y)
        peaks.append(
            peak_bytes(
                "infer", elf, tmp_path / "data.npz", "--jobs=1", *(f"--{k}={v}" for k, v in CALL.items())
            )
        )
    ratios["infer_memory_growth"] = peaks[1] / peaks[0]
    assert ratios["infer_memory_growth"] < 1.03  # the 9,000 samples themselves would add 10%
