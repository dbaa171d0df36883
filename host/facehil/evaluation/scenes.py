"""Whatever `identify` is given, as a stream of pictures with their faces found."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby, islice
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from facehil.frontends.detectors import find_faces
from facehil.frontends.face import Face
from facehil.frontends.inputs.pictures import read_picture
from facehil.frontends.inputs.videos import Video, is_video
from facehil.frontends.loading import read_without_detector
from facehil.util.files import UnreadableError
from facehil.util.parallel import map_in_threads
from facehil.util.progress import with_progress


@dataclass(frozen=True)
class Scene:
    source: Path
    faces: Sequence[Face] = ()
    unreadable: str | None = None  # the reason
    # Only a video's scenes have these.
    frame: int | None = None
    time_s: float | None = None
    scenes_per_s: float = 0.0
    picture: NDArray[np.uint8] | None = field(default=None, repr=False)


def scenes_of(sources: Sequence[Path], detector: str, every: int, most_frames: int | None) -> Iterator[Scene]:
    for are_videos, group in groupby(sources, is_video):
        paths = list(group)
        if are_videos:
            for path in paths:
                yield from _video(path, detector, every, most_frames)
        else:
            yield from with_progress(
                map_in_threads(partial(_still, detector), paths), "Identifying", len(paths)
            )


def _still(detector: str, path: Path) -> Scene:
    try:
        faces = read_without_detector(path, detector)
        return Scene(path, find_faces(read_picture(path), detector) if faces is None else faces)
    except UnreadableError as error:
        return Scene(path, unreadable=error.reason)


def _video(path: Path, detector: str, every: int, most_frames: int | None) -> Iterator[Scene]:
    def search(numbered: tuple[int, NDArray[np.uint8]]) -> Scene:
        number, picture = numbered
        faces = find_faces(np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)), detector)
        return Scene(path, faces, None, number, video.time_s(number), video.frames_per_s / every, picture)

    try:
        with closing(Video(path)) as video:
            frames = islice(video.frames(every), most_frames)
            if video.is_live:  # working ahead would only delay the answers
                yield from map(search, frames)
            else:
                total = video.frame_count and -(-video.frame_count // every)
                yield from with_progress(map_in_threads(search, frames), "Identifying", most_frames or total)
            video.check_not_cut_short()
    except UnreadableError as error:
        yield Scene(path, unreadable=error.reason)
