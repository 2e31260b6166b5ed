"""What the tests of kernel fusion share: generated kernels, the oracle, and a run on a real GPU."""
