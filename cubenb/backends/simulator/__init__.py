"""The back end that runs kernels on NumPy and finds their races."""
