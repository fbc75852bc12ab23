"""A loop of kernels that are compiled at run time, by Triton, NVRTC and Numba."""

import math

import cupy
import numpy
import torch
import triton
import triton.language as tl
from numba import cuda

# numba-cuda needs this name, which NumPy 2.5 has dropped.
vars(numpy).setdefault("row_stack", numpy.vstack)

SOURCE = """extern "C" __global__ void from_nvrtc(float* data) {
  float value = data[blockIdx.x * blockDim.x + threadIdx.x];
  for (int step = 0; step < 200; ++step)
    value = cosf(value) + sqrtf(value + 2);
  data[blockIdx.x * blockDim.x + threadIdx.x] = value;
}"""


@triton.jit
def from_triton(data):  # type: ignore[no-untyped-def]  # Triton reads annotations
    places = data + tl.program_id(0) * 256 + tl.arange(0, 256)
    values = tl.load(places)
    for _ in range(200):
        values = tl.cos(values) + tl.sqrt(values + 2)  # hot
    tl.store(places, values)


@cuda.jit(lineinfo=True)
def from_numba(data):  # type: ignore[no-untyped-def]
    value = data[cuda.grid(1)]
    for _ in range(50):
        value = math.cos(value) + math.sqrt(value + 2)  # hot in Numba
    data[cuda.grid(1)] = value


def main() -> None:
    tensor = torch.zeros(1 << 20, device="cuda")
    array = cupy.zeros(1 << 20, cupy.float32)
    from_nvrtc = cupy.RawKernel(SOURCE, "from_nvrtc", options=("-lineinfo",))
    on_device = cuda.as_cuda_array(array, sync=False)
    for _ in range(100):
        from_numba[4096, 256](on_device)
        from_triton[(4096,)](tensor)
        from_nvrtc((4096,), (256,), (array,))
    torch.cuda.synchronize()


if __name__ == "__main__":
    main()
