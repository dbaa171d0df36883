import shutil

import numpy as np
import pytest
from PIL import Image

from facehil.frontends.downloads.orl import orl_folder
from facehil.frontends.inputs.pictures import read_picture


@pytest.fixture(scope="session")
def portrait():
    return lambda person, photo: read_picture(orl_folder() / f"s{person}" / f"{photo}.pgm")


@pytest.fixture
def photos(tmp_path):
    """Four people with four photos each."""
    for person in range(1, 5):
        (tmp_path / "photos" / f"s{person}").mkdir(parents=True)
        for photo in range(1, 5):
            name = f"s{person}/{photo}.pgm"
            shutil.copy(orl_folder() / name, tmp_path / "photos" / name)
    return tmp_path / "photos"


@pytest.fixture(scope="session")
def group_photo(portrait):
    """Side by side, with a border of 40 pixels round each."""
    return lambda *people: np.hstack([np.pad(portrait(p, 5), 40, constant_values=90) for p in people])


@pytest.fixture(scope="session")
def save():
    def write(path, pixels, **options):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(path, **options)
        return path

    return write
