"""Where a call's arguments and result go, by the Procedure Call Standard for the Arm Architecture."""

import hashlib
import numbers
import operator
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from facehil.elf import Elf, Symbol
from facehil.elf.c_types import VOID, CType, Prototype, prototype, variable_type
from facehil.elf.lookup import find_symbol
from facehil.elf.names import original_of
from facehil.errors import FacehilError

# For a pointer: an address, a symbol's name, None, or bytes to copy onto the stack.
Argument = int | float | str | bytes | bytearray | np.ndarray | np.generic | None

_CORE_BYTES, _FP_REGISTERS, _STACK_ALIGNMENT_BYTES = 16, 16, 8
_INT, _DOUBLE = CType("int", np.dtype("<i4")), CType("double", np.dtype("<f8"))
_FLOAT, _POINTER = CType("float", np.dtype("<f4")), CType("a pointer", np.dtype("<u4"), is_pointer=True)


@dataclass
class Frame:
    sp: int
    result: CType
    uses_fp_registers: bool
    core_registers: bytes = b""
    fp_registers: bytearray = field(default_factory=lambda: bytearray(4 * _FP_REGISTERS))
    stack: bytes = b""  # from `sp` up
    buffers: list[tuple[int, bytes | bytearray | np.ndarray]] = field(default_factory=list)  # by address

    def returned(self, core_registers: bytes, fp_registers: bytes) -> int | float | None:
        if (number := self.result.number) is None:
            return None
        registers = fp_registers if number.kind == "f" and self.uses_fp_registers else core_registers
        return np.frombuffer(registers, number, 1).item()


def lay_out(elf: Elf, function: Symbol, arguments: Sequence[Argument], sp: int) -> Frame:
    """Types come from DWARF. Without it they are int and float, or those of NumPy's scalars."""
    declared = prototype(elf, function) or Prototype(_INT, tuple(map(_type_like, arguments)), False)
    _check(function, declared, arguments)
    frame = Frame(sp, declared.result, elf.is_hard_float and not declared.is_variadic)
    extra = (_type_like(each) for each in arguments[len(declared.parameters) :])
    types = (*declared.parameters, *(_DOUBLE if _is_float(each) else each for each in extra))
    free_fp = list(range(_FP_REGISTERS)) if frame.uses_fp_registers else []
    for place, (argument, type_) in enumerate(zip(arguments, types, strict=True), 1):
        what = f"Argument {place} of {function.label}"
        if isinstance(argument, np.ndarray) and type_.is_pointer and type_.entry:
            _check_elements(argument, type_.pointee, what)
        content = _encode(_pointer(elf, frame, argument) if type_.is_pointer else argument, type_, what)
        words = len(content) // 4
        if _is_float(type_) and frame.uses_fp_registers:
            first = next((n for n in free_fp if n % words == 0 and n + words - 1 in free_fp), None)
            if first is not None:
                frame.fp_registers[4 * first : 4 * (first + words)] = content
                free_fp = [number for number in free_fp if not first <= number < first + words]
                continue
            free_fp = []
        else:
            frame.core_registers += bytes(-len(frame.core_registers) % len(content))
            if len(frame.core_registers) < _CORE_BYTES:
                frame.core_registers += content
                continue
        frame.stack += bytes(-len(frame.stack) % len(content)) + content
    frame.sp = (frame.sp - len(frame.stack)) & -_STACK_ALIGNMENT_BYTES
    return frame


def digest_of(arguments: Sequence[Argument]) -> str:
    texts = (each.tobytes() if isinstance(each, np.ndarray) else each for each in arguments)
    return hashlib.sha256(" ".join(map(str, texts)).encode()).hexdigest()[:8] if arguments else ""


def encode_variable(elf: Elf, name: str, value: float) -> bytes:
    symbol = find_symbol(elf, name)
    type_ = variable_type(elf, symbol)
    if type_ is None and symbol.size_bytes in (1, 2, 4, 8) and isinstance(value, numbers.Integral):
        number = np.dtype(f"<{'i' if value < 0 else 'u'}{symbol.size_bytes}")
        type_ = CType(number.name, number)
    if type_ is None or type_.number is None or type_.shape:
        raise FacehilError(f"{name} is {type_ or 'of an unknown type'}, not a number. Write it as bytes.")
    return _encode(value, type_, name)[: type_.number.itemsize]


def _check(function: Symbol, declared: Prototype, arguments: Sequence[Argument]) -> None:
    name, wanted = function.label, len(declared.parameters)
    if original_of(function.name) != function.name or not declared.is_callable:
        raise FacehilError(
            f"{function.name} is the compiler's own variant, with other arguments. "
            "Mark the function __attribute__((used))."
        )
    if len(arguments) < wanted or (len(arguments) > wanted and not declared.is_variadic):
        listed = ", ".join(map(str, declared.parameters)) or "void"
        raise FacehilError(f"{name} takes {wanted} arguments ({listed}), and {len(arguments)} were given.")
    for type_ in (declared.result, *declared.parameters):
        if (type_.number is None and type_.name != VOID.name) or type_.shape:
            raise FacehilError(f"{name} passes {type_} by value. Only numbers and pointers can be passed.")


def _check_elements(array: np.ndarray, element: CType, what: str) -> None:
    """Bytes may stand for anything. NumPy's own choice, of 8 bytes an element, is seldom meant as bytes."""
    if (wanted := element.number) is None or array.itemsize == 1 or array.dtype.names:
        return
    is_alike = array.itemsize == wanted.itemsize and (array.dtype.kind == "f") == _is_float(element)
    if not is_alike and (wanted.itemsize > 1 or array.itemsize == 8):
        raise FacehilError(
            f"{what} points to {element}, and the array holds {array.dtype}. "
            f"Give it the dtype {wanted}, or pass bytes."
        )


def _type_like(argument: Argument) -> CType:
    if isinstance(argument, np.generic):
        return CType(argument.dtype.name, argument.dtype)
    return _FLOAT if isinstance(argument, float) else _INT if isinstance(argument, int) else _POINTER


def _is_float(type_: CType) -> bool:
    return type_.number is not None and type_.number.kind == "f"


def _pointer(elf: Elf, frame: Frame, argument: Argument) -> Argument:
    if isinstance(argument, str):
        symbol = find_symbol(elf, argument)
        return symbol.address | (symbol.kind == "function")
    if isinstance(argument, bytes | bytearray | np.ndarray):
        argument = argument + b"\0" if isinstance(argument, bytes) else argument  # it may be a C string
        frame.sp = (frame.sp - memoryview(argument).nbytes) & -_STACK_ALIGNMENT_BYTES  # type: ignore[arg-type]
        frame.buffers.append((frame.sp, argument))
        return frame.sp
    return 0 if argument is None else argument


def _encode(value: Argument, type_: CType, what: str) -> bytes:
    """In whole words."""
    assert type_.number is not None
    if _is_float(type_) and isinstance(value, numbers.Real):
        return np.array(value, type_.number).tobytes().ljust(4, b"\0")
    if not isinstance(value, numbers.Integral):
        raise FacehilError(f"{what} is {type_}, so it cannot be a {type(value).__name__}.")
    whole, limits = operator.index(value), np.iinfo(type_.number)
    if not limits.min <= whole <= (2**32 - 1 if type_ is _INT else limits.max):
        raise FacehilError(f"{what} is {type_}, which cannot hold {whole}.")
    return whole.to_bytes(max(type_.number.itemsize, 4), "little", signed=whole < 0)
