import os
import struct
import unicodedata
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from facehil.errors import FacehilError
from facehil.evaluation.split import first_of_each, listed_in
from facehil.frontends.inputs.folders import list_folder
from facehil.frontends.inputs.pictures import read_picture
from facehil.util.files import UnreadableError


def differs_by(one, other):
    assert one.shape == other.shape
    return np.abs(one.astype(int) - other).mean()


@pytest.mark.parametrize(
    "ending", ["jpg", "png", "webp", "bmp", "tiff", "ppm", "pam", "jp2", "avif", "hdr", "pfm"]
)
def test_every_format_gives_the_same_picture(tmp_path, portrait, ending):
    grey = portrait(1, 1)
    colour = cv2.merge([grey] * 3)
    pixels = colour.astype(np.float32) / 255 if ending in ("hdr", "pfm") else colour
    path = tmp_path / f"李明.{ending.upper()}"
    path.write_bytes(cv2.imencode(f".{ending}", pixels)[1].tobytes())
    assert differs_by(read_picture(path), grey) < 4
    assert differs_by(read_picture(path, colour=True), colour) < 4


@pytest.mark.parametrize("ending", ["jpg", "png", "webp", "tiff", "avif", "heic"])
@pytest.mark.parametrize(("orientation", "quarter_turns"), [(6, 1), (3, 2), (8, 3)])
def test_exif_rotation_is_undone(tmp_path, portrait, save, ending, orientation, quarter_turns):
    exif = Image.Exif()
    exif[0x0112] = orientation
    path = save(tmp_path / f"a.{ending}", np.rot90(portrait(1, 1), quarter_turns), exif=exif.tobytes())
    assert differs_by(read_picture(path), portrait(1, 1)) < 4


@pytest.mark.parametrize("white", [65535, 4095, 1023])
def test_deep_samples_fill_the_8_bits(tmp_path, portrait, save, white):
    path = save(tmp_path / "a.png", (portrait(1, 1) / 255 * white).round().astype(np.uint16))
    assert differs_by(read_picture(path), portrait(1, 1)) == 0


def test_what_is_transparent_stays_unseen(tmp_path, portrait, save):
    grey = portrait(1, 1)
    opacity = np.full_like(grey, 255)
    opacity[:, :30] = 0
    picture = read_picture(save(tmp_path / "a.png", np.dstack([grey, grey, grey, opacity])))
    assert (picture[:, :30] == 255).all()
    assert differs_by(picture[:, 30:], grey[:, 30:]) == 0


@pytest.mark.parametrize("ending", ["jpg", "png", "pgm", "webp", "avif", "heic"])
@pytest.mark.parametrize("kept", [0, 0.7])
def test_a_file_cut_short_is_unreadable(tmp_path, portrait, save, ending, kept):
    path = save(tmp_path / f"a.{ending}", portrait(1, 1))
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    with pytest.raises(UnreadableError, match="damaged"):
        read_picture(path)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [11_000, 30_000])
def test_a_huge_picture_is_refused_from_its_header(tmp_path, save, side):
    content = bytearray(save(tmp_path / "a.png", np.zeros((8, 8), np.uint8)).read_bytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(UnreadableError, match="120 megapixels"):
        read_picture(tmp_path / "a.png")


@given(
    st.sampled_from(["jpg", "png", "tiff", "gif", "bmp"]),
    st.dictionaries(st.integers(0, 120), st.integers(0, 255), max_size=4),
)
def test_a_damaged_header_never_crashes(tmp_path_factory, portrait, save, ending, changes):
    path = save(tmp_path_factory.getbasetemp() / f"fuzzed.{ending}", portrait(1, 1))
    content = bytearray(path.read_bytes())
    for place, value in changes.items():
        content[place] = value
    path.write_bytes(content)
    try:
        assert read_picture(path).dtype == np.uint8
    except UnreadableError as error:
        assert str(path) in str(error)


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("some words")
    return folder


def relative(folder, entries):
    return [entry.path.relative_to(folder).as_posix() for entry in entries]


def test_folders_are_listed_in_natural_order_without_litter(tmp_path):
    wanted = ["p2/2.JPG", "p2/10.jpg", "p2/a.png", "p2/A (1).png", "p2/trip/1.jpg", "p10/1.heic"]
    litter = [".DS_Store", "p2/Thumbs.db", "p2/._2.JPG", "__MACOSX/p2/2.JPG", "p2/2.AAE", "p2/desktop.ini"]
    make(tmp_path, *wanted, *litter, "p2/10.MOV", "p2/notes.txt", "loose.jpg")
    (tmp_path / "p2" / "up").symlink_to(tmp_path)
    listing = list_folder(tmp_path)
    assert relative(tmp_path, listing.entries) == wanted
    assert [entry.person for entry in listing.entries] == ["p2"] * 5 + ["p10"]
    assert [path.name for path in listing.ignored] == ["10.MOV", "notes.txt", "loose.jpg"]


def test_a_picture_is_known_without_its_ending(tmp_path, portrait, save):
    save(tmp_path / "ada" / "download", portrait(1, 1), format="png")
    assert relative(tmp_path, list_folder(tmp_path).entries) == ["ada/download"]


def test_names_are_text_in_one_spelling(tmp_path):
    make(tmp_path, unicodedata.normalize("NFD", "Zoë.jpg"), os.fsdecode(b"Ren\xe9.jpg"))
    assert [entry.person for entry in list_folder(tmp_path).entries] == ["Ren\\xe9", "Zoë"]


@pytest.mark.parametrize(("name", "cause"), [("missing", "does not exist"), (".", "holds no photos")])
def test_a_useless_folder_is_refused(tmp_path, name, cause):
    with pytest.raises(FacehilError, match=cause):
        list_folder(tmp_path / name)


def test_the_first_of_each_person_are_enrolled(tmp_path):
    entries = list_folder(make(tmp_path, "a/1.jpg", "a/2.jpg", "a/10.jpg", "b/1.jpg")).entries
    assert relative(tmp_path, first_of_each(entries, 1)) == ["a/1.jpg", "b/1.jpg"]
    assert relative(tmp_path, first_of_each(entries, None)) == ["a/1.jpg", "a/2.jpg", "b/1.jpg"]


@pytest.mark.parametrize(
    "text",
    [
        "a/1.jpg\nZoë/2.jpg",
        "\ufeffZoë\\2.JPG\r\n\r\n./a/1.jpg \r\n",
        '# mine\n"a/1.jpg",\n,\nZoe\u0308/2.jpg;\na/1.jpg',
    ],
)
def test_an_enrol_list_is_read_as_people_save_it(tmp_path, text):
    entries = list_folder(make(tmp_path, "a/1.jpg", "a/2.jpg", "Zoë/2.jpg")).entries
    (tmp_path / "list").write_bytes(text.encode())
    assert relative(tmp_path, listed_in(tmp_path / "list", tmp_path, entries)) == ["a/1.jpg", "Zoë/2.jpg"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"a/1.jpg\na/3.jpg", "Line 2 .*'a/3.jpg'"),
        (b"\n", "names no photo"),
        ("a/1.jpg".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_enrol_list_names_the_cause(tmp_path, content, cause):
    entries = list_folder(make(tmp_path, "a/1.jpg")).entries
    Path(tmp_path, "list").write_bytes(content)
    with pytest.raises(FacehilError, match=cause):
        listed_in(tmp_path / "list", tmp_path, entries)
