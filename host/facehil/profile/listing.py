"""Annotated disassembly of the hottest functions, and the loops in them."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import capstone
import numpy as np

from facehil.elf import Elf
from facehil.elf.dwarf import SourceLine
from facehil.elf.thumb import new_decoder
from facehil.profile.collect import instruction_bytes
from facehil.profile.loops import find_loops
from facehil.profile.model import Cost, Profile

_MAX_FUNCTIONS = 12
_MAX_INSTRUCTIONS = 1000  # in a function's listing; a longer one keeps its costliest address range
_SMALLEST_SHARE = 0.005


@dataclass
class Instruction:
    address: int
    code: bytes
    cost: Cost = field(default_factory=Cost)
    taken: int = 0  # how often it branched
    text: str = ""
    line: SourceLine | None = None
    follows_gap: bool = False  # code that never ran lies before it
    loop_depth: int = 0


class Loop(NamedTuple):
    """Its cycles leave out its callees'."""

    function: str
    head: Instruction  # runs once in each pass
    instructions: int
    cycles: int
    own_cycles: int  # without its inner loops


class Listing(NamedTuple):
    function: str
    cycles: int
    instructions: list[Instruction]
    left_out: int
    loops: list[Loop]


def hot_listings(profile: Profile) -> list[Listing]:
    """Only instructions that ran are listed, from the traced opcodes, so data is never taken for code."""
    executed = _executed_by_function(profile)
    listings = []
    for name, cycles in list(profile.function_cycles.items())[:_MAX_FUNCTIONS]:
        if cycles >= _SMALLEST_SHARE * profile.cycles:
            shown = _costliest_range(executed[name])
            _disassemble(profile.elf, shown)
            loops = _loops(name, shown, profile.jumps)
            listings.append(Listing(name, cycles, shown, len(executed[name]) - len(shown), loops))
    return listings


def _executed_by_function(profile: Profile) -> dict[str, list[Instruction]]:
    functions: dict[str, dict[int, Instruction]] = defaultdict(dict)
    sums = profile.sums[np.argsort(profile.sums["pc"])]
    sizes = instruction_bytes(sums["opcode"]).tolist()
    for (path, pc, opcode, executions, taken, by_cause), size in zip(sums.tolist(), sizes, strict=True):
        instructions = functions[profile.function_names[profile.paths[path].function]]
        instruction = instructions.setdefault(pc, Instruction(pc, opcode.to_bytes(4, "little")[:size]))
        instruction.taken += taken
        instruction.cost.instructions += executions
        instruction.cost.by_cause += by_cause
    return {name: list(instructions.values()) for name, instructions in functions.items()}


def _costliest_range(instructions: list[Instruction]) -> list[Instruction]:
    if len(instructions) <= _MAX_INSTRUCTIONS:
        return instructions
    running = np.cumsum([0] + [instruction.cost.cycles for instruction in instructions])
    first = int(np.argmax(running[_MAX_INSTRUCTIONS:] - running[:-_MAX_INSTRUCTIONS]))
    return instructions[first : first + _MAX_INSTRUCTIONS]


def _disassemble(elf: Elf, instructions: list[Instruction]) -> None:
    ranges: list[list[Instruction]] = []
    for instruction in instructions:
        instruction.line = elf.debug.line_at(instruction.address)
        instruction.text = f".inst {instruction.code.hex()}"
        if ranges and ranges[-1][-1].address + len(ranges[-1][-1].code) == instruction.address:
            ranges[-1].append(instruction)
        else:
            instruction.follows_gap = bool(ranges)
            ranges.append([instruction])
    decoder = new_decoder()
    decoder.syntax = capstone.CS_OPT_SYNTAX_NOREGNAME
    for address_range in ranges:  # decoded whole, so that an IT block's conditions carry over
        decoded = decoder.disasm_lite(
            b"".join(instruction.code for instruction in address_range), address_range[0].address
        )
        for instruction, (_, _, mnemonic, operands) in zip(address_range, decoded, strict=False):
            if mnemonic.startswith("b") and operands.startswith("#"):
                callee = elf.function_at(target := int(operands[1:], 0))
                operands = callee.label if callee and callee.address == target else operands[1:]
            instruction.text = f"{mnemonic:7} {operands}"


def _loops(function: str, instructions: list[Instruction], jumps: set[tuple[int, int]]) -> list[Loop]:
    by_address = {instruction.address: instruction for instruction in instructions}
    falls = {(i.address, i.address + len(i.code)) for i in instructions if i.cost.instructions > i.taken}
    edges = [edge for edge in jumps | falls if edge[0] in by_address and edge[1] in by_address]
    loops = []
    for head, addresses in sorted(find_loops(edges).items(), key=lambda loop: len(loop[1])):
        body = [by_address[address] for address in addresses]
        cycles = sum(instruction.cost.cycles for instruction in body)
        own_cycles = sum(instruction.cost.cycles for instruction in body if not instruction.loop_depth)
        loops.append(Loop(function, by_address[head], len(body), cycles, own_cycles))
        for instruction in body:
            instruction.loop_depth += 1
    return loops
