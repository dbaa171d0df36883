"""Opens data in any of its forms, and numbers its classes."""

import re
from collections.abc import Sequence
from pathlib import Path
from unicodedata import normalize

import numpy as np

from facehil.errors import FacehilError
from facehil.inference.samples import Arrays, Npz, Samples
from facehil.inference.tables import read_table

Data = str | Path | tuple[np.ndarray, np.ndarray]

_MLPERF_LABELS = "y_labels.csv"
_NUMBER = re.compile(r"[-+]?\d{1,9}(\.\d*)?([eE][-+]?0?\d)?")


def open_data(data: Data, label: str | None = None) -> Samples:
    samples = Arrays(*data) if isinstance(data, tuple) else _open_path(Path(data), label)
    if not samples.labels:
        raise FacehilError(f"{samples.path} has no samples.")
    return samples


def number_classes(samples: Samples, names: Sequence[str] = ()) -> tuple[np.ndarray, dict[int, str]]:
    """Each sample's class, and the classes' names. Without `names`, words count in alphabetical order."""
    spelling = {label: normalize("NFC", label) for label in set(samples.labels)}  # macOS decomposes accents
    labels, names = sorted(set(spelling.values())), [normalize("NFC", name) for name in names]
    if len(set(names)) < len(names):
        raise FacehilError("A class is named twice.")
    if set(labels) <= set(names) or not all(map(_NUMBER.fullmatch, labels)):
        names = names or labels
        if unknown := set(labels) - set(names):
            raise FacehilError(
                f"{samples.path} has the class {min(unknown)}, which is not one of those named."
            )
        numbers = {name: number for number, name in enumerate(names)}
    elif any(float(label) % 1 for label in labels):
        raise FacehilError(
            f"The labels of {samples.path} have fractions, so they are no classes. "
            "If a table has them in another column, name it with --label."
        )
    else:
        numbers = {label: int(float(label)) for label in labels}
    return np.array([numbers[spelling[label]] for label in samples.labels]), dict(enumerate(names))


def _open_path(path: Path, label: str | None) -> Samples:
    if not path.exists():
        raise FacehilError(f"There is no data at {path}.")
    if (path / _MLPERF_LABELS).is_file():
        return read_table(path / _MLPERF_LABELS, label)
    if path.is_dir():
        from facehil.inference.pictures import Pictures

        return Pictures(path)
    if path.suffix.lower() == ".npz":
        return Npz(path)
    if path.suffix.lower() in (".csv", ".tsv", ".txt"):
        return read_table(path, label)
    raise FacehilError(f"{path} is not an .npz, a CSV file, or a folder of pictures or of MLPerf's files.")
