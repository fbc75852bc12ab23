"""Lets Triton time five tile sizes and cuDNN search, and prints how far Triton's times exceed their medians.

The first figure is for the very first time, and the second for the longest other, both in microseconds.
"""

import statistics

import torch
import triton
import triton.language as tl


@triton.jit
def double(values: tl.tensor, tile: tl.constexpr) -> None:
    at = values + tl.program_id(0) * tile + tl.arange(0, tile)
    tl.store(at, 2 * tl.load(at))


def main() -> None:
    values = torch.zeros(1 << 24, device="cuda")
    excess_us = []
    for tile in (256, 512, 1024, 2048, 4096):
        times = triton.testing.do_bench(
            lambda tile=tile: double[(values.numel() // tile,)](values, tile), 2, 10, return_mode="all"
        )
        excess_us += [1000 * (time - statistics.median(times)) for time in times]
    torch.backends.cudnn.benchmark = True
    torch.nn.Conv2d(64, 64, 3).cuda()(torch.zeros(32, 64, 56, 56, device="cuda")).sum().item()
    print(excess_us[0], max(excess_us[1:]))


if __name__ == "__main__":
    main()
