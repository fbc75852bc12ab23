"""Backward passes from three lines. A comment names each line for the test."""

import torch


class Twice(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(_context: object, values: torch.Tensor) -> torch.Tensor:
        return values.clone()

    @staticmethod
    def backward(_context: object, gradient: torch.Tensor) -> torch.Tensor:
        return gradient * 2  # own-backward


weights = torch.randn(1024, 1024, device="cuda", requires_grad=True)
ones = torch.ones_like(weights)
torch.cuda.profiler.start()
for step in range(20):
    with torch.cuda.nvtx.range(f"step {step}"):
        weights.grad = None
        loss = Twice.apply(weights).sin().sum()
        first, second = weights.tanh(), weights.sigmoid()
        with torch.cuda.nvtx.range("plain"):
            loss.backward()  # plain
        # Given its gradient, backward() launches nothing from this thread.
        with torch.cuda.nvtx.range("first"):
            torch.autograd.grad(first, weights, ones)  # first
        with torch.cuda.nvtx.range("second"):
            torch.autograd.grad(second, weights, ones)  # second
torch.cuda.synchronize()
