"""From a sample as the data holds it to the inputs of the device and of the reference."""

from dataclasses import dataclass, replace

import numpy as np

from facehil.errors import FacehilError
from facehil.inference.samples import Samples
from facehil.inference.tensors import Tensor


@dataclass(frozen=True)
class Encoding:
    samples: Samples
    device: Tensor | None  # none behind a protocol, which takes any bytes
    model: Tensor | None
    scale: float = 1
    offset: float = 0
    is_quantised: bool = False

    @property
    def values(self) -> int | None:
        return next((tensor.count for tensor in (self.device, self.model) if tensor and tensor.count), None)

    def encode(self, number: int, sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For the device, and for the reference."""
        what = f"{self.samples.name(number)} of {self.samples.path.name or self.samples.path}"
        is_pixels, is_raw = self.samples.kind == "pixels", self.samples.kind == "bytes"
        if is_raw:
            sample, is_pixels = self._interpret(sample, what)
        if (self.scale, self.offset) != (1, 0):
            sample, is_pixels, is_raw = sample * float(self.scale) + self.offset, False, False
        model = replace(self.model, scale=0) if self.model and self.is_quantised else self.model
        for_model = model.take(sample, what, is_pixels) if model else sample
        if self.device:
            same = model and model.dtype == self.device.dtype
            return self.device.take(for_model if same else sample, what), for_model
        if is_pixels or is_raw:  # MLPerf's firmware converts them itself
            return sample, for_model
        if for_model.dtype.itemsize == 8 and for_model.dtype.kind != "f":
            raise FacehilError(
                f"{what} is {sample.dtype}. Save it in the firmware's type, or give the model."
            )
        return for_model.astype("<f4") if for_model.dtype.kind == "f" else for_model, for_model

    def _interpret(self, content: np.ndarray, what: str) -> tuple[np.ndarray, bool]:
        """MLPerf's files hold RGB bytes for a model of pictures, and else its own type or floats."""
        tensor = self.model or self.device
        if tensor is None:
            return content, False
        count = tensor.count or content.size // tensor.dtype.itemsize
        if content.size == count and len(tensor.shape or ()) == 4 and (tensor.shape or ())[-1] == 3:
            return content, True
        for dtype in (tensor.dtype, np.dtype("<f4")):
            if content.size == count * dtype.itemsize:
                return content.view(dtype), False
        raise FacehilError(
            f"The sizes differ: {what} has {content.size:,} bytes, and {tensor.name} is {tensor}."
        )
