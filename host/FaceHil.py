"""Lets a suite say `Library    FaceHil`."""

from facehil.parallel import keep_blas_to_one_thread

keep_blas_to_one_thread()

from facehil.keywords import FaceHil  # noqa: E402  (it loads NumPy)

__all__ = ["FaceHil"]
