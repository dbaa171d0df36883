"""Exceptions, sleep, and the flags from which profiles are built."""

import numpy as np
import pytest

from facehil.chip import load_board
from facehil.timing import Cause, Flag
from sequences import Case, run_cases

SYSTICK = "poke 0xE000E014, {}; poke 0xE000E018, 0; poke 0xE000E010, 7"
STOP_SYSTICK = "poke 0xE000E010, 0"
NO_FP_STATE = "msr control, r2; isb"
FP_STATE = "vmov s0, r2"
# r4 asks the handler to use the FPU, and r5 to make PendSV pending.
HANDLERS = """
svc_handler:
    cbz r4, 1f
    vmov s0, r2
1:  cbz r5, 2f
    poke 0xE000ED04, 0x10000000
2:  bx lr
    .balign 4
pendsv_handler: bx lr
    .balign 4
systick_handler: bx lr
    .balign 4
maybe_return: it ne; bxne lr; push {r4, lr}; it ne; popne {r4, pc}; pop {r4, pc}
"""


def svc(state, uses_fpu=0, pends=0):
    return Case("svc 0; nop", f"{state}; movs r4, #{uses_fpu}; movs r5, #{pends}")


COSTS = {
    "plain": (svc(NO_FP_STATE), 12 + 10),
    "tail-chained": (svc(NO_FP_STATE, pends=1), 12 + 6 + 10),
    "handler alone uses the FPU": (svc(NO_FP_STATE, uses_fpu=1), 12 + 10),
    "lazy, never saved": (svc(FP_STATE), 12 + 10),
    "lazy, saved": (svc(FP_STATE, uses_fpu=1), 12 + 17 + 17 + 10),
    "lazy, saved and tail-chained": (svc(FP_STATE, uses_fpu=1, pends=1), 12 + 17 + 6 + 17 + 10),
    "not lazy": (svc(f"poke 0xE000EF34, 0x80000000; {FP_STATE}"), 12 + 17 + 17 + 10),
}
CALLS = 400


@pytest.fixture(scope="module")
def run(renode_process, tmp_path_factory):
    cases = {name: case for name, (case, _) in COSTS.items()} | {
        "sleep": Case(f"wfi; {STOP_SYSTICK}", f"{NO_FP_STATE}; {SYSTICK.format(16_000)}"),
        "interrupted": Case(
            f"1: cmp r2, r2; bl maybe_return; udiv r5, r4, r3; subs r4, #1; bne 1b; {STOP_SYSTICK}",
            f"movw r4, #{CALLS}; {SYSTICK.format(97)}",
        ),
    }
    return run_cases(renode_process, tmp_path_factory.mktemp("exceptions"), cases, HANDLERS)


def having(rows, flag):
    return rows[rows["flags"] & flag != 0]


@pytest.mark.parametrize("name", COSTS)
def test_cycles_of_an_exception(run, name):
    assert run.rows(name)["by_cause"][:, Cause.EXCEPTION].sum() == COSTS[name][1]


def test_entries_carry_their_numbers(run):
    rows = run.rows("tail-chained")
    assert having(rows, Flag.EXCEPTION_ENTRY)["exception"].tolist() == [11, 14]
    assert having(rows, Flag.TAIL_CHAINED)["exception"].tolist() == [14]
    assert len(having(rows, Flag.EXCEPTION_RETURN)) == 2
    assert not len(having(rows, Flag.RETURN))


def test_slow_flash_lengthens_an_entry(run):
    (entry,) = having(run.rows("plain", wait_states=5), Flag.EXCEPTION_ENTRY)
    assert entry["by_cause"][Cause.FLASH_CODE] == 6 + 2 * 5 - 9


def test_sleep_is_counted_apart_from_work(run):
    rows = run.rows("sleep")
    assert having(rows, Flag.SLEEP)["sleep_ns"].tolist() == [pytest.approx(1_000_000, rel=0.01)]
    assert rows["cycles"].sum() < 40


def test_interrupts_disturb_neither_calls_nor_it_blocks_nor_divisions(run):
    rows = run.rows("interrupted")
    resumed = rows[np.flatnonzero(rows["flags"] & Flag.EXCEPTION_RETURN) + 1]
    assert len(having(resumed, Flag.SKIPPED)) > 0
    assert len(having(rows, Flag.CALL)) == len(having(rows, Flag.RETURN)) == CALLS
    assert len(having(rows, Flag.SKIPPED)) == 2 * CALLS
    assert len(having(rows, Flag.JUMP)) == CALLS - 1
    assert rows["by_cause"][:, Cause.DIVIDE].sum() == sum(
        4 + (n.bit_length() - 1) // 4 for n in range(1, CALLS + 1)
    )
    assert (rows["cycles"] == rows["cycles_low"]).all()
    assert (rows["cycles"] == rows["by_cause"].sum(axis=1)).all()


@pytest.mark.parametrize("board", ["cortex_m3", "cortex_m33"])
def test_a_handlers_first_instruction_sees_the_entry_on_the_cycle_counter(renode, tmp_path, board):
    counting = "poke 0xE000EDFC, 0x1000000; poke 0xE0001000, 1"
    cases = {"svc": Case("ldr r4, [r6, #4]; svc 0; subs r5, r4; str r5, [r0]", counting)}
    handler = "svc_handler: ldr r5, [r6, #4]; bx lr"
    run = run_cases(renode, tmp_path, cases, handler, load_board(board), "cortex_m3")
    assert 12 + 2 <= run.rows("svc")["value"][-1] <= 12 + 3
