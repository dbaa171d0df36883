"""The state that the parts of the pipeline share, and how they charge cycles to an instruction."""

from typing import Any

import numpy as np
from numba import njit

from facehil.timing.rows import Flag

# An address phase, a data phase and a cycle of decoding.
FETCH_TO_EXECUTE_CYCLES = 3
NO_ADDRESS = -1

# Numba takes a plain integer where it cannot take a Flag.
CALL, READ, WRITE, SKIPPED = map(int, (Flag.CALL, Flag.READ, Flag.WRITE, Flag.SKIPPED))
ENTRY, RETURN, TAIL_CHAINED = map(int, (Flag.EXCEPTION_ENTRY, Flag.EXCEPTION_RETURN, Flag.TAIL_CHAINED))

_FIELDS = (
    "now",  # the cycle after the latest instruction's last
    "next_pc",
    "link",  # where the latest call will return to
    "it_left",  # instructions of the IT block still to come
    "bus",  # the part of the address map that was accessed last
    # About the latest instruction:
    "started_at",
    "kind",
    "folds_it",
    "overlapped",  # it started during the last cycle of the one before
    "holds_queue",  # it may take several cycles, so the fetch queue cannot count on moving
    "results",
    "late_results",  # those that come too late for the next instruction's address
    "written_back",
    # About the latest floating-point arithmetic:
    "fpu_free_at",
    "fp_results",
    # About exceptions:
    "is_chaining",
    "fp_save_owed",  # one bit for each nested handler, the innermost lowest
    "fp_restore_owed",  # by the last handler of a chain
)
CORE = np.dtype([(name, "i8") for name in _FIELDS])


def new_core() -> np.void:
    core = np.zeros(1, CORE)[0]
    core["now"], core["next_pc"] = 2 * FETCH_TO_EXECUTE_CYCLES, NO_ADDRESS
    return core


@njit
def spend(core: Any, row: Any, cause: Any, cycles: int) -> None:
    if cycles > 0:
        core.now += cycles
        row.by_cause[cause.value] += cycles
