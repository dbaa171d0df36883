"""Where in the firmware's memory a model's input and output lie, and of what type."""

from typing import NamedTuple

import numpy as np

from facehil.elf import Elf
from facehil.elf.c_types import CType, variable_type
from facehil.errors import FacehilError
from facehil.inference.tensors import Tensor
from facehil.targets.capabilities import ReadsMemory

_LITE_TYPES = {1: "<f4", 2: "<i4", 3: "u1", 7: "<i2", 9: "i1"}  # by TfLiteType


class Buffer(NamedTuple):
    address: int
    tensor: Tensor


def find_buffer(elf: Elf, memory: ReadsMemory, name: str, like: Tensor | None) -> Buffer:
    """An array, or what a pointer or a TfLiteTensor pointer leads to. `like` tells what DWARF does not."""
    symbol = elf.symbol(name)
    type_ = variable_type(elf, symbol)
    if type_ is None:
        if like is None:
            raise FacehilError(
                f"{elf.path} does not give the type of {name}. Build it with -g, or give the model."
            )
        return Buffer(symbol.address, Tensor(name, like.dtype, (symbol.size_bytes // like.dtype.itemsize,)))
    if type_.number is not None and not type_.is_pointer:
        return Buffer(symbol.address, Tensor(name, type_.number, type_.shape))
    if type_.is_pointer and not type_.shape:
        pointee, address = type_.pointee, _word(memory, symbol.address)
        if not address:
            raise FacehilError(
                f"{name} is a null pointer after start-up. Name the function that sets it: --setup. "
                "If start-up had not ended, give it more time: --start-s."
            )
        if pointee.number is not None and not pointee.is_pointer:
            shape = pointee.shape or (like.shape if like else None)
            return Buffer(address, Tensor(f"*{name}", pointee.number, shape))
        if {"type", "data", "bytes"} <= pointee.members.keys():
            return _lite_tensor(memory, name, address, pointee)
    raise FacehilError(
        f"{name} is {type_}. Name an array of numbers, or a pointer to one or to a TfLiteTensor."
    )


def _lite_tensor(memory: ReadsMemory, name: str, address: int, record: CType) -> Buffer:
    at = {member: address + offset for member, (offset, _) in record.members.items()}
    if (code := memory.read_memory(at["type"], 1)[0]) not in _LITE_TYPES:
        raise FacehilError(f"{name} has the TfLiteType {code}, which is no float32 or integer.")
    dtype = np.dtype(_LITE_TYPES[code])
    return Buffer(
        _word(memory, at["data"]), Tensor(name, dtype, (_word(memory, at["bytes"]) // dtype.itemsize,))
    )


def _word(memory: ReadsMemory, address: int) -> int:
    return int.from_bytes(memory.read_memory(address, 4), "little")
