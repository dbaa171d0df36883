"""Figures measured on Cortex-M4 silicon, rebuilt in our own assembly. docs/timing.md names the sources."""

import pytest

from facehil.timing import Cause
from sequences import Case, run_cases

# The cycles that one more repetition adds.
STEPS = {
    "independent loads": ("ldr r4, [r0]", 1),
    "pointer chase": ("ldr r0, [r0]", 2),
    "wide loads, each indexed by the last": ("ldr.w r4, [r0, r2]; ldr.w r0, [r4, r2]", 4),
    "add, then an unrelated load": ("adds r5, r5, r3; ldr r4, [r0]", 3),
    "add, then a load through it": ("adds r4, r0, r2; ldr r5, [r4]", 4),
    "the same, wide": ("add.w r4, r0, r2; ldr.w r5, [r4]", 4),
    "the same, as the index": ("adds r4, r2, r2; ldr r5, [r0, r4]", 4),
    "post-indexed loads on one base": ("ldr r4, [r0], #4", 2),
    "post-indexed loads on two bases": ("ldr r4, [r0], #4; ldr r5, [r1], #4", 2),
    "stores": ("str r4, [r0, #4]", 1),
    "post-indexed stores on one base": ("str r4, [r0], #4", 2),
    "post-indexed stores on two bases": ("str r4, [r0], #4; str r4, [r1], #4", 2),
    "ldrd": ("ldrd r4, r5, [r0]", 3),
    "strd": ("strd r4, r5, [r0]", 3),
    "wide multiplies": ("mul r4, r3, r3; mla r5, r3, r3, r4", 2),
    "load and nop": ("ldr r4, [r0]; nop", 2),
    "load and cmp": ("ldr r4, [r0]; cmp r2, r3", 3),
    "load and store, beside an add": ("ldr r4, [r0]; str r4, [r1]; adds r5, r5, r3", 2 + 1),
    "load and store, then a load that waits for it": ("ldr r4, [r0]; str r4, [r1]", 2 + 1),
    "store with a register offset": ("str r4, [r0, r2]", 2),
    "the same and a nop": ("str r4, [r0, r2]; nop", 2),
    "the same after a load": ("ldr r4, [r0]; str r4, [r1, r2]", 3),
    "loads from SRAM and from the core's registers": ("ldr r4, [r0]; ldr r5, [r6]", 4),
}

# The cycles of the whole sequence.
TOTALS = {
    **{f"pop of {n + 1}": (Case(f"pop {{r0-r{n}}}", f"sub sp, #{4 * n + 4}"), n + 2) for n in range(1, 6)},
    "pop of 1": (Case("pop {r0}", "sub sp, #4"), 2),
    "wide push and pop": (Case("push {r4-r11}; pop {r4-r11}"), 18),
    **{name: (Case(f"{name} r4, r5, r0, r1"), 1) for name in ("umull", "smull", "umlal", "smlal")},
    **{f"{name} of zero": (Case(f"{name} r4, r2, r3"), 2) for name in ("udiv", "sdiv")},
    **{f"{name} by zero": (Case(f"{name} r4, r3, r2"), 2) for name in ("udiv", "sdiv")},
    **{f"{name} 1 / 2": (Case(f"{name} r4, r3, r5", "movs r5, #2"), 3) for name in ("udiv", "sdiv")},
    **{
        f"{name} {16**n:#x} / 1": (Case(f"{name} r5, r5, r3", f"put r5, {16**n}"), 5 + n)
        for name in ("udiv", "sdiv")
        for n in range(8)
    },
    "sdiv -256 / 1": (Case("sdiv r4, r5, r3", "put r5, 0xFFFFFF00"), 7),
    "sdiv 128 / -1": (Case("sdiv r4, r5, r6", "movs r5, #128; subs r6, r2, r3"), 7),
    "udiv in mid-block, overwriting both operands": (
        Case("lsls r5, r3, #16; udiv r5, r5, r3; movs r5, #0"),
        11,
    ),
    "skipped udiv": (Case("nop.w; it ne; udivne r4, r0, r3"), 3),
    **{f"str at {n} mod 4": (Case(f"str.w r4, [r0, #{n}]"), 1 + extra) for n, extra in enumerate((0, 2, 1))},
    **{
        f"strh at {n} mod 4": (Case(f"strh.w r4, [r0, #{n}]"), 1 + extra) for n, extra in enumerate((0, 1, 0))
    },
    **{f"ldr at {n} mod 4": (Case(f"ldr.w r4, [r0, #{n}]"), 2 + extra) for n, extra in enumerate((0, 2, 1))},
    "branch to an aligned wide instruction": (Case("nop; b 1f; .balign 8; 1: nop.w"), 4),
    "branch to a wide instruction at 2 mod 4": (Case("nop; b 1f; .balign 8; nop; 1: nop.w"), 5),
    "branch not taken": (Case("bne 1f; nop; 1:"), 2),
    "cbz taken": (Case("cbz r2, 1f; nop; nop; nop; 1:"), 3),
    "call and return": (Case("bl leaf"), 4),
    "call and return through the stack": (Case("bl stacking"), 2 + 3 + 6),
    "load of pc": (Case("ldr pc, [r0]; nop.w; 1:", "put r4, 1f + 1; str r4, [r0]"), 5),
    "table branch": (Case("tbb [pc, r2]; .byte 2, 2, 2, 2"), 6),
    "two wide instructions at 2 mod 4": (Case("ldr r4, [r0]; .rept 2; add.w r5, r5, r3; .endr"), 4),
    "three wide instructions at 2 mod 4": (Case("ldr r4, [r0]; .rept 3; add.w r5, r5, r3; .endr"), 6),
    "nine wide instructions at 2 mod 4": (Case("ldr r4, [r0]; .rept 9; add.w r5, r5, r3; .endr"), 12),
    "nine aligned wide instructions": (Case("ldr.w r4, [r0]; .rept 9; add.w r5, r5, r3; .endr"), 11),
    "vmov of one register": (Case("vmov s0, r2"), 1),
    "vmov of a pair": (Case("vmov s0, s1, r2, r3"), 2),
    # Arm's figures and GCC's, not measurements:
    "independent vadds": (Case("vadd.f32 s0, s1, s2; vadd.f32 s3, s1, s2"), 2),
    "dependent vadds": (Case("vadd.f32 s0, s1, s2; vadd.f32 s3, s0, s2"), 3),
    "a product as the addend": (Case("vmul.f32 s0, s1, s2; vfma.f32 s0, s1, s2; vneg.f32 s4, s5"), 5),
    "vdiv and its use": (Case("vdiv.f32 s0, s1, s2; vmov r4, s0"), 16),
    "integer work hides in a vdiv": (Case("vdiv.f32 s0, s1, s2; .rept 10; nop; .endr; vmov r4, s0"), 16),
    "vldr of a pair": (Case("vldr d0, [r0]"), 3),
    "vpush and vpop": (Case("vpush {d8-d9}; vpop {s16-s19}"), 10),
}

