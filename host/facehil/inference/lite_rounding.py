"""Makes LiteRT round an int8 FULLY_CONNECTED as TensorFlow Lite Micro and CMSIS-NN do.

They rescale its sums in fixed point, and LiteRT's reference kernel in double precision, which differs by a
step now and then. Its CONV_2D does use fixed point, so the layer becomes a 1x1 convolution.
"""

from copy import deepcopy
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

_OPERATORS, _OPTIONS = schema.BuiltinOperator, schema.BuiltinOptions
_ABSENT = -1


def with_fixed_point_rounding(content: bytes) -> bytes:
    """`content` is a model that LiteRT has accepted."""
    model = schema.ModelT.InitFromPackedBuf(content, 0)
    for buffer in model.buffers:
        if buffer.offset > 1:  # it lies after the flatbuffer, where packing would lose it
            buffer.data = np.frombuffer(content, np.uint8, buffer.size, buffer.offset)
            buffer.offset = buffer.size = 0
    for graph in model.subgraphs:
        graph.operators = [
            each
            for operator in graph.operators or ()
            for each in (
                _as_convolution(model, graph, operator)
                if _is_int8_dense(model, graph, operator)
                else [operator]
            )
        ]
    builder = flatbuffers.Builder(len(content))
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def _is_int8_dense(model: Any, graph: Any, operator: Any) -> bool:
    code = model.operatorCodes[operator.opcodeIndex]
    if max(code.builtinCode, code.deprecatedBuiltinCode) != _OPERATORS.FULLY_CONNECTED:
        return False
    source, weights, result = (graph.tensors[index] for index in (*operator.inputs[:2], operator.outputs[0]))
    return (
        source.type == weights.type == result.type == schema.TensorType.INT8
        and not weights.sparsity
        and not np.any(weights.quantization.zeroPoint)
    )


def _as_convolution(model: Any, graph: Any, dense: Any) -> list[Any]:
    def reshaped(index: int, *shape: int) -> int:
        graph.tensors.append(tensor := deepcopy(graph.tensors[index]))
        tensor.shape, tensor.shapeSignature = list(shape), None
        return len(graph.tensors) - 1

    def step(code: int, inputs: list[int], output: int, kind: int, options: Any) -> Any:
        model.operatorCodes.append(_made(schema.OperatorCodeT, builtinCode=code, deprecatedBuiltinCode=code))
        return _made(
            schema.OperatorT,
            opcodeIndex=len(model.operatorCodes) - 1,
            inputs=inputs,
            outputs=[output],
            builtinOptionsType=kind,
            builtinOptions=options,
        )

    def reshape(source: int, result: int) -> Any:
        options = _made(schema.ReshapeOptionsT, newShape=graph.tensors[result].shape)
        return step(_OPERATORS.RESHAPE, [source], result, _OPTIONS.ReshapeOptions, options)

    source, weights, bias = (*dense.inputs, _ABSENT)[:3]
    units, depth = graph.tensors[weights].shape
    rows = np.prod(graph.tensors[source].shape) // depth
    image, filters = reshaped(source, 1, 1, rows, depth), reshaped(weights, units, 1, 1, depth)
    sums = reshaped(dense.outputs[0], 1, 1, rows, units)
    graph.tensors[image].buffer = 0
    of_image, of_filters = graph.tensors[image].quantization, graph.tensors[filters].quantization
    if len(of_filters.scale) == 1:  # TFLM then multiplies the two scales in single precision
        of_image.scale, of_filters.scale = [1], of_image.scale * of_filters.scale
    if bias == _ABSENT:
        model.buffers.append(_made(schema.BufferT, data=np.zeros(4 * units, np.uint8)))
        bias = reshaped(filters, units)
        vars(graph.tensors[bias]).update(type=schema.TensorType.INT32, buffer=len(model.buffers) - 1)
    activation = dense.builtinOptions.fusedActivationFunction if dense.builtinOptions else 0
    options = _made(schema.Conv2DOptionsT, strideW=1, strideH=1, fusedActivationFunction=activation)
    return [
        reshape(source, image),
        step(_OPERATORS.CONV_2D, [image, filters, bias], sums, _OPTIONS.Conv2DOptions, options),
        reshape(sums, dense.outputs[0]),
    ]


def _made(kind: type, **fields: object) -> Any:
    vars(record := kind()).update(fields)
    return record
