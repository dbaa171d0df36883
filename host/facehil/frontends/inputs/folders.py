"""Listing a FOLDER: one folder a person or a label sheet, in natural order, without the litter."""

import hashlib
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from facehil.errors import FacehilError
from facehil.frontends.inputs.kinds import Kind, kind_of
from facehil.frontends.inputs.labels import read_labels

_LITTER_NAMES = {"thumbs.db", "ehthumbs.db", "desktop.ini", "__macosx", "@eadir", "icon\r", "$recycle.bin"}
_SPLIT_NAMES = {"train", "training", "test", "testing", "val", "valid", "validation", "gallery", "probes"}
_NUMBERED = re.compile(r"(.*?[^\W\d_])(?:[ _.(-]*\d+\)?|[ _-]+copy)+")
_CAMERA_NAME = re.compile(
    r"""_?(img|img_e|mg|mvimg|dsc[a-z]?|pxl|dji|gopr|cimg|imgp|pict|vid|image|photo|picture)[ _(-]*\d.*
    | p\d{7} | \d{3}_\d{4}
    | (.*\D)?(19|20)\d\d[-_.]?[01]\d[-_.]?[0-3]\d(\D{1,4}\d\d[-_.:]?\d\d|\d{6}).*  # a date and time
    | [\da-f]{8}-?([\da-f]{4}-?){3}[\da-f]{12}.*  # a UUID or digest""",
    re.VERBOSE,
)
_LABEL_SHEET = "labels.csv"
_LITTER_ENDINGS = (".aae", ".xmp", ":zone.identifier")


class Entry(NamedTuple):
    path: Path
    person: str


class DataSet(NamedTuple):
    """Names faces for budgets and baselines. A new version is compared with the one that it replaces."""

    name: str
    version: str = ""  # the published sets have none


@dataclass(frozen=True)
class Listing:
    entries: tuple[Entry, ...]
    ignored: tuple[Path, ...]  # neither input nor known litter, so the user should hear of them


def natural_key(path: Path | str) -> list[tuple[list[str | int], str]]:
    """Sorts 2.jpg before 10.jpg, whatever the letter case, and a.jpg before `a (1).jpg`."""
    stem, ending = os.path.splitext(path)  # noqa: PTH122
    return [
        ([int(run) if i % 2 else run for i, run in enumerate(re.split(r"(\d+)", part.casefold()))], part)
        for part in (*Path(composed(stem)).parts, ending)
    ]


def composed(name: str) -> str:
    """One spelling of a file's name: macOS stores accents apart, and old disks hold stray bytes."""
    return unicodedata.normalize(
        "NFC", name.encode(errors="surrogateescape").decode(errors="backslashreplace")
    )


def list_folder(folder: Path) -> Listing:
    """Each person's files, at any depth. A flat folder has a label sheet, or each file is a person."""
    inputs, ignored = list_inputs(folder)
    entries = [
        Entry(path, composed(path.relative_to(folder).parts[0])) for path in inputs if path.parent != folder
    ]
    if not entries:
        return _list_flat_folder(folder, inputs, ignored)
    _check_people_are_at_the_top(folder, entries)
    return Listing(tuple(entries), (*ignored, *(path for path in inputs if path.parent == folder)))


