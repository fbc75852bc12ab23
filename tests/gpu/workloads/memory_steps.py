"""Trains a model, perhaps with a fault in its use of memory, and prints PyTorch's own figures as JSON."""

import argparse
import json

import torch
from train import as_graph, training_step

MIB = 1 << 20


def fragment(limit_bytes: int) -> None:
    """Fills the GPU but for `limit_bytes`, and then leaves holes that a large tensor does not fit."""
    tensors = [torch.empty(torch.cuda.mem_get_info()[0] - limit_bytes, dtype=torch.uint8, device="cuda")]
    torch.empty(limit_bytes * 3 // 4, dtype=torch.uint8, device="cuda")
    tensors += [torch.empty(limit_bytes // 4, dtype=torch.uint8, device="cuda") for _ in range(2)]
    del tensors[1]
    torch.empty(limit_bytes * 3 // 8, dtype=torch.uint8, device="cuda")  # fragmentation


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=["resnet50", "transformer", "mlp"])
    parser.add_argument("way", choices=["eager", "compile", "graph", "leak", "limit", "fragmentation"])
    arguments = parser.parse_args()
    step = training_step(arguments.model, arguments.way == "compile", False, 8)
    for _ in range(3):
        step()
    if arguments.way == "graph":
        step = as_graph(step)
    history = []
    for _ in range(12):
        loss = step()
        if arguments.way == "leak":
            history.append(loss.repeat(MIB))  # leak
        loss.item()
    if arguments.way == "limit":
        torch.cuda.set_per_process_memory_fraction(0.02)
        torch.empty(4096 * MIB, dtype=torch.uint8, device="cuda")  # limit
    if arguments.way == "fragmentation":
        fragment(4096 * MIB)
    print(json.dumps(torch.cuda.memory_stats()))


if __name__ == "__main__":
    main()
