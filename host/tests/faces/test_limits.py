"""Each limit of docs/formats.md refuses a file from its size or header."""

import os
import tracemalloc

import cv2
import numpy as np
import pytest
from PIL import Image

from facehil.chip import load_chip
from facehil.elf import read_elf
from facehil.elf.image_file import read_content
from facehil.errors import FacehilError
from facehil.evaluation.split import listed_in
from facehil.frontends.inputs import videos
from facehil.frontends.inputs.meshes import read_triangles
from facehil.frontends.inputs.pictures import read_picture
from facehil.frontends.inputs.text_patterns import read_pattern
from facehil.frontends.range.reading import read_depths
from facehil.recognisers.gallery_file import load_gallery
from facehil.results.catalogue import read_catalogue
from facehil.results.record import read_record
from facehil.targets.renode.platforms import find_platform

MIB = 2**20


@pytest.mark.parametrize(
    ("name", "read", "limit_bytes"),
    [
        ("a.jpg", read_picture, 256 * MIB),
        ("a.png", read_depths, 64 * MIB),
        ("a.ply", read_triangles, 256 * MIB),
        ("a.txt", read_pattern, MIB),
        ("list.txt", lambda path: listed_in(path, path.parent, []), 16 * MIB),
        ("a.gallery", load_gallery, 512 * MIB),
        ("a.elf", read_elf, 512 * MIB),
        ("a.hex", read_content, 64 * MIB),
        ("a.repl", find_platform, 16 * MIB),
        ("summary.json", read_record, 256 * MIB),
        ("chip.toml", load_chip, MIB),
        ("figures.toml", lambda path: read_catalogue([path.parent]), 16 * MIB),
    ],
)
def test_a_file_past_its_limit_is_not_read(tmp_path, name, read, limit_bytes):
    path = tmp_path / name
    path.write_bytes(b"FHGALLRY\x01")
    os.truncate(path, limit_bytes + 1)
    with pytest.raises(FacehilError, match=f"limit is {limit_bytes:,}"):
        read(path)  # which also imports what it needs
    tracemalloc.start()
    try:
        with pytest.raises(FacehilError):
            read(path)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < MIB


def test_a_radiance_picture_is_refused_from_its_header(tmp_path):
    (tmp_path / "a.hdr").write_bytes(b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 11000 +X 11000\n")
    with pytest.raises(FacehilError, match="120 megapixels"):
        read_picture(tmp_path / "a.hdr")


def test_a_video_is_refused_by_the_size_of_its_frames(tmp_path, monkeypatch):
    writer = cv2.VideoWriter(str(tmp_path / "a.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, (64, 48))
    writer.write(np.zeros((48, 64, 3), np.uint8))
    writer.release()
    monkeypatch.setattr(videos, "MAX_FRAME_PIXELS", 64 * 48)
    assert len(list(videos.sample_frames(tmp_path / "a.avi", 1))) == 1
    monkeypatch.setattr(videos, "MAX_FRAME_PIXELS", 64 * 48 - 1)
    with pytest.raises(FacehilError, match="larger than the limit"):
        videos.Video(tmp_path / "a.avi")


def test_an_avif_of_a_48_megapixel_camera_is_read(tmp_path):
    Image.new("L", (8064, 6048), 90).save(tmp_path / "large.avif", speed=10)
    assert read_picture(tmp_path / "large.avif").shape == (6048, 8064)
