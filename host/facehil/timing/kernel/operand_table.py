"""For the Cortex-M33: which registers an instruction reads, and when its result is ready.

The patterns are as in decode_table.py. `a` and `b` mark operands that are needed at once, which an addend, a
stored value and a value for the FPU are not. A transfer's are the registers of its address.
"""

from enum import IntEnum

import numpy as np

from facehil.timing.kernel.decode_table import places


class Issue(IntEnum):
    PLAIN = 0
    SETS_FLAGS = 1  # of a 16-bit instruction, outside an IT block
    LATE = 2  # its result takes two cycles
    SLOW = 3  # and so does the instruction, because it sets the flags too
    UNMEASURED = 4  # late, and perhaps slow


_PATTERNS = {
    "000110. bbb aaa ...": Issue.SETS_FLAGS,  # ADD, SUB
    "000.. ..... aaa ...": Issue.SETS_FLAGS,  # with an immediate, and shifts
    "00100": Issue.SETS_FLAGS,  # MOV
    "001.. aaa": Issue.SETS_FLAGS,
    "010000 1101 aaa bbb": Issue.SLOW,  # MUL
    "010000 1001 aaa": Issue.SETS_FLAGS,  # RSB
    "010000 1111 aaa": Issue.SETS_FLAGS,  # MVN
    "010000 .... aaa bbb": Issue.SETS_FLAGS,
    "010001 00 b aaaa bbb": Issue.PLAIN,  # ADD
    "010001 01 b aaaa bbb": Issue.SETS_FLAGS,  # CMP
    "010001 1. . aaaa": Issue.PLAIN,  # MOV, BX, BLX
    "1011 .0.1 ..... aaa": Issue.PLAIN,  # CBZ, CBNZ
    "1011 .010 .. aaa": Issue.PLAIN,  # extensions and reversals
    # With a shifted register
    "1110101 0010 . 1111 .... .... .... bbbb": Issue.PLAIN,  # MOV and shifts
    "1110101 0110 . aaaa .... .... .... bbbb": Issue.LATE,  # PKHBT, PKHTB
    "1110101 .... . aaaa .000 .... 0000 bbbb": Issue.PLAIN,  # by nothing
    "1110101 .... . aaaa .... .... .... bbbb": Issue.LATE,
    # With an immediate, which is late if it is rotated
    "11110 . 0 001. . 1111 0": Issue.PLAIN,  # MOV, MVN
    "11110 0 0 .... . aaaa 00": Issue.PLAIN,
    "11110 . 0 .... 1 aaaa 0": Issue.SLOW,
    "11110 . 0 .... 0 aaaa 0": Issue.LATE,
    "11110 . 1 0.100 .... 0": Issue.PLAIN,  # MOVW, MOVT
    "11110 . 1 1.0.0 aaaa 0": Issue.LATE,  # saturation
    "11110 . 1 ..... aaaa 0": Issue.PLAIN,
    # With registers
    "11111010 0... aaaa 1111 .... 0000 bbbb": Issue.PLAIN,  # shifts
    "11111010 0... 1111 1111 .... 1... bbbb": Issue.PLAIN,  # extensions
    "11111010 0... .... 1111 .... 1... bbbb": Issue.LATE,  # that add
    "11111010 10.1 .... 1111 .... 10.. bbbb": Issue.PLAIN,  # reversals, CLZ
    "11111010 1... aaaa 1111 .... .... bbbb": Issue.LATE,  # parallel and saturating arithmetic
    "111110110 ... aaaa .... .... .... bbbb": Issue.LATE,  # multiplies
    "111110111 0.1 aaaa .... .... 1111 bbbb": Issue.PLAIN,  # divisions
    "111110111 ... aaaa .... .... .... bbbb": Issue.UNMEASURED,  # long multiplies
    "11101110 000 1 .... .... 1010 ...1": Issue.LATE,  # VMOV to a core register
    "": Issue.PLAIN,
}
OPERANDS = np.array(
    [(*(places(bits, marks) for marks in ("01", "1", "a", "b")), issue) for bits, issue in _PATTERNS.items()],
    np.dtype([(name, "i8") for name in ("mask", "value", "first", "second", "issue")], align=True),
)
