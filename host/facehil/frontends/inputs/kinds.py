"""Which kind of input a file is."""

import os
from enum import Enum
from pathlib import Path

import cv2


class Kind(Enum):
    PICTURE = "picture"
    VIDEO = "video"
    TEXT_PATTERN = "text pattern"
    MESH = "mesh"


_ENDINGS = {
    Kind.PICTURE: "avif bmp dib gif hdr heic heif hif jfif jp2 jpe jpeg jpg pam pbm pfm pgm png pnm ppm ras "
    "sr tif tiff webp",
    Kind.VIDEO: "3gp avi m4v mjpeg mkv mov mp4 mpeg mpg mts ogv webm wmv",
    Kind.MESH: "glb obj off ply stl",
}
_KIND_OF_ENDING = {f".{ending}": kind for kind, endings in _ENDINGS.items() for ending in endings.split()}


def kind_of(path: Path) -> Kind | None:
    if kind := _KIND_OF_ENDING.get(path.suffix.lower()):
        return kind
    if not path.is_file() or not os.access(path, os.R_OK):
        return None
    with path.open("rb") as file:
        if path.suffix.lower() in (".txt", ".csv", ".tsv"):
            start = file.read(4096)
            is_matrix = start.count(b"0") + start.count(b"1") >= sum(map(str.isalpha, map(chr, start)))
            return Kind.TEXT_PATTERN if is_matrix else None
        # By descriptor, because OpenCV cannot take every file name.
        return Kind.PICTURE if cv2.haveImageReader(f"/dev/fd/{file.fileno()}") else None
