"""A .tflite network on one core. LiteRT runs it in half the time that OpenCV takes."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

import numpy as np

from facehil.errors import FacehilError
from facehil.frontends.downloads.mediapipe import model_file

_STDERR = 2
_stderr_lock = threading.Lock()
_per_thread = threading.local()


def run_network(model: PurePosixPath, picture: np.ndarray) -> list[np.ndarray]:
    networks = vars(_per_thread)
    if model.name not in networks:
        networks[model.name] = LiteNetwork(model_file(model))
    return networks[model.name].run(picture)


class LiteNetwork:
    """It keeps scratch state, so each thread needs its own."""

    def __init__(self, model: Path) -> None:
        try:
            from ai_edge_litert.interpreter import Interpreter
        except ModuleNotFoundError as error:
            raise FacehilError(
                f"{model.name} needs the package ai-edge-litert, which facehil installs on Python 3.14 and "
                "older. Install it, or use the haar detector."
            ) from error

        self._interpreter = Interpreter(model_content=model.read_bytes(), num_threads=1)
        with _stderr_silenced():
            self._interpreter.allocate_tensors()
        self._input = self._interpreter.get_input_details()[0]["index"]
        self._outputs = [output["index"] for output in self._interpreter.get_output_details()]

    def run(self, picture: np.ndarray) -> list[np.ndarray]:
        self._interpreter.set_tensor(self._input, picture[None])
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(output)[0] for output in self._outputs]


@contextmanager
def _stderr_silenced() -> Iterator[None]:
    """LiteRT announces its back end there from C++, and has no setting to stop it."""
    with _stderr_lock, Path(os.devnull).open("wb") as nowhere, os.fdopen(os.dup(_STDERR), "wb") as stderr:
        os.dup2(nowhere.fileno(), _STDERR)
        try:
            yield
        finally:
            os.dup2(stderr.fileno(), _STDERR)
