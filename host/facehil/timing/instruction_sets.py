"""Which chips can run the instructions of a trace."""

import re
from collections.abc import Iterable

from facehil.chip import Chip
from facehil.chip.cores import CORES

_FPU, _NEWER = "FPv4", "newer than any modelled chip"
# What an instruction needs, by the first pattern that its bits begin with. Patterns are as in Arm's manual.
_PATTERNS = {
    "1011 .0.1": "ARMv7-M",  # CBZ, CBNZ
    "1011 1111 .... (?!0000)": "ARMv7-M",  # IT
    "(?!111(01|1))": "ARMv6-M",  # all other 16-bit ones
    "11110 ........... 11.1": "ARMv6-M",  # BL
    "11110 011(100.|111.) .... 10.0": "ARMv6-M",  # MSR, MRS
    "11110 0111011 .... 10.0 .... 01": "ARMv6-M",  # barriers
    "1110 1000 110. .... .... .... 1": _NEWER,  # load-acquire and store-release
    "1110 1000 0100 .... 1111": _NEWER,  # TT
    "1110 1110 .... .... .... 1011 ...0": _NEWER,  # double precision
    "1110 1110 1.11 011. .... 1010 .1.0": _NEWER,  # VRINT, and VCVT to double precision
    "1110 11.. .... .... .... 101": _FPU,
    "111. 11": _NEWER,  # FPv5, and other coprocessors
    "1110 1010 110": "ARMv7E-M",  # PKHBT, PKHTB
    "11110 011 .010 .... 0000 .... 00": "ARMv7E-M",  # SSAT16, USAT16
    "1111 1010 0.0. 1111 1111 .... 1": "ARMv7-M",  # SXTH, UXTH, SXTB, UXTB
    "1111 1010 0... .... 1111 .... 1": "ARMv7E-M",  # the other extensions
    "1111 1010 10.1 .... 1111 .... 10": "ARMv7-M",  # REV and its like, CLZ
    "1111 1010 1": "ARMv7E-M",  # parallel and saturating arithmetic, SEL
    "1111 1011 0000": "ARMv7-M",  # MUL, MLA, MLS
    "1111 1011 1... .... .... .... (0000|1111)": "ARMv7-M",  # long multiplies, divisions
    "1111 1011": "ARMv7E-M",
    "": "ARMv7-M",
}


def needs_of(opcodes: Iterable[int]) -> set[str]:
    """An opcode has its first halfword in its low 16 bits."""
    patterns = [(re.compile(pattern.replace(" ", "")), need) for pattern, need in _PATTERNS.items()]
    texts = (f"{opcode & 0xFFFF:016b}{opcode >> 16:016b}" for opcode in set(opcodes))
    return {next(need for pattern, need in patterns if pattern.match(bits)) for bits in texts}


def can_run(chip: Chip, needs: set[str]) -> bool:
    core = CORES[chip.core]
    return needs <= {*core.runs, *(core.fpus if chip.has_fpu else ())}
