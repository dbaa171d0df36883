"""What the pipeline needs to know about an instruction, worked out once for each distinct opcode."""

import functools
from enum import IntEnum
from typing import Any

import capstone
import numpy as np
from capstone import arm
from numba import njit

from facehil.timing.rows import Flag


class Kind(IntEnum):
    SIMPLE = 0  # takes `cycles`, and up to `unsure_cycles` more
    NOP = 1
    IT = 2
    DIVIDE = 3
    FP_ARITHMETIC = 4  # its result comes `cycles` later, and integer code runs meanwhile
    LOAD = 5
    STORE = 6  # with an immediate offset: its data phase hides behind the next instruction
    INDEXED_STORE = 7
    LOAD_MANY = 8
    STORE_MANY = 9


class Target(IntEnum):
    """When a branch's target is known."""

    NONE = 0
    AT_DECODE = 1
    IN_LINK_REGISTER = 2  # at decode, unless the instruction before is writing it
    AT_EXECUTE = 3
    LATE = 4  # in the cycle after the instruction's last
    AFTER_TABLE = 5  # and one more to add the table's entry to PC


INSTRUCTION = np.dtype(
    [
        (name, "i8")
        for name in (
            *("kind", "size_bytes", "cycles", "unsure_cycles", "flags", "folds_it", "it_length", "signed"),
            *("target", "taken_flag", "conditional", "offset"),
            *("words", "access_bytes"),
            # Sets of registers, one bit each:
            *("address_registers", "results", "late_results", "written_back", "fp_operands", "fp_results"),
            "uses_fpu",
        )
    ]
)

LINK_REGISTER = 1 << 14
_SP, _PC = 1 << 13, 1 << 15
_LONGEST_CYCLES = 14  # VDIV's; only a transfer of many registers takes more


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_COMPARISONS = _names("cmp cmn tst teq")
_LONG_RESULTS = _names(
    "umull smull umlal smlal umaal smlalbb smlalbt smlaltb smlaltt smlald smlaldx smlsld smlsldx"
)
_ONE_CYCLE = _names(
    """adc add addw adr and asr bfc bfi bic clz eor lsl lsr mla mls mov movs movt movw mul mvn orn orr rbit
    rev rev16 revsh ror rrx rsb sbc sbfx ssat sub subs subw sxtb sxth ubfx usat uxtb uxth
    pkhbt pkhtb qadd qdadd qdsub qsub sel ssat16 usat16 usad8 usada8 sxtab sxtab16 sxtah sxtb16 uxtab
    uxtab16 uxtah uxtb16 smlabb smlabt smlatb smlatt smlad smladx smlawb smlawt smlsd smlsdx smmla smmlar
    smmls smmlsr smmul smmulr smuad smuadx smulbb smulbt smultb smultt smulwb smulwt smusd smusdx"""
) | {
    prefix + operation
    for prefix in ("s", "q", "sh", "u", "uq", "uh")
    for operation in ("add8", "add16", "sub8", "sub16", "asx", "sax")
}
_NO_RESULT = _names("sev yield clrex pld pli dbg svc")
_ONE_OR_TWO_CYCLES = _names("mrs msr cps cpsid cpsie dmb dsb")
_FP_ACCUMULATING = _names("vmla vmls vnmla vnmls vfma vfms vfnma vfnms")
_FP_ARITHMETIC_CYCLES = {
    **dict.fromkeys(_names("vadd vsub vmul vnmul vcvt vcvtr vcvtb vcvtt"), 1),
    **dict.fromkeys(_FP_ACCUMULATING, 3),
    **dict.fromkeys(_names("vdiv vsqrt"), 14),
}
_FP_MOVES = _names("vmov vabs vneg vcmp vcmpe vmrs vmsr fmstat fconsts")
_MANY = ("ldm", "stm", "push", "pop", "vldm", "vstm", "vpush", "vpop")
_CORE_BITS = {getattr(arm, f"ARM_REG_R{number}"): 1 << number for number in range(16)}
_FP_BITS = {getattr(arm, f"ARM_REG_S{number}"): 1 << number for number in range(32)} | {
    getattr(arm, f"ARM_REG_D{number}"): 3 << 2 * number for number in range(16)
}

_disassembler = capstone.Cs(capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS)
_disassembler.detail = True


