"""Makes a tensor of 1 GiB in a MemPool whose allocator is in the library that the argument names."""

import os
import sys

import torch

library = os.path.abspath(sys.argv[1])
allocator = torch.cuda.memory.CUDAPluggableAllocator(library, "allocate_segment", "free_segment")
pool = torch.cuda.MemPool(allocator.allocator())
with torch.cuda.use_mem_pool(pool):
    values = torch.ones(1 << 30, dtype=torch.uint8, device="cuda")
torch.cuda.synchronize()
del values, pool
