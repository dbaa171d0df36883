"""Fixtures of both the tests and the benchmarks."""

import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from facehil.targets import open_target
from own_images import needs_qemu

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_dir():
    """The research sets (orl, yaleb, cmu, scenes, face3d), which are not part of the repository."""
    folder = os.environ.get("FACEHIL_DATA")
    if not folder:
        pytest.skip("FACEHIL_DATA does not name the folder of research face sets")
    return Path(folder)


@pytest.fixture(scope="session")
def renode_process():
    from facehil.targets.renode import RenodeTarget

    with RenodeTarget() as target:
        yield target


@pytest.fixture
def renode(renode_process):
    """One Renode for the whole run. Boot your image on it."""
    return renode_process


@pytest.fixture(params=["renode", pytest.param("qemu", marks=needs_qemu)])
def emulator(request):
    """Each of the two in turn."""
    if request.param == "renode":
        yield request.getfixturevalue("renode")
    else:
        with open_target("qemu") as qemu:
            yield qemu


@pytest.fixture
def edited_firmware(tmp_path):
    """Gives a copy of firmware/ with some (file, old text, new text) replacements made."""
    from facehil.util.paths import FIRMWARE_DIR

    def copy_and_edit(*edits):
        folder = shutil.copytree(FIRMWARE_DIR, tmp_path / "firmware")
        for file, old, new in edits:
            source = (folder / file).read_text()
            assert source.count(old) == 1, f"{file} no longer has {old!r}"
            (folder / file).write_text(source.replace(old, new))
        return folder

    return copy_and_edit
