"""Reading a picture as phones and file managers leave it."""

import io
import re
import warnings
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pillow_heif
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from facehil.util.files import UnreadableError, read_limited

MAX_PIXELS = 120_000_000
MAX_FILE_BYTES = 256 * 2**20

_RADIANCE_SIZE = re.compile(rb"#\?.*?\n-Y\s*(\d{1,18})\s*\+X\s*(\d{1,18})", re.DOTALL)
_DECODING_ERRORS = (cv2.error, OSError, ValueError, SyntaxError, EOFError, RuntimeError)
_JPEG_REDUCTIONS = {
    8: cv2.IMREAD_REDUCED_GRAYSCALE_8,
    4: cv2.IMREAD_REDUCED_GRAYSCALE_4,
    2: cv2.IMREAD_REDUCED_GRAYSCALE_2,
}

pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
# OpenCV's own complaints about a bad file name no file; ours do.
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
Image.MAX_IMAGE_PIXELS = 2 * MAX_PIXELS  # Pillow decodes no AVIF of more than half this
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class Header(NamedTuple):
    """Each field is empty where the file does not say."""

    encoding: tuple[object, ...] = ()  # the format, size and JPEG quantisation tables
    taken: tuple[object, ...] = ()  # the camera's time and its fraction of a second, or None for either


def read_header(path: Path) -> Header:
    try:
        with Image.open(path) as image:
            exif = image.getexif().get_ifd(ExifTags.IFD.Exif)
            time = exif.get(ExifTags.Base.DateTimeOriginal)
            fraction = exif.get(ExifTags.Base.SubsecTimeOriginal)
            encoding = image.format, sorted(image.size), getattr(image, "quantization", None)
            return Header(encoding, (time, fraction))
    except _DECODING_ERRORS:
        return Header()


def read_picture(path: Path, colour: bool = False, enough_pixels: int | None = None) -> NDArray[np.uint8]:
    """The picture upright, in 8 bits, grey or BGR, with anything transparent shown white.

    With `enough_pixels`, a grey JPEG may come smaller and sooner, with a longer side of at least that.
    """
    content = read_limited(path, MAX_FILE_BYTES)
    try:
        image = _open(path, content)
        pixels = _decode(image, content, colour, enough_pixels)
        opacity = _opacity(image) if image and image.has_transparency_data else None
    except Image.DecompressionBombError:
        raise UnreadableError(path, _too_many_pixels()) from None
    except _DECODING_ERRORS:
        pixels = None
    if pixels is None:
        raise UnreadableError(path, "it is damaged, or is no picture that OpenCV or libheif reads")
    if pixels.ndim == 3 and not colour:  # the floating-point decoders ignore the request for grey
        pixels = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
    picture = _to_8_bits(pixels)
    if opacity is None or opacity.shape != picture.shape[:2]:
        return picture
    ink = cv2.multiply(~picture, cv2.merge([opacity] * (3 if colour else 1)), scale=1 / 255)
    return ~np.asarray(ink, np.uint8)


def _open(path: Path, content: bytes) -> Image.Image | None:
    """Refuse a huge picture from its header alone."""
    try:
        header = Image.open(io.BytesIO(content))
    except UnidentifiedImageError:
        if (size := _RADIANCE_SIZE.match(content)) and int(size[1]) * int(size[2]) > MAX_PIXELS:
            raise UnreadableError(path, _too_many_pixels()) from None
        return None  # PAM and PFM do not compress, so the limit on bytes bounds them
    if header.width * header.height > MAX_PIXELS:
        raise UnreadableError(path, _too_many_pixels())
    return header


def _decode(
    image: Image.Image | None, content: bytes, colour: bool, enough_pixels: int | None
) -> np.ndarray | None:
    if image and image.format in ("AVIF", "HEIF"):  # OpenCV ignores the one's rotation, and lacks the other
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith("I"):  # deep grey, which a conversion would clip
            pixels = np.asarray(image)
            return cv2.merge([pixels] * 3) if colour else pixels
        return cv2.cvtColor(
            np.asarray(image.convert("RGB")), cv2.COLOR_RGB2BGR if colour else cv2.COLOR_RGB2GRAY
        )
    flags = cv2.IMREAD_ANYDEPTH | (cv2.IMREAD_COLOR if colour else cv2.IMREAD_GRAYSCALE)
    if image and image.format in ("JPEG", "MPO") and enough_pixels and not colour:
        for factor, reduced in _JPEG_REDUCTIONS.items():
            if (
                max(image.size) >= factor * enough_pixels
                and image.width % factor == image.height % factor == 0
            ):
                flags = reduced
                break
    return cv2.imdecode(np.frombuffer(content, np.uint8), flags)


def _opacity(image: Image.Image) -> NDArray[np.uint8]:
    ImageOps.exif_transpose(image, in_place=True)
    return np.asarray((image if "A" in image.getbands() else image.convert("RGBA")).getchannel("A"))


def _too_many_pixels() -> str:
    return f"it has more than the limit of {MAX_PIXELS // 10**6} megapixels, so scale it down"


def _to_8_bits(pixels: np.ndarray) -> NDArray[np.uint8]:
    if pixels.dtype == np.uint8:
        return pixels
    # Cameras put 8, 10 or 12 bits into wider samples, and floating point runs to 1 or to 255.
    peak = float(np.nanmax(pixels))
    white = next((level for level in (1.5, 255, 1023, 4095, 65535) if peak <= level), peak)
    return np.asarray(cv2.convertScaleAbs(pixels, alpha=255 / int(white)))
