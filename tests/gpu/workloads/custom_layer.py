"""Trains a small model whose input passes through a kernel of the user's own, and prints the losses."""

import ctypes
import sys

import torch


def main() -> None:
    add_rows = ctypes.CDLL(sys.argv[1]).add_rows
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(512, 256), torch.nn.GELU(), torch.nn.Linear(256, 1)).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9)
    features = torch.zeros(512, device="cuda")
    losses = []
    for _ in range(20):
        batch = torch.randn(512, 512, device="cuda")
        add_rows(ctypes.c_void_p(batch.data_ptr()), ctypes.c_void_p(features.data_ptr()))
        optimizer.zero_grad()
        loss = torch.nn.functional.mse_loss(model(batch + features / 100), batch[:, :1])
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    print(losses)


if __name__ == "__main__":
    main()
