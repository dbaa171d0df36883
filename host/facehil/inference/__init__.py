"""Labelled data through the model in any image: accuracy, cycles for each layer, and memory."""

from facehil.inference.gating import check
from facehil.inference.result import Inference
from facehil.inference.run import infer
from facehil.inference.shards import merge, save

__all__ = ["Inference", "check", "infer", "merge", "save"]
