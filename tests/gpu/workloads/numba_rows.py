"""A Numba kernel that adds up rows in memory."""

from typing import Any

import numpy
from numba import cuda

SIZE = 2048


def rows(values: Any, sums: Any) -> None:
    row = cuda.grid(1)
    if row < values.shape[0]:
        for column in range(values.shape[1]):
            sums[row] += values[row, column]


def main() -> None:
    vars(numpy).setdefault("row_stack", numpy.vstack)  # which Numba expects, and NumPy 2.5 has dropped
    values = cuda.to_device(numpy.arange(SIZE * SIZE, dtype=numpy.float32).reshape(SIZE, SIZE))
    sums = cuda.to_device(numpy.zeros(SIZE, dtype=numpy.float32))
    kernel = cuda.jit(rows)
    for _ in range(10):
        kernel[SIZE // 256, 256](values, sums)
    print(hash(tuple(sums.copy_to_host().tolist())))


if __name__ == "__main__":
    main()
