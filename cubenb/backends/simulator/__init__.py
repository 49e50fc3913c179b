"""The back end that runs kernels on NumPy and finds their races."""

from cubenb.backends.simulator.backend import SimulatorBackend

__all__ = ["SimulatorBackend"]
