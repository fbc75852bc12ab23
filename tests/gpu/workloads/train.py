"""Trains a model on fixed random data, and prints the losses as JSON."""

import argparse
import contextlib
import json
from collections.abc import Callable

import torch
import torchvision

Step = Callable[[], torch.Tensor]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--model", choices=["resnet50", "mobilenet_v2", "transformer", "mlp"], default="resnet50"
    )
    parser.add_argument("--mode", choices=["eager", "compile", "graph"], default="eager")
    parser.add_argument("--channels-last", action="store_true")
    parser.add_argument("--cudnn-benchmark", action="store_true")
    parser.add_argument("--warm-up", type=int, default=3)
    parser.add_argument("--steps", type=int, default=3)
    parser.add_argument("--torch-profiler", action="store_true", help="profile the middle step")
    parser.add_argument("--chrome-trace", help="with --torch-profiler, save its trace there")

    return parser.parse_args()


def build(name: str, size: int) -> tuple[torch.nn.Module, torch.Tensor]:
    """Returns a classifier with at least 100 classes, and a batch of inputs."""
    if name in ("resnet50", "mobilenet_v2"):
        return torchvision.models.get_model(name), torch.randn(size, 3, 224, 224)
    if name == "mlp":
        layers = [torch.nn.Linear(1024, 4096), torch.nn.GELU(), torch.nn.Linear(4096, 100)]
        return torch.nn.Sequential(*layers), torch.randn(size, 1024)
    layer = torch.nn.TransformerEncoderLayer(768, 12, 3072, batch_first=True)
    encoder = torch.nn.TransformerEncoder(layer, 4, enable_nested_tensor=False)
    head = [torch.nn.Flatten(), torch.nn.Linear(256 * 768, 100)]
    return torch.nn.Sequential(encoder, *head), torch.randn(size, 256, 768)


def training_step(name: str, compiled: bool, channels_last: bool, size: int = 32) -> Step:
    model, batch = build(name, size)
    model, batch = model.cuda(), batch.cuda()
    if channels_last:
        model, batch = (part.to(memory_format=torch.channels_last) for part in (model, batch))
    labels = torch.randint(100, (size,)).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9)
    forward = torch.compile(model) if compiled else model

    def step() -> torch.Tensor:
        optimizer.zero_grad()
        with torch.cuda.nvtx.range("forward"), torch.autocast("cuda", cache_enabled=False):
            loss = torch.nn.functional.cross_entropy(forward(batch), labels)
        loss.backward()
        with torch.cuda.nvtx.range("optimizer"):
            optimizer.step()
        return loss.detach()

    return step


def as_graph(step: Step) -> Step:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        loss = step()

    # The graph works on the model's memory, which only `step` keeps alive.
    def replay(_step: Step = step) -> torch.Tensor:
        graph.replay()
        return loss

    return replay


def run_steps(step: Step, count: int, with_profiler: bool, chrome_trace: str | None) -> None:
    losses = []
    profile = torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA])
    torch.cuda.profiler.start()
    for index in range(count):
        with profile if with_profiler and index == count // 2 else contextlib.nullcontext():
            losses.append(step().item())
    torch.cuda.profiler.stop()

    if chrome_trace:
        profile.export_chrome_trace(chrome_trace)
    events = profile.events() if with_profiler else []
    on_gpu = sum(event.device_type == torch.autograd.DeviceType.CUDA for event in events)
    print(json.dumps({"result": losses, "profiler_events": on_gpu}), flush=True)


def main() -> None:
    arguments = parse_arguments()
    torch.manual_seed(0)
    torch.backends.cudnn.deterministic = True
    torch.backends.cudnn.benchmark = arguments.cudnn_benchmark
    step = training_step(arguments.model, arguments.mode == "compile", arguments.channels_last)
    for _ in range(arguments.warm_up):
        step()
    if arguments.mode == "graph":
        step = as_graph(step)
    torch.cuda.synchronize()

    run_steps(step, arguments.steps, arguments.torch_profiler, arguments.chrome_trace)


if __name__ == "__main__":
    main()
