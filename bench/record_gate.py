"""Records the repeats in tests/recordings/gate, on which the tests count the gate's alarms.

Usage: WARPWISE_KEEP=tests/recordings/gate python3 -m bench.record_gate
"""

import os

from bench.contestant import Contestant, dismiss
from tests.gpu.harness import KEPT, WARPWISE, example, record, workload

PROGRAMS = {
    "gate_none": 9,
    "gate_slowdown": 6,
    "gate_registers": 3,
    "gate_spill": 3,
    "stencil": 6,
    "graph": 6,
    "streams": 6,
}
MODELS = {"resnet50": 6, "transformer": 6}


def main() -> None:
    for program, repeats in PROGRAMS.items():
        for number in range(repeats):
            record(f"{program}.{number}", example(program))

    trainers = []
    for model, repeats in MODELS.items():
        for number in range(repeats):
            trace = str(KEPT / f"{model}.{number}.wwtrace")
            wrapper = (WARPWISE, "run", "-q", "--capture-range", "--no-counters", "-o", trace, "--")
            trainers.append((model, Contestant(wrapper, workload("in_turns", model))))
    for _, trainer in trainers:
        trainer.wait_until_ready(os.sched_getaffinity(0))
    for model, trainer in trainers:
        trainer.take_turn(model)
    dismiss([trainer for _, trainer in trainers])


if __name__ == "__main__":
    main()
