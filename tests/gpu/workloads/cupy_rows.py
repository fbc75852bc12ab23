"""A CuPy kernel that adds up rows in memory, with both of its arrays in one block of CuPy's pool."""

import cupy

SIZE = 2048
SOURCE = """extern "C" __global__ void rows(const float* values, float* sums, int size) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row < size) for (int column = 0; column < size; ++column) sums[row] += values[row * size + column];
}"""

cupy.empty(2 * SIZE * SIZE, dtype=cupy.float32)
values = cupy.arange(SIZE * SIZE, dtype=cupy.float32)
sums = cupy.zeros(SIZE, dtype=cupy.float32)
rows = cupy.RawKernel(SOURCE, "rows")
for _ in range(10):
    rows((SIZE // 256,), (256,), (values, sums, cupy.int32(SIZE)))
print(hash(tuple(sums.get().tolist())))
