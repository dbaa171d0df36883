"""Each limit on samples refuses its input from a header or a count."""

import zipfile

import numpy as np
import pytest
from PIL import Image

from facehil.errors import FacehilError
from facehil.inference import samples
from facehil.inference.data import number_classes, open_data
from facehil.inference.reference import open_reference
from small_models import write_tflite


@pytest.mark.parametrize(
    ("x", "y", "is_transposed", "said"),
    [
        ((1_000_001, 2), (1_000_001,), False, "limit of 1,000,000 samples"),
        ((2, 2**24 + 1), (2,), False, "a sample has 16,777,217 bytes"),
        ((17, 2**24), (17,), True, "Fortran's order, has 285,212,672 bytes"),
        ((2, 2), (2, 2**40), False, "y has .* the limit is 268,435,456"),
    ],
)
def test_an_npz(tmp_path, x, y, is_transposed, said):
    with zipfile.ZipFile(path := tmp_path / "data.npz", "w") as archive:
        for name, shape in {"x.npy": x, "y.npy": y}.items():
            with archive.open(name, "w") as member:
                header = {"descr": "i1", "fortran_order": is_transposed, "shape": shape}
                np.lib.format.write_array_header_1_0(member, header)
    with pytest.raises(FacehilError, match=said):
        open_data(path)


@pytest.mark.parametrize(
    ("row", "repeats", "said"),
    [
        ("1,2\n", 4, "limit of 3 samples"),
        ("a.bin,2,1\n", 4, "limit of 3 samples"),
        ("1,", 2**21 + 1, "limit of 4,194,304 characters"),
        ("1," + "a" * 201 + "\n", 1, "limit of 200 characters"),
    ],
)
def test_a_table(tmp_path, monkeypatch, row, repeats, said):
    monkeypatch.setattr(samples, "MOST_SAMPLES", 3)
    (tmp_path / "data.csv").write_text(row * repeats)
    with pytest.raises(FacehilError, match=said):
        open_data(tmp_path / "data.csv")


def test_classes():
    with pytest.raises(FacehilError, match="limit of 4,096 classes"):
        number_classes(open_data((np.zeros(4097), np.arange(4097))))


def test_a_picture(tmp_path):
    (tmp_path / "cat").mkdir()
    Image.new("1", (2000, 2001)).save(tmp_path / "cat/1.png")
    with pytest.raises(FacehilError, match="limit of 4 megapixels"):
        next(open_data(tmp_path).read([0]))


def test_a_models_tensors(tmp_path):
    pytest.importorskip("ai_edge_litert")
    with pytest.raises(FacehilError, match="limit of 100,000,000 values"):
        open_reference(write_tflite(tmp_path / "model.tflite", rows=2**28))
