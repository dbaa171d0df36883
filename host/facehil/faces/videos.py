"""Frames from a video file or a camera, and writing them back."""

import os
import re
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from facehil.faces.pictures import UnreadableError

MAX_FRAME_PIXELS = 7680 * 4320
_CAMERA = re.compile(r"(?:camera:|/dev/video)(\d+)|camera")

os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # its complaints name no file; ours do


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
            # As an absolute path, no file's name can be taken for a URL.
            self._capture = cv2.VideoCapture(os.fsencode(source.absolute()), cv2.CAP_FFMPEG)  # type: ignore[call-overload]
        else:
            raise UnreadableError(source, "no such file")
        if not self._capture.isOpened():
            reason = "no such camera is free" if self.is_live else "it is damaged, or is no video"
            raise UnreadableError(source, reason)
        columns, rows = (self._capture.get(p) for p in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT))
        if columns * rows > MAX_FRAME_PIXELS:
            raise UnreadableError(source, "its frames are larger than the limit of 7680×4320")
        self.frames_per_s = max(self._capture.get(cv2.CAP_PROP_FPS), 0) or 25.0
        self.frame_count = max(int(self._capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0) or None

    def frames(self, every: int = 1) -> Iterator[tuple[int, NDArray[np.uint8]]]:
        """Every `every`th frame in BGR, with its number from 0."""
        number = 0
        while self._capture.grab():
            if number % every == 0:
                yield number, np.asarray(self._capture.retrieve()[1])
            number += 1
        if number == 0:
            raise UnreadableError(self.source, "it gives no frames")

    def close(self) -> None:
        self._capture.release()


def sample_frames(source: Path, count: int) -> Iterator[NDArray[np.uint8]]:
    """`count` grey frames, spread over a file, or half a second apart from a camera."""
    with closing(Video(source)) as video:
        every = video.frame_count // count if video.frame_count else round(video.frames_per_s / 2)
        for _, (_, frame) in zip(range(count), video.frames(max(every, 1)), strict=False):
            yield np.asarray(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY))
