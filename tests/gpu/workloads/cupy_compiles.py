"""A CuPy loop that puts a changing value into its kernel's source."""

import os

import cupy

values = cupy.zeros(1 << 20, dtype=cupy.float32)
for step in range(12):
    add = cupy.ElementwiseKernel("float32 x", "float32 y", f"y = x + {step}.{os.getpid()}f", "add")
    values = add(values)  # load-in-loop
print(float(values[0]))
