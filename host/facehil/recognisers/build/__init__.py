"""From a recogniser and its gallery to a firmware image."""

from facehil.recognisers.build.image import Image, build_image

__all__ = ["Image", "build_image"]
