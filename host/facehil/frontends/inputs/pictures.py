"""Reading a picture as phones and file managers leave it."""

import io
import re
import warnings
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from facehil.util.files import UnreadableError, read_limited

MAX_PIXELS = 120_000_000
MAX_FILE_BYTES = 256 * 2**20

_RADIANCE_SIZE = re.compile(rb"#\?.*?\n-Y\s*(\d{1,18})\s*\+X\s*(\d{1,18})", re.DOTALL)

# OpenCV's own complaints about a bad file name no file; ours do.
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def read_picture(path: Path, colour: bool = False) -> NDArray[np.uint8]:
    """The picture upright, in 8 bits, grey or BGR, with anything transparent shown white."""
    content = read_limited(path, MAX_FILE_BYTES)
    try:
        opacity = _inspect(path, content)
        flags = cv2.IMREAD_ANYDEPTH | (cv2.IMREAD_COLOR if colour else cv2.IMREAD_GRAYSCALE)
        pixels = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    except Image.DecompressionBombError:
        raise UnreadableError(path, _too_many_pixels()) from None
    except (cv2.error, OSError, ValueError, SyntaxError):
        pixels = None
    if pixels is None:
        if path.suffix.lower() in (".heic", ".heif"):
            raise UnreadableError(path, "OpenCV does not read HEIC, so export it as JPEG")
        raise UnreadableError(path, "it is damaged, or is no picture that OpenCV reads")
    if pixels.ndim == 3 and not colour:  # the floating-point decoders ignore the request for grey
        pixels = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
    picture = _to_8_bits(pixels)
    if opacity is None or opacity.shape != picture.shape[:2]:
        return picture
    ink = cv2.multiply(~picture, cv2.merge([opacity] * (3 if colour else 1)), scale=1 / 255)
    return ~np.asarray(ink, np.uint8)


def _inspect(path: Path, content: bytes) -> NDArray[np.uint8] | None:
    """Refuse a huge picture from its header alone, and give the opacity of one that has any."""
    try:
        header = Image.open(io.BytesIO(content))
    except UnidentifiedImageError:
        if (size := _RADIANCE_SIZE.match(content)) and int(size[1]) * int(size[2]) > MAX_PIXELS:
            raise UnreadableError(path, _too_many_pixels()) from None
        return None  # PAM and PFM do not compress, so the limit on bytes bounds them
    if header.width * header.height > MAX_PIXELS:
        raise UnreadableError(path, _too_many_pixels())
    if not header.has_transparency_data:
        return None
    ImageOps.exif_transpose(header, in_place=True)
    return np.asarray((header if "A" in header.getbands() else header.convert("RGBA")).getchannel("A"))


def _too_many_pixels() -> str:
    return f"it has more than the limit of {MAX_PIXELS // 10**6} megapixels, so scale it down"


def _to_8_bits(pixels: np.ndarray) -> NDArray[np.uint8]:
    if pixels.dtype == np.uint8:
        return pixels
    # Cameras put 8, 10 or 12 bits into wider samples, and floating point runs to 1 or to 255.
    peak = float(np.nanmax(pixels))
    white = next((level for level in (1.5, 255, 1023, 4095, 65535) if peak <= level), peak)
    return np.asarray(cv2.convertScaleAbs(pixels, alpha=255 / int(white)))
