"""Tunes programs and applies their plans, for the GPU suite and the benchmarks."""

import tomllib
from dataclasses import dataclass

from tests.gpu.harness import HERE, KEPT, WARPWISE, Command, Json, execute


@dataclass(frozen=True)
class Tuning:
    path: str
    plan: Json
    outputs: str  # of all the runs
    messages: str  # on one line

    def rules(self, evidence: str) -> dict[str, Json]:
        return {rule["kernel"]: rule for rule in self.plan.get("rule", []) if rule["evidence"] == evidence}


def tune(name: str, command: Command, *options: str) -> Tuning:
    path = KEPT / f"{name}.plan.toml"
    done = execute(WARPWISE, "tune", "-o", str(path), *options, "--", *command)
    (KEPT / f"{name}.tune.txt").write_text(done.stderr)
    return Tuning(str(path), tomllib.loads(path.read_text()), done.stdout, " ".join(done.stderr.split()))


def compiled(name: str, source: str, *options: str) -> str:
    path = str(KEPT / f"{name}.bin")
    execute("nvcc", "-std=c++17", "-I", str(HERE.parent.parent), *options, "-o", path, source)
    return path
