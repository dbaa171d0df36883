"""Copies of pictures and videos with boxes, names and distances drawn on."""

import os
import re
import shutil
import subprocess
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from facehil.errors import FacehilError
from facehil.evaluation.scenes import Scene
from facehil.evaluation.sightings import UNKNOWN, Sighting
from facehil.frontends.inputs.kinds import Kind, kind_of
from facehil.frontends.inputs.pictures import read_picture
from facehil.frontends.inputs.videos import VIDEO_CODECS, VideoWriter, is_video
from facehil.util.files import write_atomically
from facehil.util.text import printable

_NAMED_BGR = (80, 140, 20)
_UNKNOWN_BGR = (50, 50, 200)
_PICTURE_ENDINGS = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff")
_LATIN_RUN = re.compile(r"([ -\u036f\u1e00-\u1eff]+)")


class Painter:
    """Writes to the file `out`, or for a folder of inputs to the same names under the folder `out`."""

    def __init__(self, source: Path, out: Path) -> None:
        self._source = source
        self._out = out
        self._video: VideoWriter | None = None
        if out.resolve().is_relative_to(source.resolve()) or source.resolve().is_relative_to(out.resolve()):
            raise FacehilError(
                f"Drawing to {out} could replace what is in {source}. Name a place apart from it."
            )
        if source.is_dir() and out.is_file():
            raise FacehilError(f"{out} is a file. To draw a folder of pictures, name a folder.")
        if not source.is_dir() and (out.is_dir() or out.suffix.lower() not in _endings(source)):
            raise FacehilError(f"Name a file to draw to that ends in one of {', '.join(_endings(source))}.")

    def paint(self, scene: Scene, sightings: Sequence[Sighting]) -> None:
        if not scene.frame:
            self.close()
        path = self.destination(scene.source)
        if scene.picture is not None:
            self._video = self._video or VideoWriter(path, scene.scenes_per_s, scene.picture.shape)
            self._video.write(_drawn(scene.picture, sightings))
        elif kind_of(scene.source) is Kind.PICTURE:
            picture = _drawn(read_picture(scene.source, colour=True), sightings)
            write_atomically(path, cv2.imencode(path.suffix, picture)[1].tobytes(), mode=0o600)

    def close(self) -> None:
        if self._video:
            self._video.close()
        self._video = None

    def destination(self, source: Path) -> Path:
        if not self._source.is_dir():
            return self._out
        path, endings = self._out / source.relative_to(self._source), _endings(source)
        return path if path.suffix.lower() in endings else path.with_name(path.name + endings[0])


def _endings(source: Path) -> Sequence[str]:
    return tuple(VIDEO_CODECS) if is_video(source) else _PICTURE_ENDINGS


def _drawn(picture: NDArray[np.uint8], sightings: Sequence[Sighting]) -> NDArray[np.uint8]:
    canvas = Image.fromarray(picture)
    pen = ImageDraw.Draw(canvas)
    for sighting in sightings:
        if sighting.box is None:
            continue
        left, top, width, height = sighting.box
        colour = _NAMED_BGR if sighting.person else _UNKNOWN_BGR
        pen.rectangle(
            (left, top, left + width, top + height), outline=colour, width=max(round(width / 50), 2)
        )
        size_pixels = max(round(width / 7), 11)
        runs = [(run, _font(run, size_pixels)) for run in _runs(sighting.person or UNKNOWN)]
        runs.append((sighting.distance_text, _font(UNKNOWN, size_pixels)))
        label_width = sum(font.getlength(run) for run, font in runs) + 4
        x = max(min(left, canvas.width - label_width), 0)
        y = max(min(top + height, canvas.height - 1.5 * size_pixels), 0)
        pen.rectangle((x, y, x + label_width, y + 1.5 * size_pixels), fill=colour)
        for run, font in runs:
            pen.text((x + 2, y + 1.1 * size_pixels), run, "white", font, anchor="ls")
            x += font.getlength(run)
    return np.asarray(canvas)


def _runs(name: str) -> list[str]:
    """The parts to set in a font each, since a font of Thai or Devanagari may lack Latin and digits."""
    name = printable(" ".join(name.split()))
    if any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in name):
        return [name]  # its parts would come out in the wrong order
    return [run for run in _LATIN_RUN.split(name) if run]


@lru_cache(maxsize=256)
def _font(name: str, size_pixels: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(_font_file(name), size_pixels)


@cache
def _font_file(name: str) -> str:
    """The system's best font for this name's letters, or else Matplotlib's DejaVu Sans."""
    if shutil.which("fc-match"):
        letters = " ".join(f"{ord(letter):x}" for letter in sorted(set(name)))
        # Colour emoji count as scalable, but come in one size only.
        command = ["fc-match", "--format=%{file}", f"sans:scalable=true:color=false:charset={letters}"]
        if file := subprocess.run(command, capture_output=True).stdout:
            return os.fsdecode(file)
    import matplotlib

    return str(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"))
