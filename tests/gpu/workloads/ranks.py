"""A few steps of data-parallel training, for torchrun. The ranks share one GPU, so they talk through Gloo."""

import torch

torch.distributed.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(256, 256).cuda())
for _ in range(3):
    model(torch.ones(64, 256, device="cuda")).sum().backward()
torch.cuda.synchronize()
torch.distributed.destroy_process_group()
