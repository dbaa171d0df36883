"""The weights of Google's BlazeFace detector (Apache-2.0)."""

from pathlib import Path

from facehil.frontends.downloads.wheels import check_sha256, downloaded_wheel
from facehil.util.cache import cached

CACHE_ENTRY = "blazeface-1"
_WHEEL = "mediapipe==0.10.21"
_FILE = "face_detection_short_range.tflite"
_SHA256 = "bbff11cebd1eb27a1e004cae0b0e63ec8c551cbf34a4451148b4908b8db3eca8"


def blazeface_model() -> Path:
    return cached(CACHE_ENTRY, _unpack) / _FILE


def _unpack(folder: Path) -> None:
    with downloaded_wheel(_WHEEL, "the BlazeFace detector") as wheel:
        model = wheel.read(f"mediapipe/modules/face_detection/{_FILE}")
    check_sha256(model, _SHA256, "BlazeFace model")
    (folder / _FILE).write_bytes(model)
