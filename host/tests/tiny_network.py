"""Tiny ONNX models, written in protobuf's wire format so that the default tests need no onnx package."""


def _varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)


def _message(*fields):
    encoded = b""
    for number, value in fields:
        if isinstance(value, int):
            encoded += _varint(number << 3) + _varint(value)
        else:
            content = value.encode() if isinstance(value, str) else value
            encoded += _varint(number << 3 | 2) + _varint(len(content)) + content
    return encoded


def _tensor(name, shape):
    sizes = [(1, _message((2 if isinstance(size, str) else 1, size))) for size in shape]
    return _message((1, name), (2, _message((1, _message((1, 1), (2, _message(*sizes)))))))


def node(operator, inputs, output, **lists):
    attributes = [(5, _message((1, k), *((8, v) for v in values), (20, 7))) for k, values in lists.items()]
    return _message(*((1, name) for name in inputs), (2, output), (4, operator), *attributes)


def onnx_model(nodes, shape=(1, 3, 112, 112)):
    """`nodes` lead from "in" to "out"."""
    graph = _message(
        *((1, n) for n in nodes), (2, "tiny"), (11, _tensor("in", shape)), (12, _tensor("out", ()))
    )
    return _message((1, 8), (7, graph), (8, _message((2, 14))))


def thumbnail_model(shape=(1, 3, 112, 112)):
    """An "embedding" that is the picture shrunk eight times."""
    channels_first = node("Transpose", ["in"], "x", perm=[0, 3, 1, 2] if shape[3] == 3 else [0, 1, 2, 3])
    shrink = node("AveragePool", ["x"], "out", kernel_shape=[8, 8], strides=[8, 8])
    return onnx_model([channels_first, shrink], shape)
