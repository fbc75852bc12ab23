"""GPU-bound training steps with copies and waits. With an argument, torch.profiler's trace goes there."""

import contextlib
import sys
import time

import torch
from train import training_step


def main() -> None:
    step = training_step("resnet50", False, False, 256)
    on_host = torch.empty(256 << 20, dtype=torch.uint8).pin_memory()
    for _ in range(3):
        step()
    on_host.cuda()
    torch.cuda.synchronize()
    profile = torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA])
    with profile if sys.argv[1:] else contextlib.nullcontext():
        torch.cuda.profiler.start()
        for _ in range(10):
            on_host.cuda()
            step().item()
            time.sleep(0.005)
        torch.cuda.profiler.stop()
    if sys.argv[1:]:
        profile.export_chrome_trace(sys.argv[1])


if __name__ == "__main__":
    main()