def decode_all(opcodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A table of INSTRUCTION, and each opcode's row in it."""
    distinct, table_rows = _number(opcodes)
    return np.frombuffer(b"".join(map(_decode, distinct.tolist())), INSTRUCTION), table_rows


@njit(cache=True, nogil=True)
def _number(opcodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """np.unique and its inverse, without the sort, which would take as long as the model does."""
    slots = 2 * len(opcodes) + 1
    hashed = np.zeros(slots, np.int32)  # a hash table of places in `distinct`, counted from 1
    distinct, numbers, count = np.empty(len(opcodes), np.int64), np.empty(len(opcodes), np.int32), 0
    for place, opcode in enumerate(opcodes):
        slot = (opcode * 0x61C88647 & 0xFFFFFFFF) * slots >> 32
        while hashed[slot] and distinct[hashed[slot] - 1] != opcode:
            slot = (slot + 1) % slots
        if not hashed[slot]:
            distinct[count] = opcode
            hashed[slot] = count = count + 1
        numbers[place] = hashed[slot] - 1
    return distinct[:count], numbers


@functools.lru_cache(maxsize=1 << 17)
def _decode(opcode: int) -> bytes:
    size_bytes = 4 if opcode & 0xF800 >= 0xE800 else 2
    facts = {"size_bytes": size_bytes, "cycles": 1} | _describe(opcode, size_bytes)
    return np.array([facts.get(name, 0) for name in INSTRUCTION.names or ()], "i8").tobytes()


def _describe(opcode: int, size_bytes: int) -> dict[str, int]:
    # Capstone must never see an IT, or it would take the next opcodes for that block's.
    if opcode & 0xFF00 == 0xBF00 and (mask := opcode & 0xF):
        return {"kind": Kind.IT, "it_length": 5 - (mask & -mask).bit_length()}
    for instruction in _disassembler.disasm(opcode.to_bytes(size_bytes, "little"), 0, 1):
        name = instruction.mnemonic.split(".")[0]
        if instruction.id in (arm.ARM_INS_B, arm.ARM_INS_BL):
            return _direct_branch(instruction)
        if name.startswith(("ldr", "str", "vldr", "vstr", "tbb", "tbh", *_MANY)):
            return _transfer(instruction, name)
        if name.startswith("v"):
            facts = _floating_point(instruction, name)
        else:
            facts = _other(instruction, name.removesuffix("s") if instruction.update_flags else name)
        if facts is not None:
            return facts
    return {"unsure_cycles": _LONGEST_CYCLES - 1, "flags": Flag.NO_RULE}


def _registers(operands: list[Any], bits: dict[int, int] = _CORE_BITS) -> int:
    return sum({bits.get(operand.reg, 0) for operand in operands if operand.type == arm.ARM_OP_REG})


def _direct_branch(instruction: Any) -> dict[str, int]:
    is_call = instruction.id == arm.ARM_INS_BL
    return {
        "target": Target.AT_DECODE,
        "taken_flag": Flag.CALL if is_call else Flag.JUMP,
        "conditional": instruction.cc != arm.ARM_CC_AL,
        "offset": instruction.operands[0].imm,
    }


def _other(instruction: Any, name: str) -> dict[str, int] | None:
    operands = instruction.operands
    if name not in _ONE_CYCLE and instruction.insn_name() in _ONE_CYCLE:
        name = instruction.insn_name()
    first = _registers(operands[:1])
    if name in ("cbz", "cbnz"):
        return {"target": Target.AT_EXECUTE, "taken_flag": Flag.JUMP, "conditional": True}
    if name in ("bx", "blx") or (name == "mov" and first == _PC):
        through_link = _registers(operands[-1:]) == LINK_REGISTER
        return {
            "target": Target.IN_LINK_REGISTER if through_link else Target.AT_EXECUTE,
            "taken_flag": Flag.CALL if name == "blx" else Flag.RETURN if through_link else Flag.JUMP,
        }
    if name == "add" and first == _PC:
        return {"target": Target.LATE, "taken_flag": Flag.JUMP}
    if name == "isb":
        return {"target": Target.AT_EXECUTE}
    if name in ("udiv", "sdiv"):
        return {"kind": Kind.DIVIDE, "results": first, "signed": name == "sdiv"}
    if name in ("wfi", "wfe"):
        return {"flags": Flag.SLEEP}
    if name in _NO_RESULT:
        return {}
    if name in _ONE_OR_TWO_CYCLES:
        return {"unsure_cycles": 1, "results": first}
    if name in _LONG_RESULTS:
        return {"results": _registers(operands[:2])}
    folds_it = instruction.size == 2 and name != "mul" and first != _SP
    if name == "nop":
        return {"kind": Kind.NOP, "folds_it": folds_it}
    if name in _COMPARISONS:
        return {"folds_it": folds_it}
    return {"results": first, "folds_it": folds_it} if name in _ONE_CYCLE else None


def _floating_point(instruction: Any, name: str) -> dict[str, int] | None:
    operands = instruction.operands
    if ".f64" in instruction.mnemonic:
        return None
    if name in _FP_ARITHMETIC_CYCLES:
        # A multiply-accumulate reads its addend, the first operand, a cycle late, and never waits for it.
        return {
            "kind": Kind.FP_ARITHMETIC,
            "uses_fpu": True,
            "cycles": _FP_ARITHMETIC_CYCLES[name],
            "fp_operands": _registers(operands[1:], _FP_BITS),
            "fp_results": _registers(operands[:1], _FP_BITS),
        }
    if name not in _FP_MOVES:
        return None
    moves_pair = len(operands) > 2
    to_core = bool(_registers(operands[:1]))
    sources = operands if name.startswith("vcmp") else operands[2:] if moves_pair else operands[1:]
    return {
        "uses_fpu": True,
        "cycles": 2 if moves_pair else 1,
        "results": _registers(operands) if to_core else 0,
        "fp_operands": _registers(sources, _FP_BITS),
    }


def _transfer(instruction: Any, name: str) -> dict[str, int]:
    operands = instruction.operands
    loads = name.removeprefix("v").startswith(("ld", "pop", "tb"))
    index = 0
    if name.endswith(("push", "pop")):
        base, data, writes_back = _SP, operands, True
    elif name.startswith(_MANY):
        base, data, writes_back = _registers(operands[:1]), operands[1:], "!" in instruction.op_str
    else:
        place = next(number for number, operand in enumerate(operands) if operand.type == arm.ARM_OP_MEM)
        base, index = _CORE_BITS[operands[place].mem.base], _CORE_BITS.get(operands[place].mem.index, 0)
        data, writes_back = operands[:place], "!" in instruction.op_str or "]," in instruction.op_str
    core, floats = _registers(data), _registers(data, _FP_BITS)
    words = 2 if name in ("ldrd", "strd") else max(1, core.bit_count() + floats.bit_count())
    is_exclusive = name.startswith(("ldrex", "strex"))
    # Capstone calls a one-register LDR or STR on the stack a POP or PUSH; the 16-bit forms are true ones.
    is_single = words == 1 and not is_exclusive and not (name.startswith(_MANY) and instruction.size == 2)
    stores_as = Kind.INDEXED_STORE if index else Kind.STORE
    kinds = (Kind.LOAD, stores_as) if is_single else (Kind.LOAD_MANY, Kind.STORE_MANY)
    # A load that writes back, as every 16-bit LDM does, cannot pass its last word to the next address.
    blocks_forwarding = writes_back or (name.startswith("ldm") and instruction.size == 2)
    suffix = name.removesuffix("t")[-1] if name.startswith(("ldr", "str", "tb")) else ""
    facts = {
        "kind": kinds[0] if loads else kinds[1],
        "words": 1 if is_exclusive else words,
        "access_bytes": {"b": 1, "h": 2}.get(suffix, 4),
        "address_registers": (base | index) & ~_PC,
        "results": core if loads else 0,
        "late_results": _registers(data[-1:]) if loads and blocks_forwarding else 0,
        "written_back": base if writes_back else 0,
        "uses_fpu": bool(floats),
        "fp_operands": 0 if loads else floats,
    }
    if name.startswith("tb"):
        facts |= {"kind": Kind.LOAD_MANY, "target": Target.AFTER_TABLE, "taken_flag": Flag.JUMP}
    elif loads and core & _PC:
        taken_flag = Flag.RETURN if base == _SP else Flag.JUMP
        facts |= {"kind": Kind.LOAD_MANY, "target": Target.LATE, "taken_flag": taken_flag}
    return facts
