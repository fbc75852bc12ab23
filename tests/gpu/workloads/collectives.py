"""All-reduces through NCCL between ranks that share one GPU, for torchrun. Argument: eager or graph."""

import os
import sys

import torch

STEPS = 20

# NCCL refuses two ranks on one GPU unless it takes them for two machines. They then talk over loopback.
os.environ |= {"NCCL_HOSTID": f"host{os.environ['RANK']}", "NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": "1"}
torch.distributed.init_process_group("nccl", device_id=torch.device("cuda", 0))
weights = torch.ones(1024, 1024, device="cuda")
total = torch.zeros(1 << 16, device="cuda")


def step() -> None:
    gradient = (weights @ weights).flatten()[: total.numel()] * (torch.distributed.get_rank() + 1)
    torch.distributed.all_reduce(gradient)
    total.add_(gradient)


step()
if sys.argv[1] == "graph":
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    for _ in range(STEPS):
        graph.replay()
    torch.cuda.synchronize()
    del graph
else:
    for _ in range(STEPS):
        step()
if torch.distributed.get_rank() == 0:
    print(total.mean().item())
torch.distributed.destroy_process_group()
