"""Frames from a video file or a camera, and writing them back."""

import mmap
import os
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from facehil.errors import FacehilError
from facehil.frontends.inputs.kinds import Kind, kind_of
from facehil.util.files import UnreadableError, write_atomically

MAX_FRAME_PIXELS = 7680 * 4320
VIDEO_CODECS = {".mp4": "mp4v", ".mov": "mp4v", ".mkv": "mp4v", ".avi": "MJPG"}
_END_SLACK_S = 0.5
_CAMERA = re.compile(r"(?:camera:|/dev/video)(\d+)|camera")

os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # its complaints name no file; ours do


def is_video(source: Path) -> bool:
    return is_camera(source) or kind_of(source) is Kind.VIDEO


def is_camera(source: Path) -> bool:
    return bool(_CAMERA.fullmatch(str(source))) and not source.is_dir()


class Video:
    """A file, or `camera:N`."""

    def __init__(self, source: Path) -> None:
        self.source = source
        self.is_live = is_camera(source)
        if self.is_live:
            self._capture = cv2.VideoCapture(int(re.sub(r"\D", "", str(source)) or 0))
        elif source.is_file():
            self._capture = cv2.VideoCapture(_for_ffmpeg(source), cv2.CAP_FFMPEG)
        else:
            raise UnreadableError(source, "it is not a file")
        if not self._capture.isOpened():
            reason = "no such camera is free" if self.is_live else "it is damaged, or is no video"
            raise UnreadableError(source, reason)
        self._capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # phones record sideways and note the turn
        columns, rows = (self._capture.get(p) for p in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT))
        if columns * rows > MAX_FRAME_PIXELS:
            raise UnreadableError(source, "its frames are larger than the limit of 7680×4320")
        self.frames_per_s = max(self._capture.get(cv2.CAP_PROP_FPS), 0) or 25.0
        frame_count = int(self._capture.get(cv2.CAP_PROP_FRAME_COUNT))
        self.frame_count = frame_count if frame_count > 0 and not self.is_live else None
        self._opened_s = time.monotonic()
        self._broken_off = ""

    def time_s(self, frame: int) -> float:
        """A camera drops the frames that nobody waits for, so its time is the clock's."""
        return round(time.monotonic() - self._opened_s if self.is_live else frame / self.frames_per_s, 3)

    def frames(self, every: int = 1) -> Iterator[tuple[int, NDArray[np.uint8]]]:
        """Every `every`th frame in BGR, with its number from 0."""
        number, reached_s = 0, 0.0
        while self._capture.grab():
            reached_s = max(reached_s, self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)
            if number % every == 0:
                yield number, np.asarray(self._capture.retrieve()[1])
            number += 1
        if number == 0:
            raise UnreadableError(self.source, "it gives no frames")
        # Some formats only estimate their frames, from a length that includes the sound, so compare times.
        length_s = (self.frame_count or 0) / self.frames_per_s
        reached_s = max(reached_s, (number - 1) / self.frames_per_s) + 1 / self.frames_per_s
        if length_s - reached_s > _END_SLACK_S:
            self._broken_off = f"it breaks off after {reached_s:.1f} of its {length_s:.1f} s"

    def check_not_cut_short(self) -> None:
        """Apart from `frames`, so that what came before the break can still be used."""
        if self._broken_off:
            raise UnreadableError(self.source, self._broken_off)

    def close(self) -> None:
        self._capture.release()


class VideoWriter:
    """The file appears, readable only by its owner, when the writer is closed."""

    def __init__(self, path: Path, frames_per_s: float, shape: tuple[int, ...]) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._path = path
        codec = cv2.VideoWriter.fourcc(*VIDEO_CODECS[path.suffix.lower()])
        # OpenCV needs a name only to open the draft. With none after that, a killed command leaves no faces.
        with tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as folder:
            draft = Path(folder, f"draft{path.suffix.lower()}")
            self._writer = cv2.VideoWriter(_for_ffmpeg(draft), codec, frames_per_s, (shape[1], shape[0]))
            if not self._writer.isOpened():
                raise FacehilError(f"OpenCV cannot write the video {path}. Try a name that ends in .avi.")
            self._draft = draft.open("rb")

    def write(self, frame: NDArray[np.uint8]) -> None:
        self._writer.write(frame)

    def close(self) -> None:
        self._writer.release()
        with self._draft, mmap.mmap(self._draft.fileno(), 0, access=mmap.ACCESS_READ) as content:
            write_atomically(self._path, content, mode=0o600)


def _for_ffmpeg(path: Path) -> Any:
    """Absolute, so that no name is taken for a URL, and bytes, so that any name passes."""
    return os.fsencode(path.absolute())


def sample_frames(source: Path, count: int) -> Iterator[NDArray[np.uint8]]:
    """`count` grey frames, spread over a file, or half a second apart from a camera."""
    with closing(Video(source)) as video:
        every = video.frame_count // count if video.frame_count else round(video.frames_per_s / 2)
        for _, (_, frame) in zip(range(count), video.frames(max(every, 1)), strict=False):
            yield np.asarray(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY))
        video.check_not_cut_short()