def _list_flat_folder(folder: Path, inputs: list[Path], ignored: list[Path]) -> Listing:
    # A sheet of numbered files can have digits enough to pass for a text pattern.
    tables = [path for path in (*inputs, *ignored) if path.suffix.lower() in (".csv", ".tsv")]
    photos = [path for path in inputs if path not in tables]
    nameless = _nameless_file(photos or inputs)
    sheets = [path for path in tables if path.name.casefold() == _LABEL_SHEET]
    if nameless and photos and not sheets:
        real = folder.resolve()
        beside = (real.parent / f"{real.name}.csv", real.parent / _LABEL_SHEET)
        sheets = tables or [path for path in beside if path.is_file()][:1]
    if len(sheets) == 1 and (files := photos or [path for path in inputs if path not in sheets]):
        labels = read_labels(sheets[0], {composed(path.name): path for path in files})
        entries = [Entry(path, labels[path]) for path in files if path in labels]
        entries.sort(key=lambda entry: (natural_key(entry.person), entry.person))
        unused = (path for path in (*ignored, *inputs) if path not in labels and path not in sheets)
        return Listing(tuple(entries), tuple(unused))
    if nameless:
        raise FacehilError(
            f"The files in {folder} have names such as {composed(nameless.name)}, which do not say who is "
            f"who. Put each person's photos in a folder of their own, or add a {_LABEL_SHEET} with the "
            "columns file and person. If all show one person, enrol them with --name."
        )
    return Listing(tuple(Entry(path, composed(path.stem)) for path in inputs), tuple(ignored))


def _check_people_are_at_the_top(folder: Path, entries: list[Entry]) -> None:
    """An archive's wrapper, or `train` and `test`, would pass for people who are all named rightly."""
    tops = {entry.person for entry in entries}
    places = [entry.path.relative_to(folder).parts for entry in entries]
    if (
        (len(tops) == 1 or {top.casefold() for top in tops} <= _SPLIT_NAMES)
        and all(len(parts) > 2 for parts in places)
        and len({parts[1].casefold() for parts in places} - {"front", "left", "right"}) > 1
    ):
        inner = folder / places[0][0]
        raise FacehilError(
            f"{inner} holds only folders, so it looks like a set of people and not a person. Give that "
            "folder instead. If it is one person, move a photo into it, or enrol it with --name."
        )


def _nameless_file(paths: list[Path]) -> Path | None:
    """IMG_0412 is nobody's name. ada1 and ada2 beside bo1 are two people, but a lone series may be IDs."""
    stems = {composed(path.stem).casefold(): path for path in paths}
    series = {stem: found[1] for stem in stems if (found := _NUMBERED.fullmatch(stem))}
    sizes = Counter(series.values())
    for stem, path in stems.items():
        name = series.get(stem, "")
        if _CAMERA_NAME.fullmatch(stem) or name in stems or (sizes[name] > 1 and len(sizes) > 1):
            return path
    return None


def list_inputs(folder: Path) -> tuple[list[Path], list[Path]]:
    """The input files under `folder` in natural order, and the other files."""
    if not folder.is_dir():
        problem = "is not a folder" if folder.exists() else "does not exist"
        raise FacehilError(f"{folder} {problem}. Give a folder that holds one folder of photos a person.")
    kinds = {path: kind_of(path) for path in _walk(folder, frozenset())}
    photos = {path.with_suffix("") for path, kind in kinds.items() if kind is Kind.PICTURE}
    inputs: list[Path] = []
    others: list[Path] = []
    for path, kind in kinds.items():
        # A live photo's clip would put one moment on both sides of a split, and a photo's labels are no face.
        is_companion = path.suffix.lower() in (".mov", ".txt") and path.with_suffix("") in photos
        (inputs if kind and not is_companion else others).append(path)
    if not inputs:
        raise FacehilError(f"{folder} holds no photos. Give it one folder of photos a person.")
    return inputs, others


def data_set(folder: Path, entries: Iterable[Entry]) -> DataSet:
    """The folder's name, and a digest of its files' names and sizes."""
    files = sorted(path for path, _ in entries if path.exists())
    listing = [(path.relative_to(folder).as_posix(), path.stat().st_size) for path in files]
    digest = hashlib.sha256(repr(listing).encode()).hexdigest()
    return DataSet(composed(folder.resolve().name)[:24], digest[:8])


def _walk(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    real = folder.resolve()
    if real in above:  # a link that leads back up
        return
    for path in sorted(folder.iterdir(), key=lambda path: natural_key(path.name)):
        name = path.name.casefold()
        if name.startswith(".") or name in _LITTER_NAMES or name.endswith(_LITTER_ENDINGS):
            continue
        if path.is_dir():
            yield from _walk(path, above | {real})
        else:
            yield path
