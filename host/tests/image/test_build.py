import dataclasses
import json
import subprocess

import numpy as np
import pytest
from typer.testing import CliRunner

from bit_faces import paper_groups, random_frames, random_gallery
from facehil.cli import app
from facehil.errors import FacehilError
from facehil.recognisers import load_recogniser
from facehil.recognisers.build import build_image, kernels
from facehil.recognisers.build.c_table import make_c_table
from facehil.recognisers.build.image import DoesNotFitError
from facehil.recognisers.gallery_file import Enrolled, save_gallery
from facehil.recognisers.session import Session
from facehil.util.paths import FIRMWARE_DIR
from small_images import needs_gcc

PAPER = load_recogniser("paper")
GALLERY = random_gallery(PAPER, np.random.default_rng(1), paper_groups())


def test_nothing_is_built_again_until_something_changes(monkeypatch, edited_firmware):
    folder = edited_firmware()
    first = build_image(PAPER, GALLERY, firmware_dir=folder)
    with monkeypatch.context() as patch:
        patch.setattr(kernels.StandIn, "build", None)
        assert build_image(PAPER, GALLERY, firmware_dir=folder) == first
    with (folder / "core/port.h").open("a") as header:
        header.write("#warning changed\n")
    with pytest.raises(FacehilError, match=r"(?s)does not build.*port\.h.*changed"):
        build_image(PAPER, GALLERY, firmware_dir=folder)


def test_a_board_that_still_holds_older_code_is_noticed(renode, monkeypatch, edited_firmware):
    renode.boot(build_image(PAPER, GALLERY).elf)
    monkeypatch.setattr(renode, "boot", lambda image, board: None)
    Session(renode, PAPER, GALLERY)
    newer = edited_firmware(("src/uart_link.c", "RING_BYTES 512u", "RING_BYTES 128u"))
    with pytest.raises(FacehilError, match="runs another image"):
        Session(renode, PAPER, GALLERY, firmware_dir=newer)


def test_names_stay_out_of_the_c_table():
    gallery = dataclasses.replace(GALLERY, people=tuple(f'*/ "Zoë" {n}' for n in range(60)))
    table = make_c_table(gallery, PAPER.tables(gallery))
    assert "Zo" not in table.header() + table.source()


@pytest.mark.parametrize("tables", [{"a b": 1}, {"weights": np.ones(3)}])
def test_a_table_that_c_cannot_hold_is_refused(tables):
    with pytest.raises(FacehilError, match="C identifier"):
        make_c_table(GALLERY, tables)


def test_an_image_past_the_sram_is_refused_with_the_sizes(edited_firmware):
    folder = edited_firmware(("src/uart_link.c", "RING_BYTES 512u", "RING_BYTES 131072u"))
    with pytest.raises(
        DoesNotFitError, match=r"needs 13\d,\d+ bytes of SRAM, and the STM32F401RE has 98,304"
    ):
        build_image(PAPER, GALLERY, firmware_dir=folder)


@needs_gcc
def test_gcc_builds_an_image_that_answers_alike(renode, monkeypatch):
    monkeypatch.setenv("FACEHIL_CC", "arm-none-eabi-gcc")
    session = Session(renode, PAPER, GALLERY)
    assert session.image.compiler.startswith("gcc ")
    assert not session.identify(random_frames(np.random.default_rng(2), [(60, 60), (65, 35)])).mismatches


def test_the_command_writes_a_private_image_and_c_table(tmp_path):
    save_gallery(tmp_path / "g", Enrolled(GALLERY, "haar"))
    result = CliRunner().invoke(app, ["build", str(tmp_path / "g"), "--out", str(tmp_path / "out"), "--json"])
    assert json.loads(result.output)["pattern_bytes"] == build_image(PAPER, GALLERY).pattern_bytes
    modes = {file.name: file.stat().st_mode & 0o777 for file in (tmp_path / "out").glob("[!.]*")}
    assert modes == dict.fromkeys(("firmware.elf", "gallery.c", "gallery.h"), 0o600)


@needs_gcc
def test_the_port_s_header_needs_no_gallery():
    subprocess.run(
        ["arm-none-eabi-gcc", "-ffreestanding", "-fsyntax-only", FIRMWARE_DIR / "core/port.h"], check=True
    )
