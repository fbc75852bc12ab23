"""A loop of two kernels that are compiled at run time, by Triton and by NVRTC."""

import cupy
import torch
import triton
import triton.language as tl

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


def main() -> None:
    tensor = torch.zeros(1 << 20, device="cuda")
    array = cupy.zeros(1 << 20, cupy.float32)
    from_nvrtc = cupy.RawKernel(SOURCE, "from_nvrtc", options=("-lineinfo",))
    for _ in range(100):
        from_triton[(4096,)](tensor)
        from_nvrtc((4096,), (256,), (array,))
    torch.cuda.synchronize()


if __name__ == "__main__":
    main()
