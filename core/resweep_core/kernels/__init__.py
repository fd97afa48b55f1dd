"""The loops that numba compiles. Only modules that define kernels import numba."""
