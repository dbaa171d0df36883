"""Finding and running the network: the built-in MobileNetV3-Large, or the user's own ONNX embedding."""

import hashlib
import os
import re
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from facehil.embedding.alignment import SIDE_PX
from facehil.errors import FacehilError
from facehil.util.cache import cached
from facehil.util.files import read_limited

MAX_FILE_BYTES = 2**30
NETWORK_VARIABLE = "FACEHIL_NETWORK"
BUILT_IN_NAME = "MobileNetV3-Large"
_REPOSITORY = "timm/mobilenetv3_large_100.ra_in1k"
_WEIGHTS_SHA256 = "f425af34cc1cead2b5d6211f789a1f30b94835dc32f9c0fcc5a916e4fd2dde85"
_INSTALL_EXTRA = "pip install -e '.[network]' in facehil's clone"
_INPUT_SHAPE = re.compile(r'"(.*)",? // <Input> \w+ \[(.*?)\]')
_HARD_SIGMOID_NODE = b'"\x0bHardSigmoid'  # the op_type field in protobuf's wire format


class NetworkUnavailableError(FacehilError):
    """No network can answer. A caller can go on without one, and show the message as the reason."""


class Network:
    """An ONNX graph that takes an RGB face in [-1, 1], channels first or last, and gives a vector."""

    def __init__(self, model: bytes, name: str, trained_on_faces: bool = True) -> None:
        self.name = name
        self.trained_on_faces = trained_on_faces
        self.digest = hashlib.sha256(model).digest()
        try:
            self._net = cv2.dnn.readNetFromONNX(np.frombuffer(model, np.uint8))
            shapes = list(dict(_INPUT_SHAPE.findall(self._net.dump())).values())
        except cv2.error as error:
            raise FacehilError(f"OpenCV cannot read {name} as an ONNX model: {error.err}") from error
        sizes = [int(size) if size.isdigit() else 0 for shape in shapes for size in shape.split(" x ")]
        if len(shapes) != 1 or len(sizes) != 4 or not {sizes[1], sizes[3]} & {1, 3}:
            raise FacehilError(
                f"{name} must take one picture of 1 or 3 channels, but its inputs are {shapes}."
            )
        self._channel_axis = 1 if sizes[1] in (1, 3) else 3
        self._channels = sizes.pop(self._channel_axis)
        self._size_px = (sizes[2] or SIDE_PX, sizes[1] or SIDE_PX)

    def features(self, pictures: Iterable[np.ndarray]) -> NDArray[np.float32]:
        """One unit vector for each aligned grey picture."""
        vectors = np.array([self._run(picture.astype(np.float32)) for picture in pictures], np.float32)
        if not np.isfinite(vectors).all():
            raise FacehilError(
                f"{self.name} gave values that are not numbers. It must take pixels in [-1, 1]."
            )
        return unit_length(vectors)

    def _run(self, picture: np.ndarray) -> np.ndarray:
        levels = picture / 127.5 - 1 if self.trained_on_faces else _without_lighting(picture)
        batch = np.expand_dims(cv2.resize(levels, self._size_px)[None], self._channel_axis)
        self._net.setInput(batch.repeat(self._channels, self._channel_axis))
        try:
            return self._net.forward().flatten()
        except cv2.error as error:
            raise FacehilError(f"OpenCV cannot run {self.name}: {error.err}") from error


def unit_length(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def _without_lighting(picture: np.ndarray) -> np.ndarray:
    """Local contrast in [-1, 1]. A network that has never seen faces does not ignore shadows by itself."""
    detail = np.log(picture + 4)
    detail -= cv2.GaussianBlur(detail, (0, 0), 8)
    return np.tanh(detail / (3 * np.abs(detail).mean() + 1e-3))


def load_network(choice: str | Path | None = None) -> Network:
    """The ONNX file that `choice` or FACEHIL_NETWORK names, none for "none", or else the built-in network."""
    choice = choice or os.environ.get(NETWORK_VARIABLE)
    if choice == "none":
        raise NetworkUnavailableError(f"The network is turned off ({NETWORK_VARIABLE}=none).")
    if choice:
        return _users_network(Path(choice))
    folder = cached(f"mobilenetv3-large-trunk-{_WEIGHTS_SHA256[:8]}", _convert_weights)
    return Network((folder / "model.onnx").read_bytes(), BUILT_IN_NAME, trained_on_faces=False)


def _users_network(path: Path) -> Network:
    if not path.is_file():
        raise FacehilError(f"The network's file {path} does not exist.")
    model = read_limited(path, MAX_FILE_BYTES)
    network = Network(model, path.name)
    if _HARD_SIGMOID_NODE not in model:
        return network
    try:
        import onnx

        from facehil.embedding.mobilenet import separate_gates
    except ImportError as error:
        raise FacehilError(
            f"{path} has HardSigmoid gates, which OpenCV computes wrongly unless the graph is rewritten. "
            f"The network extra does that: {_INSTALL_EXTRA}"
        ) from error
    return Network(separate_gates(onnx.load_from_string(model)), path.name)


def _convert_weights(folder: Path) -> None:
    try:
        from huggingface_hub import hf_hub_download
        from safetensors.numpy import load

        from facehil.embedding.mobilenet import mobilenet_onnx, separate_gates
    except ImportError as error:
        raise NetworkUnavailableError(
            f"No network is installed. Run {_INSTALL_EXTRA}, or set {NETWORK_VARIABLE} to an ONNX embedding."
        ) from error
    try:
        weights = Path(hf_hub_download(_REPOSITORY, "model.safetensors")).read_bytes()
    except OSError as error:
        raise NetworkUnavailableError(f"{_REPOSITORY} could not be downloaded: {error}") from error
    if hashlib.sha256(weights).hexdigest() != _WEIGHTS_SHA256:
        raise NetworkUnavailableError(f"The weights of {_REPOSITORY} do not have the pinned SHA-256.")
    (folder / "model.onnx").write_bytes(separate_gates(mobilenet_onnx(load(weights))))
