"""Runs short assembly sequences on Renode, many in one image, and gives the timing model's rows for each."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from facehil.elf import read_elf
from facehil.timing import Trace, capture, model_cycles
from small_images import link

_HANDLERS = {3: "hard_fault", 11: "svc_handler", 14: "pendsv_handler", 15: "systick_handler"}

# Every sequence starts with r0 and r1 pointing to two words of SRAM that hold their own addresses, r2 = 0,
# r3 = 1, the flags saying "equal", and a full fetch queue at the start of a flash line.
_START = """
    .syntax unified
    .thumb
    {fpu}
    .macro put register, value
        movw \\register, #:lower16:\\value
        movt \\register, #:upper16:\\value
    .endm
    .macro poke address, value
        put r6, \\address
        put r7, \\value
        str r7, [r6]
    .endm
    .section .vectors, "a"
    .word stack_top, reset
    {vectors}
    .text
    .global reset
    .thumb_func
reset:
    poke 0xE000ED88, 0xF00000
    isb
"""
_CASE = """
    put r0, 0x20010000
    add r1, r0, #0x400
    str r0, [r0]
    str r1, [r1]
    movs r2, #0
    movs r3, #1
    {before}
    cmp r2, r2
    .balign 16
    nop.w
    nop.w
    nop.w
    udiv r12, r3, r3
start_{number}:
    {body}
end_{number}:
    mov r12, r12
"""


class Case(NamedTuple):
    body: str  # statements, separated by semicolons or lines
    before: str = ""


@dataclass
class Run:
    trace: Trace
    addresses: dict[str, int]
    names: list

    def rows(self, name, **settings):
        rows = np.concatenate(list(model_cycles(self.trace, **settings)))
        number = self.names.index(name)
        start, end = (
            np.flatnonzero(rows["pc"] == self.addresses[f"{e}_{number}"])[0] for e in ("start", "end")
        )
        return rows[start:end]

    def cycles(self, name, **settings):
        return int(self.rows(name, **settings)["cycles"].sum())


def assemble(folder, text, elsewhere="", cpu="cortex_m4"):
    """An image that runs `text` and then sleeps. `elsewhere` holds handlers, functions and tables."""
    vectors = (_HANDLERS.get(number, "") for number in range(2, 16))
    words = "; ".join(
        f".word {name} + 1" if name and f"{name}:" in elsewhere else ".word 0" for name in vectors
    )
    fpu = ".fpu fpv4-sp-d16" if cpu == "cortex_m4" else ""
    start = _START.format(vectors=words, fpu=fpu)
    source = f"{start}\n{text}\nasleep: wfi; b asleep\n.ltorg\n.balign 16\n{elsewhere}\n"
    elf = link(folder, {"image.s": source}, flags=[f"-mcpu={cpu}"])
    return elf, {symbol.name: symbol.address for symbol in read_elf(elf).symbols}


def run_cases(target, folder, cases, elsewhere="", board=None, cpu="cortex_m4"):
    texts = (_CASE.format(number=n, body=c.body, before=c.before) for n, c in enumerate(cases.values()))
    elf, addresses = assemble(folder, "".join(texts), elsewhere, cpu)
    target.boot(elf, board)
    with capture(target, folder / "trace") as trace:
        target.run_for(0.03)
    return Run(trace, addresses, list(cases))
