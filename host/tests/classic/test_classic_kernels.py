"""Each C kernel equals its NumPy twin: tuned on the emulator, and plain on the host under sanitizers."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings, strategies

from facehil.build import build_image
from facehil.build.c_table import make_c_table
from facehil.build.image import DoesNotFitError
from facehil.link.device import Device, RefusedError
from facehil.link.messages import Frame, Variant
from facehil.paths import FIRMWARE_DIR
from facehil.recognisers import load_recogniser
from facehil.recognisers.reference import Reference
from grey_pictures import any_face, assorted_faces


def enrolled(name, count):
    recogniser = load_recogniser(name)
    faces = assorted_faces(count, recogniser.side)
    return recogniser, recogniser.enrol(faces, [f"p{i % 40}" for i in range(count)]), faces


def frames_of(faces):
    """The pixels as they are: `encode` would soften the extremes."""
    return [Frame(*face.grey.shape, face.grey.tobytes()) for face in faces]


# The sizes leave every remainder of the kernels' blocks of three and four rows, and empty groups.
@pytest.mark.parametrize(
    ("name", "count"),
    [("lbph", 1), ("lbph", 200), ("lbp", 14), ("cbir", 1), ("cbir", 61)]
    + [("eigen", count) for count in (1, 200)]
    + [("fisher", count) for count in (10, 200)],
)
def test_the_device_equals_the_twin(renode, name, count):
    recogniser, gallery, faces = enrolled(name, count)
    device = Device(renode, build_image(recogniser, gallery).elf)
    reference = Reference(recogniser, gallery)

    def check(probes, variant):
        frames = frames_of(probes)
        assert device.identify(frames, variant, True, paced=False) == reference.identify(
            frames, variant, True
        )

    check(faces[:7], Variant.THREE_THREADS)
    variants = strategies.sampled_from([Variant.THREE_THREADS, Variant.ONE_THREAD])
    settings(max_examples=8)(given(strategies.tuples(any_face(recogniser.side)), variants)(check))()
    assert all(stack.used_bytes < stack.size_bytes for stack in device.status().stacks.values())
    with pytest.raises(RefusedError):
        device.identify([Frame(8, 8, bytes(64))])


@pytest.mark.skipif(not shutil.which("gcc"), reason="needs the host's gcc")
@pytest.mark.parametrize("name", ["lbph", "lbp", "cbir", "fisher"])
def test_the_plain_loops_equal_the_twin_under_sanitizers(tmp_path, name):
    recogniser, gallery, faces = enrolled(name, 23)
    table = make_c_table(gallery, recogniser.tables(gallery))
    (tmp_path / "gallery.h").write_text(table.header())
    (tmp_path / "gallery.c").write_text(table.source())
    sources = [FIRMWARE_DIR / "recognisers" / file for file in recogniser.sources if file.endswith(".c")]
    sources += [tmp_path / "gallery.c", Path(__file__).with_name("run_kernel.c")]
    flags = ["-Wall", "-Wextra", "-Werror", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    includes = [f"-I{tmp_path}", f"-I{FIRMWARE_DIR / 'core'}"]
    subprocess.run(["gcc", *flags, *includes, *sources, "-o", tmp_path / "kernel"], check=True)

    frames = frames_of(faces + assorted_faces(70, recogniser.side, 100))
    output = subprocess.check_output([tmp_path / "kernel"], input=b"".join(frame.data for frame in frames))
    expected = recogniser.scorer(gallery)(frames).by_pattern
    assert np.array_equal(np.frombuffer(output, np.int32), expected.ravel())


def test_a_gallery_past_the_flash_is_refused():
    recogniser, gallery, _ = enrolled("lbph", 345)
    with pytest.raises(DoesNotFitError, match="bytes of flash"):
        build_image(recogniser, gallery)
