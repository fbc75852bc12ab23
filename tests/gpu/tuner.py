"""Tunes programs and applies their plans, for the GPU suite and the benchmarks."""

import tomllib
from dataclasses import dataclass

from tests.gpu.harness import HERE, KEPT, WARPWISE, Command, GpuTest, Json, execute, plain_output


@dataclass(frozen=True)
class Tuning:
    path: str
    plan: Json
    outputs: str  # of all the runs
    messages: str  # on one line

    def rules(self, evidence: str) -> dict[str, Json]:
        """The first for each kernel."""
        rules = reversed(self.plan.get("rule", []))
        return {rule["kernel"]: rule for rule in rules if rule["evidence"] == evidence}


def tune(name: str, command: Command, *options: str) -> Tuning:
    path = KEPT / f"{name}.plan.toml"
    done = execute(WARPWISE, "tune", "-o", str(path), *options, "--", *command)
    (KEPT / f"{name}.tune.txt").write_text(done.stderr)
    return Tuning(str(path), tomllib.loads(path.read_text()), done.stdout, " ".join(done.stderr.split()))


def compiled(name: str, source: str, *options: str) -> str:
    path = str(KEPT / f"{name}.bin")
    execute("nvcc", "-std=c++17", "-I", str(HERE.parent.parent), *options, "-o", path, source)
    return path


class TuningTest(GpuTest):
    options: Command = ()

    def tuned(self, name: str, command: Command, *options: str) -> Tuning:
        """Every run under tune must print what the program prints alone."""
        tuning = tune(name, command, "--runs", "2", *self.options, *options)
        plain = plain_output(command)
        self.assertEqual(tuning.outputs, plain * max(len(tuning.outputs) // len(plain), 2), tuning.messages)
        return tuning

    def applied(self, tuning: Tuning, command: Command) -> str:
        done = execute(WARPWISE, "apply", tuning.path, "--", *command)
        self.assertEqual(done.stdout, plain_output(command))
        return done.stderr
