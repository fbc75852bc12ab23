"""Five training steps of the named torchvision model.

With --torch-profiler it prints that tool's nanoseconds of kernels by outermost operator or autograd node.
"""

import json
import sys
from collections import Counter

import torch
import torchvision


def time_by_operator(profile: torch.profiler.profile) -> Counter[str]:
    times: Counter[str] = Counter()
    for event in profile.events():
        name, caller = None, event
        while caller is not None:
            # The engine's own sums, between two nodes, count for their operators.
            if not caller.name.startswith(("autograd::engine::", "Optimizer.")):
                name = caller.name
            caller = caller.cpu_parent
        kernels = (kernel for kernel in event.kernels if not kernel.name.startswith(("Memcpy", "Memset")))
        if name is not None:
            times[name] += round(1000 * sum(kernel.duration for kernel in kernels))
    return +times


def main() -> None:
    model = torchvision.models.get_model(sys.argv[1]).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    batch = torch.randn(32, 3, 224, 224, device="cuda")

    def steps() -> None:
        for _ in range(5):
            optimizer.zero_grad()
            model(batch).sum().backward()
            optimizer.step()
        torch.cuda.synchronize()

    steps()
    if len(sys.argv) > 2:
        with torch.profiler.profile() as profile:
            steps()
        print(json.dumps(time_by_operator(profile)))
    else:
        torch.cuda.profiler.start()
        steps()


if __name__ == "__main__":
    main()