# The cycles of an IT after each of these.
LEADS = {
    **dict.fromkeys(("add r4, r5", "mov r4, r5", "cmp r4, r5", "nop"), 0),
    **dict.fromkeys(
        ("add.w r4, r4, r5", "nop.w", "ldr r4, [r0]", "str r4, [r1]", "muls r4, r5", "add sp, #0"), 1
    ),
}

FUNCTIONS = "leaf: bx lr; .balign 4; stacking: push {r4, lr}; pop {r4, pc}"
FEW, MANY = 4, 12


@pytest.fixture(scope="module")
def run(renode_process, tmp_path_factory):
    cases = {name: case for name, (case, _) in TOTALS.items()}
    for name, (text, _) in STEPS.items():
        cases |= {(name, n): Case(f".rept {n}; {text}; .endr", "put r6, 0xE000ED00") for n in (FEW, MANY)}
    cases |= {lead: Case(f".rept 4; {lead}; it eq; orreq.w r7, r7, #1; .endr") for lead in LEADS}
    for passes in (FEW, MANY):
        loop = "1: .rept 17; nop.w; .endr; subs.w r4, r4, #1; bne.w 1b"
        cases["loop", passes] = Case(loop, f"movs r4, #{passes}")
    return run_cases(renode_process, tmp_path_factory.mktemp("facts"), cases, FUNCTIONS)


def step(run, name):
    return (run.cycles((name, MANY)) - run.cycles((name, FEW))) / (MANY - FEW)


@pytest.mark.parametrize("name", STEPS)
def test_cycles_for_each_repetition(run, name):
    assert step(run, name) == STEPS[name][1]


@pytest.mark.parametrize("name", TOTALS)
def test_cycles_of_a_sequence(run, name):
    rows = run.rows(name)
    assert rows["cycles"].sum() == rows["cycles_low"].sum() == TOTALS[name][1]


@pytest.mark.parametrize("lead", LEADS)
def test_it_folds_only_into_simple_narrow_instructions(run, lead):
    assert run.rows(lead)["by_cause"][1::3, Cause.EXECUTE].tolist() == [LEADS[lead]] * 4


def test_an_aligned_loop_of_nineteen_wide_instructions_takes_twenty_cycles(run):
    assert step(run, "loop") == 20


def test_stalls_are_put_down_to_their_causes(run):
    def causes(name):
        return {cause: n for cause, n in zip(Cause, run.rows(name)["by_cause"].sum(axis=0), strict=True) if n}

    assert causes(("add, then a load through it", FEW)) == {
        Cause.EXECUTE: 8,
        Cause.MEMORY: 4,
        Cause.ADDRESS: 4,
    }
    assert causes("branch to a wide instruction at 2 mod 4") == {
        Cause.EXECUTE: 3,
        Cause.BRANCH: 1,
        Cause.FETCH: 1,
    }
    assert causes("udiv 1 / 2") == {Cause.EXECUTE: 1, Cause.DIVIDE: 2}
    assert causes("vdiv and its use") == {Cause.EXECUTE: 2, Cause.FPU: 14}
