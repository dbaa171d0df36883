"""Templates stay out of git, a user's files stay whole, and a killed write leaves nothing."""

import errno
import os
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from bit_faces import paper_groups, random_gallery
from facehil.cli import app
from facehil.errors import FacehilError
from facehil.recognisers import load_recogniser
from facehil.recognisers.gallery_file import Enrolled, save_gallery
from facehil.util.files import write_atomically

ENROLLED = Enrolled(
    random_gallery(load_recogniser("paper"), np.random.default_rng(1), paper_groups()), "haar"
)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def facehil(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def write(name, text="mine"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def staged():
    subprocess.run("git init -q && git add -A", shell=True, check=True)
    return set(subprocess.check_output(["git", "ls-files", "-z"], text=True).split("\0")[:-1])


@pytest.mark.parametrize("out", ["build", ".", "src"])
def test_git_stages_no_templates_and_no_west_folder(out):
    own = {".gitignore", "firmware/west.yml", "src/main.c", "staff 1 "}
    for name in own:
        write(name, "!*")
    for name in ("team", "#1.json", "!a", "staff [1] ", "two\nlines", "src/Zoë*\\"):
        save_gallery(Path(name), ENROLLED)
    assert facehil("build", "team", "--out", out).exit_code == 0
    for name in (".west/config", "zephyr/VERSION", "modules/hal/stm32/README"):
        write(name)
    assert staged() == own | {"src/.gitignore"}
    assert Path(".gitignore").read_text().startswith("!*\n")


def test_git_stages_no_patterns_and_nothing_of_wests_after_init():
    write("photos/Ada/1.txt", "\n".join(["01" * 30, "10" * 30] * 30))
    assert facehil("init").exit_code == facehil("patterns", "photos", "--out", "bits").exit_code == 0
    assert list(Path("bits").rglob("*.txt"))
    write("zephyr/VERSION")
    assert {name.split("/")[0] for name in staged()} == {
        ".gitignore",
        "firmware",
        "photos",
        "reports",
        "robot",
    }


@pytest.mark.parametrize("name", ["gallery.c", "gallery.h", "firmware.elf"])
def test_build_replaces_its_own_files_and_no_others(name):
    save_gallery(Path("team"), ENROLLED)
    for _ in range(2):
        assert facehil("build", "team").exit_code == 0
    write(f"mine/{name}", "\x7fELF of my own")
    with pytest.raises(FacehilError, match=f"{name} is not a file that facehil wrote"):
        facehil("build", "team", "--out", "mine")
    assert [path.read_text() for path in Path("mine").iterdir()] == ["\x7fELF of my own"]


def test_a_gallery_of_a_newer_format_is_not_replaced():
    Path("team").write_bytes(newer := struct.pack("<8sII", b"FHGALLRY", 2, 0))
    with pytest.raises(FacehilError, match="from a newer facehil"):
        save_gallery(Path("team"), ENROLLED)
    assert Path("team").read_bytes() == newer


def test_a_killed_write_leaves_only_the_old_file():
    try:
        os.close(os.open(".", os.O_WRONLY | os.O_TMPFILE))
    except OSError:
        pytest.skip("this file system has no unnamed files")
    write("team")
    script = (
        "import os, pathlib; from facehil.util.files import write_atomically;"
        "os.fsync = lambda _: os.kill(os.getpid(), 9); write_atomically(pathlib.Path('team'), b'new')"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    assert [path.read_text() for path in Path().iterdir()] == ["mine"]


def test_a_file_system_with_no_unnamed_files_is_written_too(monkeypatch):
    def open_named_only(path, flags, *rest, real=os.open):
        if flags & os.O_TMPFILE == os.O_TMPFILE:
            raise OSError(errno.EOPNOTSUPP, "not supported")
        return real(path, flags, *rest)

    monkeypatch.setattr(os, "open", open_named_only)
    write_atomically(Path("team"), b"new")
    assert [path.read_text() for path in Path().iterdir()] == ["new"]
