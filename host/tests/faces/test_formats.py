import hashlib
import json
import struct
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from facehil.errors import FacehilError
from facehil.frontends.inputs.text_patterns import read_pattern, write_pattern
from facehil.recognisers import gallery_file
from facehil.recognisers.gallery import Gallery
from facehil.recognisers.gallery_file import Enrolled, load_gallery, save_gallery
from facehil.util.files import UnreadableError

GALLERY = Gallery(
    "paper",
    ("李明", '"; <b>'),
    np.array([0, 1, 1], np.uint16),
    (1, 2, 0),
    {"a": np.arange(6, dtype=">i2").reshape(2, 3).T, "b": np.array(0.5), "c": np.zeros((0, 4), bool)},
    -7,
)
JSON_VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.sampled_from(["", "uint8", "object", "\ud800"]),
    lambda inner: st.lists(inner, max_size=3),
    max_leaves=6,
)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("formats") / "file"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("formats") / "gallery"
    save_gallery(path, Enrolled(GALLERY, "haar"))
    return path


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=128)))
def test_a_pattern_survives_writing(scratch, bits):
    write_pattern(scratch, bits)
    assert np.array_equal(read_pattern(scratch), bits)


@pytest.mark.parametrize(
    "text",
    [
        "101\n001",
        "\ufeff1,0,1,\r\n\r\n0,0,1,\r\n,,,\r\n",
        "Ada, front 01\n1;0;1\n0;0;1",
        "1,0;0,0;1,0\n0,0;0,0;1,0",
        "[[1. 0. 1.]\n [0. 0. 1.]]",
        "# 2 x 3\n1.000e+00 0.000e+00 1E+00\n0 0 1",
        '"1"\t"0"\t"1"\r"0"\t"0"\t"1"',
        "{1, 0, 1},\n{0, 0, 1},\n",
    ],
)
def test_a_pattern_is_read_as_people_save_it(scratch, text):
    scratch.write_bytes(text.encode())
    assert read_pattern(scratch).tolist() == [[1, 0, 1], [0, 0, 1]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"1 O 1\n0 0 1", "line 1 holds 'O'"),
        (b"255 255 0\n0 0 0", "line 1 holds '255'"),
        (b"#N/A,1,0,1,1\n0,0,1,1,1", "line 1 holds '#N/A'"),
        (b"1 0 1\n0 1", "line 2 has 2 bits"),
        (b"1 0 1\nsecond\n0 1 1", "line 2 holds 'second'"),
        (b"1" * 129, "limit of 128"),
        (b"1\n" * 129, "limit of 128"),
        (b"1" * (2**20 + 1), "limit is 1,048,576"),
        ("1 0".encode("utf-16"), "UTF-8"),
        (b"", "no rows"),
    ],
    ids=range(10),
)
def test_a_bad_pattern_names_the_cause(scratch, content, cause):
    scratch.write_bytes(content)
    with pytest.raises(UnreadableError, match=cause):
        read_pattern(scratch)


@settings(max_examples=200)
@given(st.text('01 ,;\t\n\r.e+"[#x٣', max_size=30))
def test_any_text_gives_a_matrix_or_a_message(scratch, text):
    scratch.write_bytes(text.encode())
    try:
        assert read_pattern(scratch).size > 0
    except UnreadableError as error:
        assert error.reason


def test_a_gallery_survives_saving_and_is_private(saved):
    gallery, detector = load_gallery(saved)
    assert (detector, gallery.people, gallery.group_sizes, gallery.threshold) == (
        "haar",
        GALLERY.people,
        (1, 2, 0),
        -7,
    )
    assert gallery.person_of_pattern.tolist() == [0, 1, 1]
    for name, array in GALLERY.arrays.items():
        assert np.array_equal(gallery.arrays[name], array)
        assert gallery.arrays[name].dtype.name == array.dtype.name
    assert saved.stat().st_mode & 0o077 == 0


def test_every_changed_or_missing_byte_is_noticed(saved, scratch):
    content = saved.read_bytes()
    for place in range(len(content)):
        for damaged in (
            content[:place],
            content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :],
        ):
            scratch.write_bytes(damaged)
            with pytest.raises(FacehilError):
                load_gallery(scratch)


@settings(max_examples=300)
@given(st.data(), JSON_VALUES)
def test_a_false_header_with_a_true_checksum_is_refused_or_sound(saved, scratch, data, value):
    content = saved.read_bytes()[:-32]
    end = 16 + struct.unpack_from("<I", content, 12)[0]
    holder = fields = json.loads(content[16:end])
    key = data.draw(st.sampled_from(sorted(fields)))
    while isinstance(holder[key], list) and holder[key] and data.draw(st.booleans()):
        holder, key = holder[key], data.draw(st.integers(0, len(holder[key]) - 1))
    holder[key] = value
    header = json.dumps(fields).encode()
    body = content[:12] + struct.pack("<I", len(header)) + header + content[end:]
    scratch.write_bytes(body + hashlib.sha256(body).digest())
    try:
        gallery, _ = load_gallery(scratch)
    except FacehilError as error:
        assert "damaged" in str(error)
    else:
        assert sum(gallery.group_sizes) == gallery.pattern_count
        assert all(isinstance(gallery.person(pattern), str) for pattern in range(gallery.pattern_count))


def test_another_version_is_named(saved, scratch):
    scratch.write_bytes(b"FHGALLRY\x09" + saved.read_bytes()[9:])
    with pytest.raises(FacehilError, match="version 9"):
        load_gallery(scratch)


def test_the_size_limit_holds_both_ways(saved, tmp_path, monkeypatch):
    monkeypatch.setattr(gallery_file, "MAX_FILE_BYTES", 100)
    with pytest.raises(FacehilError, match="limit is 100"):
        load_gallery(saved)
    with pytest.raises(FacehilError, match="limit is 100"):
        save_gallery(tmp_path / "new", Enrolled(GALLERY, "haar"))
    assert not list(tmp_path.iterdir())


def test_saving_replaces_only_a_gallery_and_holds_only_numbers(tmp_path):
    (tmp_path / "photo.jpg").write_bytes(b"precious")
    with pytest.raises(FacehilError, match="not a gallery"):
        save_gallery(tmp_path / "photo.jpg", Enrolled(GALLERY, "haar"))
    assert (tmp_path / "photo.jpg").read_bytes() == b"precious"
    with pytest.raises(FacehilError, match="plain numbers"):
        save_gallery(tmp_path / "new", Enrolled(replace(GALLERY, arrays={"a": np.array([{}])}), "haar"))
