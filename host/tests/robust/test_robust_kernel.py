"""The C kernel equals its NumPy twin: tuned on the emulator, and plain on the host under sanitizers."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings, strategies

from facehil.build.c_table import make_c_table
from facehil.latency import measure_latency
from facehil.link.device import RefusedError
from facehil.link.messages import Frame, Variant
from facehil.paths import FIRMWARE_DIR
from facehil.recognisers.gallery import Gallery, even_group_sizes
from facehil.recognisers.robust import Robust
from facehil.recognisers.robust_encoding import COLUMNS, ENCODING, ROWS, pack_cells
from facehil.recognisers.robust_matching import FULL_SCORE, PLANS
from facehil.session import Session

CYCLE_BUDGET = 1_000_000


def cells_of(seed):
    """From no bit set to all, so that counts reach both ends and ties are common."""
    random = np.random.default_rng(seed)
    bits = random.random((ROWS, COLUMNS, 4)) < (0.5, 0, 0.5, 1, 0.5, 0.03, 0.97)[seed % 7]
    return np.packbits(bits, axis=-1, bitorder="little")[..., 0]


def frame_of(seed, down=0, across=0, mirrored=False):
    cells = np.roll(cells_of(seed), (down, across), axis=(0, 1))
    return Frame(ROWS, COLUMNS, pack_cells(cells[:, ::-1] if mirrored else cells))


def made_up_gallery(patterns, people):
    arrays = {
        "encoding": np.array([ENCODING]),
        "templates": np.array([list(frame_of(seed).data) for seed in range(patterns)], np.uint8),
        "handicaps": np.resize(np.array([0, 0, 0, 40, -40, 0, FULL_SCORE, 0], np.int16), patterns),
    }
    owners = (np.arange(patterns) % people).astype(np.uint16)
    return Gallery("robust", tuple(map(str, range(people))), owners, even_group_sizes(patterns), arrays, 300)


def check_against_the_twin(session, examples):
    shift = strategies.integers(-5, 5)
    seeds = strategies.integers(0, session.gallery.pattern_count + 7)

    @settings(max_examples=examples)
    @given(
        strategies.builds(frame_of, seeds, shift, shift, strategies.booleans()),
        strategies.sampled_from([Variant.THREE_THREADS, Variant.ONE_THREAD]),
    )
    def check(frame, variant):
        assert not session.identify([frame], variant, all_scores=True, paced=False).mismatches

    check()
    assert all(stack.used_bytes < stack.size_bytes for stack in session.device.status().stacks.values())


@pytest.mark.parametrize(("patterns", "people"), [(1, 1), (1000, 300)])
def test_the_device_equals_the_twin_on_the_least_and_a_vast_gallery(renode, patterns, people):
    session = Session(renode, Robust(), made_up_gallery(patterns, people))
    check_against_the_twin(session, 12)
    with pytest.raises(RefusedError):
        session.device.identify([Frame(COLUMNS, ROWS, frame_of(0).data)])


@pytest.mark.parametrize("plan", PLANS[:-1], ids=lambda plan: str(plan.most_patterns))
def test_each_plan_equals_the_twin_and_keeps_to_the_budget(renode, plan):
    """With these few people the shortlist fills last, or just fails to, which costs most."""
    session = Session(renode, Robust(), made_up_gallery(plan.most_patterns, -(-plan.shortlist // 4)))
    check_against_the_twin(session, 12)
    assert measure_latency(session, session.identify([frame_of(1)])).cycles_worst <= CYCLE_BUDGET


@pytest.mark.skipif(not shutil.which("arm-none-eabi-gcc"), reason="needs arm-none-eabi-gcc")
def test_gcc_builds_the_same_kernel(renode, monkeypatch):
    monkeypatch.setenv("FACEHIL_CC", "arm-none-eabi-gcc")
    check_against_the_twin(Session(renode, Robust(), made_up_gallery(50, 20)), 12)


@pytest.mark.skipif(not shutil.which("gcc"), reason="needs the host's gcc")
def test_the_plain_loops_equal_the_twin_under_sanitizers(tmp_path):
    recogniser, gallery = Robust(), made_up_gallery(61, 9)
    table = make_c_table(gallery, recogniser.tables(gallery))
    (tmp_path / "gallery.h").write_text(table.header())
    (tmp_path / "gallery.c").write_text(table.source())
    core, kernels = FIRMWARE_DIR / "core", FIRMWARE_DIR / "recognisers"
    sources = [kernels / "robust" / name for name in ("robust.c", "blocks.c", "shortlist.c")]
    sources += [core / "decision.c", tmp_path / "gallery.c", Path(__file__).with_name("run_decisions.c")]
    flags = ["-Wall", "-Wextra", "-Werror", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    includes = [f"-I{folder}" for folder in (tmp_path, core, kernels)]
    subprocess.run(["gcc", *flags, *includes, *sources, "-o", tmp_path / "kernel"], check=True)

    frames = [frame_of(seed, seed % 5 - 2, seed % 9 - 4, seed % 2) for seed in range(70)]
    output = subprocess.check_output([tmp_path / "kernel"], input=b"".join(frame.data for frame in frames))
    twin = recogniser.scorer(gallery)(frames)
    expected = np.column_stack([twin.by_pattern, twin.confidence, twin.detail])
    assert np.array_equal(np.frombuffer(output, np.int32), expected.ravel())
