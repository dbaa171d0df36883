"""From the device's outputs to each sample's class and its agreement with the reference."""

import numpy as np

from facehil.errors import FacehilError
from facehil.inference.data import MOST_CLASSES
from facehil.inference.reference import Reference
from facehil.inference.result import OUTCOME
from facehil.inference.runner import COST, Outputs
from facehil.inference.samples import Samples
from facehil.inference.tensors import classes_of
from facehil.inference.workers import Job


class Scorer:
    def __init__(
        self,
        samples: Samples,
        truth: np.ndarray,
        names: dict[int, str],
        reference: Reference | None,
        tolerance: float | None,
    ) -> None:
        self.outcomes = np.zeros(len(truth), OUTCOME)
        self.outcomes["number"], self.outcomes["truth"] = np.arange(len(truth)), truth
        self.differences: dict[int, str] = {}
        self._samples, self._names, self._reference, self._tolerance = samples, names, reference, tolerance
        self._classes: range | None = None  # unknown where the output is the class itself

    def add(self, batch: list[Job], outputs: Outputs) -> None:
        values, numbers = outputs.values, [job.number for job in batch]
        model = self._reference.output if self._reference else None
        is_like_the_model = model and (model.dtype, model.count) == (values.dtype, values.shape[1])
        real = model.dequantise(values) if model and is_like_the_model else values
        is_class = real.shape[1] == 1 and real.dtype.kind != "f"
        if self._classes is None and not is_class:
            self._check_labels(range(max(values.shape[1], 2)))
        answers = classes_of(real, is_class)
        self.outcomes["answer"][numbers] = answers
        for field in COST.names or ():
            self.outcomes[field][numbers] = outputs.costs[field]
        for job, row, answer in zip(batch, values, answers, strict=True) if self._reference else ():
            assert self._reference
            ours = self._reference.run(job.for_reference)
            if words := self._reference.difference(ours, row, answer, self._tolerance, outputs.printed_step):
                self.differences[job.number] = words

    def class_names(self) -> dict[int, str]:
        numbers = self._classes or np.unique(self.outcomes["truth"]).tolist()
        return {number: str(number) for number in numbers} | self._names

    def _check_labels(self, classes: range) -> None:
        self._classes, truth = classes, self.outcomes["truth"]
        if len(classes) > MOST_CLASSES:
            raise FacehilError(f"The model has {len(classes):,} classes, and the limit is {MOST_CLASSES:,}.")
        if self._names and len(self._names) != len(classes):
            raise FacehilError(
                f"The model has {len(classes)} classes, and {self._samples.path} {len(self._names)}. "
                "Name all the model's, in its order, with --classes."
            )
        if len(outside := np.flatnonzero((truth < 0) | (truth >= len(classes)))):
            raise FacehilError(
                f"The model's classes are 0 to {len(classes) - 1}, and {self._samples.name(outside[0])} "
                f"of {self._samples.path} has the label {truth[outside[0]]}."
            )
