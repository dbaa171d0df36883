"""The timing model itself. numba compiles it into a shared library, which Renode and the host both load.

So the code here allocates nothing, raises nothing, and is imported only to build that library.
"""

from typing import Any

from numba import njit

OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}
compiled = njit(**OPTIONS, no_cfunc_wrapper=True)  # type: ignore[call-overload]
