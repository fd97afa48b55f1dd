"""What numba kernels are built from."""
