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

# A layer of a million multiply-accumulates or more, as small convolutional networks have.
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
SAMPLES = 1500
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


def instructions_per_s(firmware, count, jobs):
    """All of the run counts: starting the firmware, the second emulator, and scoring."""
    data = samples(count)
    started_s = time.perf_counter()
    result = infer(firmware, data, **CALL, timed=0, jobs=jobs)
    return result.outcomes["instructions"].sum() / (time.perf_counter() - started_s)


def test_untimed_samples_against_the_bare_rate(renode, stock, ratios, tmp_path):
    elf, bare = image(tmp_path, 2048), []
    firmware = Firmware(elf, target=renode)
    stock.boot(elf)
    with on_cores(1):
        for _ in range(3):
            before, started_s = stock.instructions(), time.perf_counter()
            stock.run_for(10)
            bare.append((stock.instructions() - before) / (time.perf_counter() - started_s))
        one = instructions_per_s(firmware, SAMPLES, 1)
    ratios["infer_instructions_per_s"], ratios["infer_ratio"] = one, one / max(bare)
    assert ratios["infer_ratio"] >= 0.7
    if len(ALL_CORES) < 2:
        pytest.skip("There is only one core.")
    with on_cores(2):
        ratios["infer_two_cores_ratio"] = instructions_per_s(firmware, 6 * SAMPLES, 2) / one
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
