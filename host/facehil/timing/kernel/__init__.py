"""The timing model itself. numba compiles it into a shared library, which Renode and the host both load.

So the code here allocates nothing, raises nothing, and is imported only to build that library.
"""

from numba import njit

compiled = njit(_nrt=False, error_model="numpy", no_cfunc_wrapper=True)
