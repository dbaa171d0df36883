"""MobileNetV3-Large (Howard et al. 2019) as an ONNX graph, so that OpenCV runs it without torch."""

from collections.abc import Mapping

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from facehil.embedding.alignment import SIDE_PX

_IMAGENET_MEAN = np.array([0.485, 0.456, 0.406]).reshape(1, 3, 1, 1)
_IMAGENET_DEVIATION = np.array([0.229, 0.224, 0.225]).reshape(1, 3, 1, 1)
_BATCH_NORM_EPSILON = 1e-5
# Each stage's blocks, the stride of its first block, and its activation. The weights give every other size.
# The later stages are left out: they learnt ImageNet's classes, and tell people apart much worse.
_STAGES = ((1, 1, "Relu"), (2, 2, "Relu"), (3, 2, "Relu"), (4, 2, "HardSwish"))


class _Graph:
    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        self.weights = weights
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: str | np.ndarray, **attributes: object) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"{operator}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, value: np.ndarray) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(value.astype(np.float32), name))
        return name

    def convolve(self, source: str, layer: str, norm: str, stride: int = 1) -> str:
        """A convolution with its batch normalisation folded in."""
        kernel = self.weights[f"{layer}.weight"]
        gain, offset, mean, variance = (
            self.weights[f"{norm}.{part}"] for part in ("weight", "bias", "running_mean", "running_var")
        )
        gain = gain / np.sqrt(variance + _BATCH_NORM_EPSILON)
        side = kernel.shape[-1]
        return self.add(
            "Conv",
            source,
            kernel * gain[:, None, None, None],
            offset - mean * gain,
            kernel_shape=[side, side],
            strides=[stride, stride],
            pads=[side // 2] * 4,
            group=len(kernel) if layer.endswith("_dw") else 1,
        )

    def mix(self, source: str, layer: str) -> str:
        weight, bias = self.weights[f"{layer}.weight"], self.weights[f"{layer}.bias"]
        return self.add("Conv", source, weight, bias, kernel_shape=[1, 1])

    def excite(self, source: str, layer: str) -> str:
        squeezed = self.add("Relu", self.mix(self.add("GlobalAveragePool", source), f"{layer}.conv_reduce"))
        gate = self.add("HardSigmoid", self.mix(squeezed, f"{layer}.conv_expand"), alpha=1 / 6, beta=0.5)
        return self.add("Mul", source, gate)

    def block(self, source: str, name: str, stride: int, activation: str) -> str:
        if f"{name}.conv_pwl.weight" not in self.weights:  # the first block does not expand
            spread = self.add(activation, self.convolve(source, f"{name}.conv_dw", f"{name}.bn1"))
            return self.add("Add", source, self.convolve(spread, f"{name}.conv_pw", f"{name}.bn2"))
        wide = self.add(activation, self.convolve(source, f"{name}.conv_pw", f"{name}.bn1"))
        wide = self.add(activation, self.convolve(wide, f"{name}.conv_dw", f"{name}.bn2", stride))
        if f"{name}.se.conv_reduce.weight" in self.weights:
            wide = self.excite(wide, f"{name}.se")
        narrow = self.convolve(wide, f"{name}.conv_pwl", f"{name}.bn3")
        return narrow if name.endswith(".0") else self.add("Add", source, narrow)


def mobilenet_onnx(weights: Mapping[str, np.ndarray]) -> ModelProto:
    """The trunk, from an RGB picture in [-1, 1] to its 80 × 7 × 7 feature map."""
    graph = _Graph(weights)
    value = graph.add("Mul", "face", 0.5 / _IMAGENET_DEVIATION)
    value = graph.add("Add", value, (0.5 - _IMAGENET_MEAN) / _IMAGENET_DEVIATION)
    value = graph.add("HardSwish", graph.convolve(value, "conv_stem", "bn1", stride=2))
    for stage, (blocks, stride, activation) in enumerate(_STAGES):
        for block in range(blocks):
            value = graph.block(value, f"blocks.{stage}.{block}", 1 if block else stride, activation)
    face = helper.make_tensor_value_info("face", TensorProto.FLOAT, [1, 3, SIDE_PX, SIDE_PX])
    features = helper.make_tensor_value_info(value, TensorProto.FLOAT, [1, 80, 7, 7])
    return helper.make_model(
        helper.make_graph(graph.nodes, "mobilenetv3_large", [face], [features], graph.constants),
        opset_imports=[helper.make_opsetid("", 14)],
    )


def separate_gates(model: ModelProto) -> bytes:
    """The model's bytes, with an Identity after each HardSigmoid.

    OpenCV 5.1 fuses HardSigmoid and Mul into HardSwish even when the Mul's other input is another tensor,
    as it is in a squeeze-and-excite gate, and then gives wrong features without a word.
    """
    for index, node in reversed(list(enumerate(model.graph.node))):
        if node.op_type == "HardSigmoid":
            output = node.output[0]
            node.output[0] = f"{output}/unfused"
            model.graph.node.insert(index + 1, helper.make_node("Identity", node.output, [output]))
    return model.SerializeToString()
