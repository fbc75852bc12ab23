"""A PyTorch loop with the one fault that its argument names. A comment with that code marks its line."""

import sys
import time

import torch


def main() -> None:
    fault = sys.argv[1]
    size = 64 if fault == "launch-bound" else 4096
    layers = [module for _ in range(4) for module in (torch.nn.Linear(size, size), torch.nn.ReLU())]
    model = torch.nn.Sequential(*layers).cuda()
    batch = torch.randn(size // 8, size, device="cuda")
    on_host = torch.randn(size, size)
    torch.cuda.profiler.start()
    for _ in range(60):
        if fault == "slow-host":
            with torch.cuda.nvtx.range("load"):
                time.sleep(0.01)
        if fault == "pageable-copy":
            on_host.cuda()  # pageable-copy
        if fault == "wait-in-loop":
            time.sleep(0.001)
        output = model(batch)  # slow-host launch-bound allocation-in-loop
        loss = output.sum()
        loss.backward()  # launch-bound allocation-in-loop
        if fault == "wait-in-loop":
            loss.item()  # wait-in-loop
        if fault == "small-copies":
            sum(value.item() for value in output[0, :500].detach())  # small-copies
        if fault == "copy-in-loop":
            model[0].weight.detach().cpu()  # copy-in-loop
        if fault == "allocation-in-loop":
            model.zero_grad()
            torch.cuda.empty_cache()  # allocation-in-loop
    torch.cuda.synchronize()


if __name__ == "__main__":
    main()
