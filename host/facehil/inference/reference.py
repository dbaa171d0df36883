"""The model on the host, and the comparison of its outputs with the device's."""

import math
import runpy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from facehil.errors import FacehilError
from facehil.inference.tensors import Tensor, classes_of
from facehil.util.files import UnreadableError, read_limited

Model = str | Path | Callable[[np.ndarray], ArrayLike]

_MOST_MODEL_BYTES, _MOST_MODEL_VALUES = 64 << 20, 100_000_000
_FLOAT_TOLERANCE = 1e-4  # of the largest output: sums in another order round differently


class Reference:
    """A function of one sample, as the data holds it."""

    input: Tensor | None = None
    output: Tensor | None = None
    operators: tuple[str, ...] = ()

    def __init__(self, function: Callable[[np.ndarray], ArrayLike], identity: bytes = b"") -> None:
        self._function, self.identity = function, identity or getattr(function, "__name__", "").encode()

    def run(self, sample: np.ndarray) -> np.ndarray:
        return np.asarray(self._function(sample.copy())).ravel()

    def difference(
        self,
        ours: np.ndarray,
        device: np.ndarray,
        device_class: int,
        tolerance: float | None,
        printed_step: float,
    ) -> str:
        """In words, or nothing. `printed_step` is the worth of the last digit, if the device printed them."""
        real = self.output.dequantise(ours) if self.output else ours
        if ours.size != device.size:
            if 1 not in (ours.size, device.size):
                raise FacehilError(f"The device gives {device.size} outputs, and the model {ours.size}.")
            (host_class,) = classes_of(real[None], ours.size == 1)
            same = host_class == device_class
            return "" if same else f"the class is {device_class} on the device, and {host_class} on the host"
        if self.output and device.dtype.kind != "f" and device.dtype != ours.dtype:
            if device.size > 1:
                raise FacehilError(
                    f"The types differ: the device gives {device.dtype}, and the model {ours.dtype}."
                )
            ours = classes_of(real[None], False)
        expected = (real if device.dtype.kind == "f" else ours).astype(float)
        if tolerance is None:
            largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
            is_float = device.dtype.kind == "f"
            tolerance = largest * (1e-6 if self.output and self.output.scale else _FLOAT_TOLERANCE) * is_float
        is_close = np.isclose(device, expected, rtol=0, atol=tolerance + printed_step, equal_nan=True)
        if is_close.all():
            return ""
        # The outputs themselves may tell of the input, as an embedding does.
        gaps = np.where(is_close, 0, np.abs(device - expected))
        return (
            f"{(~is_close).sum()} of {device.size} outputs differ, output {gaps.argmax()} by {gaps.max():.4g}"
        )


class LiteReference(Reference):
    """LiteRT's reference kernels, rounding as TensorFlow Lite Micro's do."""

    def __init__(self, path: Path) -> None:
        try:
            from ai_edge_litert.interpreter import Interpreter, OpResolverType
        except ModuleNotFoundError as error:
            raise FacehilError(f"{path.name} needs the package ai-edge-litert. Install it.") from error
        from facehil.inference.lite_rounding import with_fixed_point_rounding

        self._path, content = path, read_limited(path, _MOST_MODEL_BYTES)
        self.identity = content
        interpret = partial(Interpreter, experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
        with self._naming_the_model():
            as_given = interpret(model_content=content)
            shapes = (tensor["shape"].tolist() for tensor in as_given.get_tensor_details())
            if sum(abs(math.prod(shape)) for shape in shapes) > _MOST_MODEL_VALUES:
                raise UnreadableError(
                    path, f"its tensors hold more than the limit of {_MOST_MODEL_VALUES:,} values"
                )
            as_given.allocate_tensors()
            self.operators = tuple(operator["op_name"] for operator in as_given._get_ops_details())
            self._interpreter = interpret(model_content=with_fixed_point_rounding(content))
            self._interpreter.allocate_tensors()
        inputs, outputs = self._interpreter.get_input_details(), self._interpreter.get_output_details()
        if (len(inputs), len(outputs)) != (1, 1):
            raise FacehilError(
                f"{path} has {len(inputs)} inputs and {len(outputs)} outputs. One of each is needed."
            )
        (self._input,), (self._output,) = inputs, outputs
        self.input = _tensor(f"the input of {path.name}", self._input)
        self.output = _tensor(f"the output of {path.name}", self._output)

    def run(self, sample: np.ndarray) -> np.ndarray:
        with self._naming_the_model():
            self._interpreter.reset_all_variables()
            self._interpreter.set_tensor(self._input["index"], sample.reshape(self._input["shape"]))
            self._interpreter.invoke()
            return self._interpreter.get_tensor(self._output["index"]).ravel()

    @contextmanager
    def _naming_the_model(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, RuntimeError) as error:
            raise UnreadableError(self._path, f"LiteRT cannot run it ({str(error).strip()})") from None


def open_reference(model: Model) -> Reference:
    """A .tflite file, a function, or FILE.py:FUNCTION."""
    if callable(model):
        return Reference(model)
    file, is_python, name = str(model).rpartition(".py:")
    if not is_python:
        return LiteReference(Path(model))
    if not callable(function := runpy.run_path(f"{file}.py").get(name)):
        raise FacehilError(f"{file}.py has no function {name}.")
    return Reference(function, name.encode() + Path(f"{file}.py").read_bytes())


def _tensor(name: str, details: dict[str, Any]) -> Tensor:
    return Tensor(
        name, np.dtype(details["dtype"]), tuple(details["shape"].tolist()), *details["quantization"]
    )
