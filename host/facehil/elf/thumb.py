"""Thumb instructions, decoded."""

import re
from typing import Any, NamedTuple

FIRST_WIDE_HALFWORD = 0xE800  # this and those above begin an instruction of 32 bits
CONDITION = "(?P<condition>eq|ne|cs|hs|cc|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)?"
_BRANCH = re.compile(rf"b{CONDITION}|cbn?z")
_CALL = re.compile(rf"blx?{CONDITION}")


class Instruction(NamedTuple):
    address: int
    size_bytes: int
    mnemonic: str
    operands: str

    @property
    def is_call(self) -> bool:
        return bool(_CALL.fullmatch(self.mnemonic))

    @property
    def destination(self) -> int | None:
        _, immediate, address = self.operands.rpartition("#")
        return int(address, 0) if immediate and (self.is_call or _BRANCH.fullmatch(self.mnemonic)) else None

    @property
    def leaves(self) -> bool:
        """It returns, or jumps to a place that only its data tells."""
        loads_pc = self.operands.startswith("pc,") or self.operands.endswith("pc}")
        return loads_pc or self.mnemonic.startswith(("bx", "tbb", "tbh"))


def new_decoder() -> Any:
    from capstone import CS_ARCH_ARM, CS_MODE_MCLASS, CS_MODE_THUMB, Cs

    return Cs(CS_ARCH_ARM, CS_MODE_THUMB | CS_MODE_MCLASS)


def decode(decoder: Any, code: bytes, address: int) -> list[Instruction]:
    """Up to the first that it does not know."""
    return [
        Instruction(start, size_bytes, mnemonic.removesuffix(".w"), operands)
        for start, size_bytes, mnemonic, operands in decoder.disasm_lite(code, address)
    ]
